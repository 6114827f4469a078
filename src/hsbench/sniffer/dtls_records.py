"""Split a datagram into DTLS records (RFC 6347, RFC 9146, RFC 9147), as far as it was captured."""

from collections.abc import Iterator
from dataclasses import dataclass
from struct import Struct

from hsbench.roles import Role
from hsbench.sniffer import tls
from hsbench.sniffer.datagrams import Datagram

WITH_CONNECTION_ID, ACK = 25, 26
UNIFIED = -1
"""Stands for the content type of a DTLS 1.3 encrypted record, which is hidden."""

_FRAGMENT = Struct(">IH6s")
"""A fragment's header: message type and length, message number, fragment offset and length."""
_VERSIONS = (b"\xfe\xff", b"\xfe\xfd", b"\xfe\xfc")


@dataclass(slots=True)
class Fragment:
    """A part, usually the whole, of a plaintext handshake message."""

    kind: int
    sequence: int
    message_bytes: int
    offset: int
    size_bytes: int
    body: bytes

    @property
    def span(self) -> tuple[int, int]:
        return self.offset, self.offset + self.size_bytes


@dataclass(slots=True, eq=False)
class Record:
    """A record, or one of the handshake messages in a plaintext record."""

    datagram: Datagram
    sender: Role
    content_type: int
    epoch: int
    """Only its two lowest bits, if the type is `UNIFIED`."""
    size_bytes: int
    body: bytes
    fragment: Fragment | None = None
    header: bytes = b""
    """The record header, which decryption needs."""
    framing_bytes: int = 0
    """A fragment's own header and, for the last in a record, all that the record adds."""

    # Filled in by whoever names the record:
    name: str = ""
    key: object = None
    """Equal for copies of one record, which differ on the wire once encrypted."""
    is_data: bool = False
    renegotiation: int = 0
    is_recovery: bool = False
    """An acknowledgement in mid-handshake."""

    @property
    def wire_bytes(self) -> int:
        """With the headers."""
        return len(self.header) + self.framing_bytes + self.size_bytes


def is_dtls(payload: bytes) -> bool:
    if not payload:
        return False
    is_plaintext = tls.CHANGE_CIPHER_SPEC <= payload[0] <= ACK and payload[1:3] in _VERSIONS
    return is_plaintext or payload[0] >> 5 == 1


def from_connection_id(payload: bytes) -> bytes:
    """The bytes from the first record's Connection ID on; empty if it has none."""
    if payload[0] == WITH_CONNECTION_ID:
        return payload[11:]
    return payload[1:] if payload[0] >> 4 == 3 else b""


def parse_records(datagram: Datagram, sender: Role, connection_id_bytes: int) -> list[Record]:
    records: list[Record] = []
    data, start = datagram.payload, 0
    while is_dtls(data[start : start + 3]):
        first = data[start]
        if first >> 5 == 1:
            content_type, epoch, has_length = UNIFIED, first & 3, first & 4
            end = start + (3 if first & 8 else 2) + (connection_id_bytes if first & 0x10 else 0)
        else:
            content_type, epoch, has_length = first, int.from_bytes(data[start + 3 : start + 5]), 1
            end = start + 11 + (connection_id_bytes if first == WITH_CONNECTION_ID else 0)
        end += 2 if has_length else 0
        size = int.from_bytes(data[end - 2 : end]) if has_length else datagram.size_bytes - end
        if end > len(data) or not 0 <= size <= datagram.size_bytes - end:
            break
        header, body, start = data[start:end], data[end : end + size], end + size
        if content_type == tls.HANDSHAKE and epoch == 0:
            records += message_records(datagram, sender, epoch, body, len(header))
        else:
            records.append(Record(datagram, sender, content_type, epoch, size, body, None, header))
    return records


def message_records(
    datagram: Datagram, sender: Role, epoch: int, content: bytes, added_bytes: int
) -> list[Record]:
    """Split a plaintext or decrypted handshake record into one `Record` for each fragment."""
    records = [
        Record(datagram, sender, tls.HANDSHAKE, epoch, f.size_bytes, f.body, f, b"", _FRAGMENT.size)
        for f in _fragments(content)
    ]
    if records:
        records[-1].framing_bytes += added_bytes
    return records


def _fragments(body: bytes) -> Iterator[Fragment]:
    start = 0
    while start + _FRAGMENT.size <= len(body):
        word, sequence, place = _FRAGMENT.unpack_from(body, start)
        offset, size = divmod(int.from_bytes(place), 1 << 24)
        start += _FRAGMENT.size + size
        yield Fragment(
            word >> 24, sequence, word & 0xFFFFFF, offset, size, body[start - size : start]
        )


def first_fragment(payload: bytes) -> Fragment | None:
    """Return the datagram's first fragment, if it begins with a plaintext handshake record."""
    if payload[0] != tls.HANDSHAKE or payload[3:5] != b"\0\0":
        return None
    return next(_fragments(payload[13 : 13 + int.from_bytes(payload[11:13])]), None)
