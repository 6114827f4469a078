"""One side's encrypted flight in DTLS 1.3: which records are new, and which are repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, takewhile

from hsbench.sniffer import flights
from hsbench.sniffer.dtls_records import Record

MOST_FRAGMENTS = 32
"""The most fragments in which a repeat is recognised if it is fragmented differently."""
_LONGEST_RECORD_HEADER_BYTES = 32
FRAGMENTS_DOUBT = (
    "whose certificate has equal fragments that cannot be told from repeats, so that their bytes "
    "are wrong if the capture missed a datagram (--keylog settles it)"
)


@dataclass(eq=False)
class _Original:
    """One record of a flight, with all its copies."""

    copies: list[Record] = field(default_factory=list)

    @property
    def is_whole(self) -> bool:
        return any(not copy.datagram.gap for copy in self.copies)


def _may_hide_flight_end(record: Record) -> bool:
    """Whether the rest of the flight may be unseen: in this datagram's gap, or never sent."""
    datagram = record.datagram
    holds_more = datagram.size_bytes - record.size_bytes > _LONGEST_RECORD_HEADER_BYTES
    return datagram.was_abandoned or (bool(datagram.gap) and holds_more)


class Flight:
    """The distinct handshake records of one side, in the order of the protocol."""

    def __init__(self, finished_bytes: int) -> None:
        self.sizes: list[int] = []
        """The message sizes of the records before Finished."""
        self.finished: _Original | None = None
        self.refragmented: set[Record] = set()
        self.is_unsure = False
        """Sizes do not show how many equal fragments it has."""
        self._originals: list[_Original] = []
        self._seen: list[tuple[int, Record, _Original]] = []
        self._finished_bytes = finished_bytes
        self._is_repeating = False
        self._position = 0

    @property
    def originals(self) -> list[_Original]:
        return [*self._originals, *([self.finished] if self.finished else [])]

    @property
    def is_signed(self) -> bool:
        return flights.signature_records(self.sizes) > 0

    def add(self, record: Record, size: int, *, precedes_signature: bool, signs: bool) -> None:
        """Add a new record or a repeat. `signs` marks a fragment of a long CertificateVerify."""
        if self.sizes[:1] == [size] and _may_hide_flight_end(self._originals[0].copies[-1]):
            self._is_repeating = True
        # A certificate's last fragment can have any size, even that of another message.
        is_tail = precedes_signature and not self._is_repeating and not self.is_signed
        if (is_tail and self.sizes and self.sizes[-1] > flights.SHORT_BYTES) or (
            signs and not self._is_repeating and not self.is_signed
        ):
            original = self._insert(len(self.sizes), size)
        elif size == self._finished_bytes:
            original = self.finished = self.finished or _Original()
            self._is_repeating, self._position = True, 0
        else:
            original = self._place(size)
        self._take(record, size, original)

    def append(self, record: Record, size: int) -> None:
        self._take(record, size, self._insert(len(self.sizes), size))

    def _take(self, record: Record, size: int, original: _Original) -> None:
        original.copies.append(record)
        if not (record.datagram.gap or record.datagram.was_abandoned):
            self._seen.append((size, record, original))

    def add_missed_fragments(self) -> None:
        """Give the flight as many equal fragments as any whole pass of it showed.

        Call this after the last record. Until then, the surplus looks like repeats.
        """
        shape = [(size, len(list(same))) for size, same in groupby(self.sizes)]
        if len(shape) < 2 or len(self._seen) < 2:
            return
        runs = [list(same) for _, same in groupby(self._seen, key=lambda each: each[0])]
        seen, order = [run[0][0] for run in runs], [size for size, _ in shape]
        starts = [n for n, size in enumerate(seen) if size == order[0]]
        passes = [n for n in starts if seen[n : n + len(order)] == order]
        end, strays = 0, seen[passes[-1] + len(order) :] if passes else seen
        for index, (size, count) in enumerate(shape[:-1]):
            end += count
            # A lone record before the signature is a whole certificate, sent again and again.
            if size <= flights.SHORT_BYTES or end == len(self.sizes) - 1 == 1:
                continue
            if size == max(order) and (count > 1 or index < len(shape) - 2):
                self.is_unsure |= size in strays  # a repeat, or a fragment that was missed
            longest = max((runs[n + index] for n in passes), key=len, default=[])
            for _, record, original in longest[count:]:
                if len(original.copies) > 1:
                    original.copies.remove(record)
                    self._insert(end, size).copies.append(record)
                    end += 1
        openings = [len(runs[n]) for n in {*starts[:1], *passes}]
        count = len(list(takewhile(lambda size: size == order[0], self.sizes)))
        # Among the equal records that open a flight, it may have begun again unnoticed.
        if order[0] > flights.SHORT_BYTES and max(openings, default=0) > 1:
            self.is_unsure |= openings.count(count) < 2

    def take_refragmented(self, records: Sequence[Record], sizes: Sequence[int]) -> None:
        """Mark the leading records as repeats if their sizes add up to a message seen before."""
        if sizes[0] in self.sizes or len(self.sizes) > MOST_FRAGMENTS:
            return
        totals = list(accumulate(sizes))
        for start, size in enumerate(self.sizes):
            if size <= flights.SHORT_BYTES:
                continue
            originals = takewhile(lambda original: original.is_whole, self._originals[start:])
            for _, total in zip(originals, accumulate(self.sizes[start:]), strict=False):
                if total in totals:
                    self.refragmented.update(some := records[: totals.index(total) + 1])
                    self._originals[start].copies += some
                    return

    def _place(self, size: int) -> _Original:
        sizes = self.sizes
        # Fragments of a certificate share a size, but only a repeat returns to the first size.
        if sizes and size == sizes[0] and (size != sizes[-1] or size <= flights.SHORT_BYTES):
            self._is_repeating = True
        if not self._is_repeating:
            return self._insert(len(sizes), size)
        if size in sizes:
            start = self._position if size in sizes[self._position :] else 0
            self._position = sizes.index(size, start) + 1
            if self._originals[self._position - 1].is_whole:
                # Equal fragments cannot be told apart, and the one that broke off is the likeliest.
                pairs = zip(sizes, self._originals, strict=True)
                if broken := [each for other, each in pairs if other == size and not each.is_whole]:
                    return broken[0]
            return self._originals[self._position - 1]
        # Its first copy went unseen: it belongs after the record before it, or where it fits.
        if flights.is_signature(size) and not self.is_signed:
            return self._insert(len(sizes), size)
        index = len(sizes) - flights.signature_records(sizes)
        if self._position or size <= flights.SHORT_BYTES:
            index = min(self._position, index)
        return self._insert(index, size)

    def _insert(self, index: int, size: int) -> _Original:
        self.sizes.insert(index, size)
        self._originals.insert(index, _Original())
        self._position = index + 1
        return self._originals[index]

    def apply(self, names: Sequence[str]) -> None:
        for original, name in zip(self.originals, names, strict=True):
            key = object()  # `original` would make a cycle, which is slow to free
            for record in original.copies:
                record.name, record.key = name, key
