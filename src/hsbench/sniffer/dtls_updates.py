"""Find DTLS 1.3's key updates without the keys. Each counts as a handshake of its own.

A KeyUpdate has a fixed size, which data may have too. What shows it is that its sender's epoch,
whose lowest two bits are in clear, then moves on.
"""

from collections.abc import Iterator
from itertools import pairwise

from hsbench.roles import ROLES, Role, peer
from hsbench.sniffer import tls
from hsbench.sniffer.datagrams import Datagram
from hsbench.sniffer.dtls13_sizes import ACK_NAME
from hsbench.sniffer.dtls_records import UNIFIED, Record
from hsbench.sniffer.findings import APPLICATION_DATA

Datagrams = list[tuple[Datagram, Role, list[Record]]]

_FIRST_DATA_EPOCH = 3
_KEY_UPDATE_BYTES = 12 + 1
_RECORD_NUMBER_BYTES = 16


class _Session:
    """The records from each end's first data epoch on."""

    def __init__(self, datagrams: Datagrams, tag_bytes: int, *, has_handshake: bool) -> None:
        self.records: list[Record] = []
        self.epochs: dict[Record, int] = {}
        self._overhead_bytes = tag_bytes + 1
        self._newest: dict[Role, int] = {}
        for record in (r for _, _, some in datagrams for r in some if r.content_type == UNIFIED):
            if not has_handshake:
                self._newest.setdefault(record.sender, 4 + record.epoch)
            elif record.epoch == _FIRST_DATA_EPOCH:
                self._newest.setdefault(record.sender, _FIRST_DATA_EPOCH)
            if (newest := self._newest.get(record.sender)) is not None:
                self.epochs[record] = newest + 1 - (newest + 1 - record.epoch) % 4
                self._newest[record.sender] = max(newest, self.epochs[record])
                self.records.append(record)

    def _fits_update(self, record: Record) -> bool:
        return record.size_bytes - self._overhead_bytes == _KEY_UPDATE_BYTES

    def _fits_ack(self, record: Record) -> bool:
        listed_bytes = record.size_bytes - self._overhead_bytes - 2
        return listed_bytes > 0 and listed_bytes % _RECORD_NUMBER_BYTES == 0

    def _first_copy(self, last: int) -> int:
        """Go back from a KeyUpdate's last copy. A peer's answer to an earlier one has an ACK."""
        first, update, was_acknowledged = last, self.records[last], False
        for index in range(last - 1, -1, -1):
            record = self.records[index]
            if record.sender != update.sender:
                if not (self._fits_ack(record) or (self._fits_update(record) and was_acknowledged)):
                    break
                was_acknowledged = self._fits_ack(record) and self._follows_update(index)
            elif self.epochs[record] != self.epochs[update]:
                break
            elif self._fits_update(record):
                first, was_acknowledged = index, False
            elif not self._fits_ack(record):
                break
        return first

    def _follows_update(self, index: int) -> bool:
        return index > 0 and self._fits_update(self.records[index - 1])

    def starts(self) -> Iterator[int]:
        """Where each update begins. The peer's KeyUpdate in answer is no update of its own."""
        last_copies = {
            (record.sender, self.epochs[record]): index
            for index, record in enumerate(self.records)
            if self._fits_update(record)
            and _FIRST_DATA_EPOCH <= self.epochs[record] < self._newest[record.sender]
        }
        answers: set[tuple[Role, int]] = set()
        for start, key in sorted((self._first_copy(i), key) for key, i in last_copies.items()):
            if key in answers:
                continue
            yield start
            later = (self.records[index] for index in range(start, len(self.records)))
            theirs = (r for r in later if r.sender != key[0] and not self._fits_ack(r))
            if (answer := next(theirs, None)) and self._fits_update(answer):
                answers.add((answer.sender, self.epochs[answer]))

    def name(self, records: list[Record]) -> None:
        """Name the records of one update, and of the data that follows it."""
        old_epochs: dict[Role, int] = {}
        owes_ack, has_data = dict.fromkeys(ROLES, False), False
        for record in records:
            sender, epoch = record.sender, self.epochs[record]
            is_old = epoch == old_epochs.setdefault(sender, epoch) < self._newest[sender]
            if is_old and self._fits_update(record):
                record.name, record.key = tls.KEY_UPDATE, (sender, tls.KEY_UPDATE)
                owes_ack[peer(sender)] = True
            elif self._fits_ack(record) and (owes_ack[sender] or (is_old and not has_data)):
                record.name, record.key, owes_ack[sender] = ACK_NAME, (sender, ACK_NAME), False
            else:
                record.name, record.is_data, has_data = APPLICATION_DATA, True, True


def tag_bytes_if_update(record: Record) -> int | None:
    """The size of the cipher's tag, if this record may be a KeyUpdate."""
    tag_bytes = record.size_bytes - _KEY_UPDATE_BYTES - 1
    return tag_bytes if record.content_type == UNIFIED and tag_bytes in (8, 16) else None


def split(datagrams: Datagrams, tag_bytes: int, *, has_handshake: bool = True) -> list[Datagrams]:
    """The datagrams before the first update, and then those of each one, with its records named."""
    session = _Session(datagrams, tag_bytes, has_handshake=has_handshake)
    starts = list(session.starts())
    for start, end in pairwise([*starts, len(session.records)]):
        session.name(session.records[start:end])
    openers = {session.records[start].datagram for start in starts}
    parts: list[Datagrams] = [[]]
    for entry in datagrams:
        if entry[0] in openers:
            parts.append([])
        parts[-1].append(entry)
    return parts
