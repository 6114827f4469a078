"""Tell which datagrams are repeats, from the byte ranges that each one brings.

A sender may cut a message at other places when it sends it again, so whole records cannot be
compared. Each message is cut at every place where any copy was, and those pieces are compared.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence, Set

from hsbench.sniffer.findings import Message

Span = tuple[int, int]


def pieces(spans: Iterable[Span]) -> dict[Span, range]:
    """Cut at every span's ends, and give each span its pieces' numbers. An empty span gets -1."""
    distinct = set(spans)
    cuts = sorted({cut for span in distinct for cut in span})
    return {
        (start, end): range(bisect_left(cuts, start), bisect_left(cuts, end)) or range(-1, 0)
        for start, end in distinct
    }


def mark_repeats(contents: Sequence[tuple[Message, Set[object]]]) -> bool:
    """Mark a message as a retransmission if other, whole messages hold all of its pieces.

    Returns whether the others may still have some pieces in common.
    """
    held: set[object] = set()
    counted = []
    for message, keys in contents:
        if not message.datagram.gap:
            message.retransmission = held >= keys
            if not message.retransmission:
                held |= keys
                counted.append((message, keys))
    overlap = len(held) < sum(len(keys) for _, keys in counted)
    if overlap:  # a later one may replace an earlier
        holders = Counter(key for _, keys in counted for key in keys)
        for message, keys in counted:
            if all(holders[key] > 1 for key in keys):
                message.retransmission = True
                holders.subtract(keys)
    for message, keys in contents:
        if message.datagram.gap:
            message.retransmission = held >= keys
    return overlap
