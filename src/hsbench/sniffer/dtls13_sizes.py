"""What the sizes of DTLS 1.3's encrypted records can mean."""

from collections.abc import Sequence
from itertools import pairwise

from hsbench.roles import ROLES
from hsbench.sniffer import tls
from hsbench.sniffer.dtls_records import UNIFIED, Record

ACK_NAME = "ACK"
EARLY, HANDSHAKE = 1, 2
"""The epochs of early data and of the handshake. All that follows is in epoch 3."""
SPARE_ACK_ENTRIES = 4
"""An ACK may also list hellos and early data."""

_MESSAGE_HEADER_BYTES = 12
_SHORTEST_CIPHERTEXT_BYTES = 16
_RECORD_NUMBER_BYTES = 16
_DRAFT_RECORD_NUMBER_BYTES = 8
"""The size of an ACK's entries in stacks that follow the drafts of RFC 9147."""


class Sealed:
    """One session's encrypted records."""

    def __init__(self, records: Sequence[Record], server: tls.Hello) -> None:
        self.records = [record for record in records if record.content_type == UNIFIED]
        self.next_from_sender: dict[Record, Record] = {}
        self.of_handshake = {}
        for role in ROLES:
            own = [record for record in self.records if record.sender == role]
            self.next_from_sender.update(pairwise(own))
            self.of_handshake[role] = [record for record in own if record.epoch == HANDSHAKE]
        server.learn_sizes(
            *(
                [r.size_bytes - 1 - _MESSAGE_HEADER_BYTES for r in self.of_handshake[role]]
                for role in ROLES
            )
        )
        self.overhead_bytes = server.tag_bytes + 1
        self._number_bytes = _RECORD_NUMBER_BYTES
        if self._has_draft_acks(len(self.of_handshake["initiator"])):
            self._number_bytes = _DRAFT_RECORD_NUMBER_BYTES

    def _has_draft_acks(self, client_records: int) -> bool:
        """Whether the server's first two records after the handshake hold only a short ACK."""
        last = [r for r in self.records if r.sender == "responder" and r.epoch > HANDSHAKE][:2]
        sizes = [record.size_bytes - self.overhead_bytes - 2 for record in last]
        step = _DRAFT_RECORD_NUMBER_BYTES
        counts = [size // step for size in sizes if size % step == 0]
        counts = [count for count in counts if 0 < count <= client_records + SPARE_ACK_ENTRIES]
        return (
            bool(counts)
            and counts[0] % 2 == 1
            and (len(counts) == 1 or counts[0] <= client_records)
        )

    def message_bytes(self, record: Record) -> int:
        return record.size_bytes - self.overhead_bytes - _MESSAGE_HEADER_BYTES

    def ack_entries(self, record: Record) -> int | None:
        """How many records it would list as an ACK (0 for an alert); None if it cannot be one."""
        if record.size_bytes <= _SHORTEST_CIPHERTEXT_BYTES:  # padded up to this
            return 0
        count, rest = divmod(record.size_bytes - self.overhead_bytes - 2, self._number_bytes)
        return None if rest else count
