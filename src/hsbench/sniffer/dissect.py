"""Read a capture file into frames, with one pass of tshark.

tshark opens the container, unwraps TAP and ZEP, checks the FCS and dissects the MAC header (or IP
and UDP in a plain IP capture). It stops at the MAC payload: `sixlowpan.py` says why.
"""

import gzip
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from hsbench.errors import InputError
from hsbench.sniffer import tshark
from hsbench.sniffer.frame import Frame, Kind
from hsbench.sniffer.trailers import FcsMode, Trailer, judge_trailers

MAX_FILE_BYTES = 256 * 2**20
MAX_PACKETS = 2_000_000

_GZIP_MAGIC = b"\x1f\x8b"
_PCAP_MAGICS = [bytes.fromhex(magic) for magic in ("a1b2c3d4", "a1b23c4d", "a1b2cd34", "0a0d0d0a")]
_MAC_PAYLOAD_DISSECTORS = ("6lowpan", "zbee_nwk", "zbee_nwk_gp", "lwm")
_SPLIT_HINT = "split it with editcap -c"

_TYPE_MASK, _TYPE_DATA, _TYPE_ACK = 0x7, 1, 2
_SECURITY, _ACK_REQUEST = 0x08, 0x20


class _Row(NamedTuple):
    """The fields asked of tshark: each name is the field's, with `__` for its dot."""

    frame__time_epoch: str
    frame__protocols: str
    frame__len: str
    frame__cap_len: str
    zep__length: str
    wpan_tap__data_length: str
    wpan__frame_length: str
    wpan__fcf: str
    wpan__seq_no: str
    wpan__src16: str
    wpan__src64: str
    wpan__dst16: str
    wpan__dst64: str
    wpan__fcs: str
    wpan__fcs_ok: str
    data__data: str
    ip__src: str
    ip__dst: str
    ip__fragment__count: str
    ipv6__src: str
    ipv6__dst: str
    ipv6__fragment__count: str
    udp__srcport: str
    udp__dstport: str
    udp__length: str
    udp__payload: str


@dataclass(frozen=True)
class Capture:
    frames: list[Frame]
    """One for every packet of the file, in file order."""
    warnings: list[str]
    truncated: bool
    """The file ends, or becomes unreadable, in the middle of a packet."""


def read_capture(path: Path, fcs: FcsMode = "auto") -> Capture:
    """The frames of a pcap or pcapng file, gzipped or not."""
    _check_file(path)
    frames: list[Frame] = []
    trailers: list[Trailer] = []

    def take_line(line: str) -> None:
        if len(frames) == MAX_PACKETS:
            raise InputError(f"{path}: more than {MAX_PACKETS:,} packets; {_SPLIT_HINT}")
        number, row = len(frames) + 1, _Row._make(line.split("\t"))
        frame = (_mac_frame if row.wpan__fcf else _ip_frame)(number, row)
        is_valid = row.wpan__fcs_ok not in ("0", "False")
        if row.wpan__fcs:
            data = (int(row.wpan__fcs, 16) & 0xFFFF).to_bytes(2, "little")
            if fcs == "auto":
                trailers.append(Trailer(frame, data, is_valid))
            elif fcs == "absent":
                frame = replace(frame, payload=frame.payload + data)
        elif not is_valid:  # a TI trailer or a 32-bit FCS, declared as such by ZEP or TAP
            frame.kind = "bad_fcs"
        frames.append(frame)

    complaint = tshark.dissect(path, _arguments(), take_line)
    if complaint and not frames and "cut short" not in complaint:
        raise InputError(f"{path}: {complaint}")
    warnings = judge_trailers(trailers)
    if not any(frame.kind == "ack" for frame in frames):
        for frame in frames:
            frame.ack_implied = frame.wants_ack
    if complaint:
        damage = "cut short" if "cut short" in complaint else f"damaged ({complaint})"
        warnings.append(f"the file is truncated: after {len(frames)} packets it is {damage}")
    elif not frames:
        warnings.append(
            "the capture is empty; the sniffer may have been on another channel, out of range, "
            "or started after the traffic"
        )
    return Capture(frames, warnings, truncated=bool(complaint))


def _check_file(path: Path) -> None:
    """Refuse what is no capture, since tshark would also open JSON, images and logs."""
    try:
        if not path.is_file():
            raise InputError(f"{path}: {'not a regular file' if path.exists() else 'no such file'}")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB; {_SPLIT_HINT}")
        with path.open("rb") as file:
            start = file.read(4)
        if start.startswith(_GZIP_MAGIC):
            with gzip.open(path) as unzipped:
                start = unzipped.read(4)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: damaged gzip file ({error})") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if not start:
        raise InputError(
            f"{path}: the file is empty; the sniffer may have been stopped before it wrote anything"
        )
    if start not in _PCAP_MAGICS and start[::-1] not in _PCAP_MAGICS:
        raise InputError(f"{path}: not a pcap or pcapng capture; Wireshark can save it as one")


def _arguments() -> list[str]:
    fields = (name.replace("__", ".").replace("wpan_tap", "wpan-tap") for name in _Row._fields)
    return [
        *("-o", "wpan.802154_fcs_ok:FALSE"),  # dissect a frame whose FCS is bad, too
        *(f"--disable-protocol={protocol}" for protocol in _MAC_PAYLOAD_DISSECTORS),
        *("-T", "fields", "-E", "occurrence=l"),
        *(f"-e{field}" for field in fields),
    ]


def _hex(field: str) -> bytes:
    return b"" if field.startswith("<") else bytes.fromhex(field.replace(":", ""))  # <MISSING>


def _mac_frame(number: int, row: _Row) -> Frame:
    control = int(row.wpan__fcf, 16)
    kind: Kind = "other"
    if control & _TYPE_MASK == _TYPE_DATA:
        kind = "secured" if control & _SECURITY else "data"
    elif control & _TYPE_MASK == _TYPE_ACK:
        kind = "ack"
    length = int(row.wpan__frame_length or 0)
    fcs_bytes = int(row.zep__length or row.wpan_tap__data_length or row.frame__len) - length
    cut_bytes = max(int(row.frame__len) - int(row.frame__cap_len) - fcs_bytes, 0)
    payload = _hex(row.data__data)
    return Frame(
        number,
        float(row.frame__time_epoch or 0),
        kind,
        source=row.wpan__src16 or row.wpan__src64,
        destination=row.wpan__dst16 or row.wpan__dst64,
        header_bytes=length - len(payload) - cut_bytes,
        payload=payload,
        cut_bytes=cut_bytes,
        sequence=int(row.wpan__seq_no) if row.wpan__seq_no else None,
        wants_ack=bool(control & _ACK_REQUEST),
    )


def _ip_frame(number: int, row: _Row) -> Frame:
    time_s = float(row.frame__time_epoch or 0)
    protocols = row.frame__protocols
    if not row.udp__length or ":icmp" in protocols:  # an ICMP error quotes the datagram
        return Frame(number, time_s, "tcp" if ":tcp" in protocols else "other")
    payload = _hex(row.udp__payload)
    return Frame(
        number,
        time_s,
        "udp",
        source=row.ipv6__src or row.ip__src,
        destination=row.ipv6__dst or row.ip__dst,
        payload=payload,
        cut_bytes=max(int(row.udp__length) - 8 - len(payload), 0),
        ports=(int(row.udp__srcport), int(row.udp__dstport)),
        ip_fragments=int(row.ip__fragment__count or row.ipv6__fragment__count or 1),
    )
