"""One captured packet, reduced to what the counting needs."""

from dataclasses import dataclass, field
from typing import Literal

from hsbench.sniffer import sixlowpan

PHY_HEADER_BYTES = 6
FCS_BYTES = 2
ACK_AIR_BYTES = 11
AIR_US_PER_BYTE = 32

Kind = Literal["data", "ack", "udp", "secured", "bad_fcs", "tcp", "other"]
"""`data`, `ack`, `secured` and `bad_fcs` are IEEE 802.15.4; `udp` and `tcp` are plain IP."""


@dataclass(slots=True)
class Frame:
    number: int
    """Its place in the file, from 1, as Wireshark shows it."""
    time_s: float
    """The timestamp in the file."""
    kind: Kind
    source: str = ""
    """The MAC address, or the IP address in a plain IP capture."""
    destination: str = ""
    header_bytes: int = 0
    """The MAC header."""
    payload: bytes = b""
    """The MAC payload without FCS, or the UDP payload in a plain IP capture."""
    cut_bytes: int = 0
    """The end of the payload that the capture's snapshot length left out."""
    sequence: int | None = None
    wants_ack: bool = False
    ack_implied: bool = False
    """It wants an ACK, and the whole capture holds none: the sniffer does not record them."""
    ports: tuple[int, int] = (0, 0)
    ip_fragments: int = 1

    length_bytes: int = field(init=False)
    """Without FCS."""
    air_bytes: int = field(init=False)
    piece: sixlowpan.Piece | None = field(init=False, default=None)
    """What a data frame carries of an IPv6 packet."""

    def __post_init__(self) -> None:
        self.length_bytes = self.header_bytes + len(self.payload) + self.cut_bytes
        self.air_bytes = (
            0 if self.kind == "udp" else PHY_HEADER_BYTES + self.length_bytes + FCS_BYTES
        )
        if self.kind == "data":
            self.piece = sixlowpan.parse(self.payload, self.source, self.destination)
