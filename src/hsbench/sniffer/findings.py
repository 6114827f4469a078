"""What a capture holds: handshakes, their messages, and all that belongs to none."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Self

from hsbench.roles import Role
from hsbench.sniffer.datagrams import Datagram
from hsbench.sniffer.ieee802154 import SECURITY
from hsbench.sniffer.upkeep import Upkeep

Protocol = Literal[
    "edhoc",
    "kudos",
    "dtls1.3",
    "dtls1.2",
    "dtls1.0",
    "tls1.3",
    "tls1.2",
    "tls1.1",
    "tls1.0",
    "ssl3.0",
]
APPLICATION_DATA = "ApplicationData"
UNNAMED = "Datagram"
_INCOMPLETE_LISTED = 10


@dataclass(slots=True)
class Message:
    """A UDP datagram or TCP segment, as a protocol's reader has named it."""

    datagram: Datagram
    direction: Role
    """Who sent it."""
    name: str
    name_inferred: bool = False
    """It is encrypted, so the name comes from its epoch, direction, size and place."""
    retransmission: bool = False
    """Sent only because of loss: a repeat, an abandoned copy, or an ACK that asks for a repeat."""
    is_data: bool = False
    """It is application traffic, not a part of the handshake."""
    coap_bytes: int = 0
    renegotiation: int = 0
    """Which of its session's renegotiations it belongs to, from 1."""
    guest_bytes: int = 0
    """If set, it is only these bytes of a datagram whose headers count with another message."""
    lent_bytes: int = 0
    """The bytes of its datagram that are such guests."""
    repeated_bytes: int = 0
    """What another segment or datagram holds too. Like a retransmission, it is not content."""

    # Filled in by `count`. Frames and layers count each data frame of one hop once.
    frames: int = 0
    mac_bytes: int = 0
    sixlowpan_bytes: int = 0
    """With the compressed IPv6 and UDP headers."""
    content_bytes: int = 0
    ip_bytes: int = 0
    """The whole IP packets; 0 on a link that compresses their headers."""
    air_bytes: int = 0
    """Every attempt and ACK on every hop, with PHY header and FCS."""
    air_us: float = 0
    initiator_air_us: float = 0
    """The part of `air_us` for which the initiator's radio was sending."""
    hops: int = 1
    acks: int = 0
    """Seen or implied."""
    acks_seen: int = 0
    retries: int = 0
    end_time_s: float = 0
    """The sniffer's timestamps are for drawing only: they are not durations."""

    @property
    def total_bytes(self) -> int:
        return self.mac_bytes + self.sixlowpan_bytes + self.coap_bytes + self.content_bytes

    @property
    def sender(self) -> str:
        """The MAC address, or the IP address in a plain IP capture."""
        return self.datagram.link[0]

    @property
    def time_s(self) -> float:
        return self.datagram.parts[0].frame.time_s

    def count(self) -> Self:
        """Add up its frames. Call this once, after the last frame, when all ACKs are known."""
        datagram, is_initiator = self.datagram, self.direction == "initiator"
        self.content_bytes = datagram.seen_bytes - self.coap_bytes - self.repeated_bytes
        self.sixlowpan_bytes = -datagram.seen_bytes
        for part in datagram.parts:
            self.frames += part.frame.ip_fragments
            self.ip_bytes += part.frame.ip_bytes
            self.mac_bytes += part.frame.header_bytes
            self.sixlowpan_bytes += part.frame.length_bytes - part.frame.header_bytes
        hops = [datagram, *datagram.other_hops]
        if datagram.other_hops:
            hops.sort(key=lambda hop: hop.place)
        for part in datagram.all_parts:
            self.air_bytes += part.air_bytes
            self.air_us += part.air_us + part.reply_us
            self.acks += part.acks
            self.acks_seen += part.acks_seen
            self.retries += part.retries
        for part in hops[0 if is_initiator else -1].parts:
            self.initiator_air_us += part.air_us if is_initiator else part.reply_us
        last = hops[-1].parts[-1].last_attempt
        self.hops, self.end_time_s = len(hops), last.time_s + last.air_us / 1e6
        if self.guest_bytes or self.lent_bytes:
            self._keep_own_part()
        return self

    def _keep_own_part(self) -> None:
        whole_air_bytes = self.air_bytes
        for layer in ("content_bytes", "ip_bytes", "air_bytes"):
            if whole := getattr(self, layer):
                setattr(self, layer, self.guest_bytes or whole - self.lent_bytes)
        self.air_us *= self.air_bytes / (whole_air_bytes or 1)
        if self.guest_bytes:
            self.frames = self.mac_bytes = self.sixlowpan_bytes = self.coap_bytes = 0
            self.acks = self.acks_seen = self.retries = 0
            self.initiator_air_us = 0


def joined_names(names: Iterable[str]) -> str:
    """The name of a datagram that holds several messages."""
    return " + ".join(dict.fromkeys(names))


def missing(role: Role, name: str) -> str:
    return f"the {role}'s {name} is missing"


@dataclass(slots=True)
class Totals:
    """Sums over messages. Retransmissions count on the air, not in messages, frames or layers."""

    messages: int = 0
    frames: int = 0
    mac_bytes: int = 0
    sixlowpan_bytes: int = 0
    coap_bytes: int = 0
    content_bytes: int = 0
    total_bytes: int = 0
    ip_bytes: int = 0
    """With retransmissions, since a data plan charges them too."""
    air_bytes: int = 0
    air_time_ms: float = 0
    acks: int = 0
    acks_seen: int = 0
    retries: int = 0
    retransmissions: int = 0
    retransmitted_frames: int = 0

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Totals":
        totals, air_us = cls(), 0.0
        for message in messages:
            air_us += message.air_us
            totals.ip_bytes += message.ip_bytes
            totals.air_bytes += message.air_bytes
            totals.acks += message.acks
            totals.acks_seen += message.acks_seen
            totals.retries += message.retries
            if message.retransmission:
                totals.retransmissions += 1
                totals.retransmitted_frames += message.frames
            else:
                totals.messages += 1
                totals.frames += message.frames
                totals.mac_bytes += message.mac_bytes
                totals.sixlowpan_bytes += message.sixlowpan_bytes
                totals.coap_bytes += message.coap_bytes
                totals.content_bytes += message.content_bytes
                totals.total_bytes += message.total_bytes
        totals.air_time_ms = air_us / 1000
        return totals

    @property
    def lacks_air_time(self) -> bool:
        """The capture shows what was sent but not how fast, as one of raw IP does."""
        return self.air_bytes > 0 and not self.air_time_ms

    def to_json(self) -> dict[str, Any]:
        return {
            "messages": self.messages,
            "frames": self.frames,
            "bytes": _layers_json(self),
            "ip_bytes": self.ip_bytes or None,
            "air": {
                "bytes": self.air_bytes,
                "time_ms": None if self.lacks_air_time else self.air_time_ms,
                "acks": self.acks,
                "acks_seen": self.acks_seen,
                "retries": self.retries,
            },
            "retransmissions": self.retransmissions,
            "retransmitted_frames": self.retransmitted_frames,
        }


def _layers_json(counted: Message | Totals) -> dict[str, int]:
    return {
        "mac": counted.mac_bytes,
        "sixlowpan": counted.sixlowpan_bytes,
        "coap": counted.coap_bytes,
        "content": counted.content_bytes,
        "total": counted.total_bytes,
    }


def _message_json(message: Message) -> dict[str, Any]:
    return {
        "name": message.name,
        "name_inferred": message.name_inferred,
        "direction": message.direction,
        "first_frame": message.datagram.parts[0].frame.number,
        "frames": message.frames,
        "bytes": _layers_json(message),
        "air_bytes": message.air_bytes,
        "hops": message.hops,
        "retries": message.retries,
        "retransmission": message.retransmission,
    }


class TicketDoubt(NamedTuple):
    """The server sent records after its Finished that may be tickets or data."""

    counted_bytes: int
    """How many of their bytes, and of the client's ACKs of them, count with the handshake."""


@dataclass(slots=True)
class Handshake:
    """A protocol's reader makes it with all its messages; `count` then sets the data apart."""

    protocol: Protocol
    initiator: str
    """Address and UDP port."""
    responder: str
    messages: list[Message]
    """In order, with retransmissions."""
    reason: str | None
    """Which message is missing, or how the handshake failed."""
    doubt: str | None = None
    """Why a datagram that the sniffer missed could have gone unnoticed."""
    ticket_doubt: TicketDoubt | None = None
    data_messages: list[Message] = field(default_factory=list)
    """What the same flow carried afterwards."""
    totals: Totals = field(default_factory=Totals)
    """The sum of `messages`."""

    def count(self) -> Self:
        """Call this once, after the last frame. A gap that was never resent makes it incomplete."""
        counted = list(map(Message.count, self.messages))
        counted.sort(key=lambda message: message.datagram.place)
        self.messages = [message for message in counted if not message.is_data]
        self.data_messages = [message for message in counted if message.is_data]
        self.totals = Totals.of(self.messages)
        gaps = (m.datagram.gap for m in self.messages if m.datagram.gap and not m.retransmission)
        self.reason = next(gaps, self.reason)
        return self

    @property
    def complete(self) -> bool:
        return self.reason is None

    @property
    def sure_content_bytes(self) -> int | None:
        """The content up to the Finished messages, if tickets cannot be told from data."""
        if self.ticket_doubt is None:
            return None
        return self.totals.content_bytes - self.ticket_doubt.counted_bytes

    def to_json(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "complete": self.complete,
            "reason": self.reason,
            "initiator": self.initiator,
            "responder": self.responder,
            **self.totals.to_json(),
            "sure_content_bytes": self.sure_content_bytes,
            "message_list": [_message_json(message) for message in self.messages],
            "data": Totals.of(self.data_messages).to_json(),
        }


class SenderCount(NamedTuple):
    """What the capture holds from one sender, to compare with that radio's own counters."""

    frames: int
    """Distinct data frames, whatever they carry, but for Thread's own upkeep."""
    retries: int
    """Those of polls too."""


@dataclass(slots=True)
class Findings:
    handshakes: list[Handshake]
    """In the order of their first frames."""
    plain_messages: list[Message]
    """Unprotected CoAP outside any handshake; the client counts as the initiator."""
    strays: list[Message]
    """Every datagram outside any handshake, CoAP or not. Who spoke first counts as initiator."""
    senders: dict[str, SenderCount]
    """By `Message.sender`."""
    upkeep: Upkeep
    copies: int
    """Packets that are a second sniffer's report of the same frame."""
    other_frames: int
    """Packets of no handshake and of no handshake's data. Plain CoAP and upkeep are among them."""
    warnings: list[str]

    def incomplete(self) -> list[str]:
        """A line for each of the first incomplete handshakes."""
        lines = [
            f"handshake {number} is incomplete: {handshake.reason}"
            for number, handshake in enumerate(self.handshakes, 1)
            if handshake.reason
        ]
        if (more := len(lines) - _INCOMPLETE_LISTED) > 0:
            lines[-more:] = [f"{more} more handshakes are incomplete"]
        return lines

    def upkeep_during(
        self, messages: Sequence[Message], span_s: tuple[float, float] | None = None
    ) -> dict[str, int]:
        """The polls and MLE of the nodes that sent these messages; nothing unless on Thread.

        The span is on the sniffer's clock, and by default runs from their first frame to the last.
        """
        if not messages or not messages[0].datagram.parts[0].frame.control & SECURITY:
            return {}
        hops = [hop for m in messages for hop in (m.datagram, *m.datagram.other_hops)]
        times_s = [part.last_attempt.time_s for hop in hops for part in hop.parts]
        span_s = span_s or (messages[0].time_s, max(times_s))
        return self.upkeep.within({node for hop in hops for node in hop.link}, *span_s).figures()

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "handshakes": [h.to_json() | self.upkeep_during(h.messages) for h in self.handshakes],
            "copies": self.copies,
            "other_frames": self.other_frames,
            "warnings": self.warnings,
        }
