"""Tell DTLS 1.3's ACKs and tickets from application data, without the keys."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice, takewhile

from hsbench.roles import ROLES, Role
from hsbench.sniffer import tls
from hsbench.sniffer.dtls13_flight import Flight
from hsbench.sniffer.dtls13_sizes import ACK_NAME, EARLY, HANDSHAKE, SPARE_ACK_ENTRIES, Sealed
from hsbench.sniffer.dtls_records import Record
from hsbench.sniffer.findings import APPLICATION_DATA
from hsbench.sniffer.known import Known

_SHORTEST_TICKET_BYTES = 14
_MOST_TICKET_ACK_ENTRIES = 8
"""Assumed: a few tickets, and the rest of the server's flight."""
_ACK_WITHIN_RECORDS = 2
"""Assumed: one request may overtake the ACK of a ticket."""


class LateRecords:
    """The records that belong to neither side's flight."""

    def __init__(
        self,
        sealed: Sealed,
        flights: Mapping[Role, Flight],
        known: Known,
        *,
        may_resume: bool,
        acks_have_any_size: bool,
    ) -> None:
        self.alert_from: Role | None = None
        self.is_acknowledged = False
        self._sealed, self._client_flight = sealed, flights["initiator"]
        self._may_resume, self._acks_have_any_size = may_resume, acks_have_any_size
        self._server_only_answers = known.server_only_answers
        self._response_bytes = self._size_of_every_response(known)
        self._has_early_data = any(record.epoch == EARLY for record in sealed.records)
        self._was_lossy = any(len(o.copies) > 1 for o in flights["responder"].originals)
        self._owes_ack = dict.fromkeys(ROLES, False)
        self._data_sizes: dict[Role, set[int]] = {role: set() for role in ROLES}
        self._tickets: set[tuple[int, int]] = set()
        """Each one's size, and how many of that size came before it."""
        self._acknowledged_tickets = 0

    def _size_of_every_response(self, known: Known) -> float | None:
        """The responses' mean size as a record, if there is such a record for each of them."""
        size = known.mean_response_bytes + self._sealed.overhead_bytes
        alike = sum(r.sender == "responder" and r.size_bytes == size for r in self._sealed.records)
        return size if 0 < known.responses <= alike else None

    def name(self) -> None:
        client_flight = self._client_flight.originals
        # The flight is whole once the first copy of each of its records has gone out.
        unsent = {original.copies[0] for original in client_flight}
        for index, record in enumerate(self._sealed.records):
            is_finished = bool(client_flight) and not unsent
            if record.name:
                unsent.discard(record)
                self._owes_ack["responder"] |= record.sender == "initiator"
            elif is_finished:
                self._name_after_finished(record, index)
            elif (
                self._sealed.ack_entries(record) == 0
                and record not in self._sealed.next_from_sender
            ):
                record.name, self.alert_from = tls.ALERT_NAME, record.sender
            elif self._sealed.ack_entries(record) is not None:
                record.name, record.is_recovery = ACK_NAME, True
            elif self._answers_early_data(record):
                record.name = record.key = tls.EARLY_ANSWER
            else:
                record.name, record.is_data = APPLICATION_DATA, not self._server_only_answers

    def _answers_early_data(self, record: Record) -> bool:
        """The first request and its response count with the handshake that they ride on."""
        return (
            self._has_early_data
            and record.sender == "responder"
            and not self._data_sizes["initiator"]
        )

    def _name_after_finished(self, record: Record, index: int) -> None:
        sender, listed = record.sender, self._sealed.ack_entries(record)
        is_unsolicited = sender == "responder" and not self._data_sizes["initiator"]
        is_due = self._acks_have_any_size and sender == "responder" and self._owes_ack[sender]
        if is_due or (
            listed
            and (self._owes_ack[sender] or is_unsolicited)
            and not self._is_too_long_for_ack(record)
        ):
            record.name, record.key = ACK_NAME, (sender, ACK_NAME)
            self._owes_ack[sender] = False
            if sender == "responder":
                self.is_acknowledged = True
            else:  # it is new if it acknowledges a further ticket
                done = min(self._acknowledged_tickets + (listed or 0), len(self._tickets))
                record.key, self._acknowledged_tickets = (sender, ACK_NAME, done), done
                self._owes_ack[sender] = done < len(self._tickets)
        elif listed and sender == "initiator" and self._answers_late_repeat(record):
            record.name, record.is_recovery = ACK_NAME, True
        elif listed == 0 and is_unsolicited and not self.is_acknowledged:
            is_last = record not in self._sealed.next_from_sender
            record.name, record.is_recovery = tls.ALERT_NAME if is_last else ACK_NAME, not is_last
            self.alert_from = sender if is_last else self.alert_from
        elif sender == "responder" and self._is_ticket(record, index):
            ticket = (record.size_bytes, self._equal_tickets_before(record, index))
            record.name, record.key = tls.TICKET, (tls.TICKET, ticket)
            self._tickets.add(ticket)
            self._owes_ack["initiator"] = True
        elif self._answers_early_data(record):
            record.name = record.key = tls.EARLY_ANSWER
        else:
            record.name, record.is_data = APPLICATION_DATA, True
            self._data_sizes[sender].add(record.size_bytes)

    def _answers_late_repeat(self, record: Record) -> bool:
        """Whether a client's record of an ACK's size is one, although none is owed."""
        if requests := self._data_sizes["initiator"]:
            is_known = bool(self._response_bytes and self._acknowledged_tickets)
            return is_known and record.size_bytes not in requests  # a run's requests are all alike
        return self._was_lossy and not self._data_sizes["responder"]

    def _is_too_long_for_ack(self, record: Record) -> bool:
        """Whether, as an ACK, it would list more than the client sent. It may then be a ticket."""
        listed = self._sealed.ack_entries(record) or 0
        copies = sum(len(original.copies) for original in self._client_flight.originals)
        return record.sender == "responder" and listed > copies + SPARE_ACK_ENTRIES

    def _is_ticket(self, record: Record, index: int) -> bool:
        """A ticket is acknowledged, unlike data, and has another size than the data before it."""
        size, is_asked = record.size_bytes, bool(self._data_sizes["initiator"])
        answers = self._data_sizes["responder"]
        if size in answers or self._sealed.message_bytes(record) < _SHORTEST_TICKET_BYTES:
            return False
        if self._server_only_answers and not (is_asked or self._has_early_data):
            return True
        is_acknowledged = any(islice(acks := self._later_acks(index), _ACK_WITHIN_RECORDS))
        if self._response_bytes and (is_asked or self._tickets):
            is_expected = self._may_resume or bool(self._tickets) or is_acknowledged
            return is_expected and size != self._response_bytes
        if self._tickets:  # it is sent again until an ACK arrives
            is_due = is_acknowledged or self._owes_ack["initiator"] or not is_asked
            return is_due and (size, 0) in self._tickets
        if self._server_only_answers:
            return is_acknowledged and not self._is_usual_response(size)
        # Among data of any size, a late ACK's size proves too little.
        return not answers and (is_acknowledged or any(acks))

    def _later_acks(self, index: int) -> Iterator[int]:
        """How many tickets each of the client's further records may acknowledge."""
        for later in islice(self._sealed.records, index, None):
            if later.sender == "initiator" and not later.name:
                count = self._sealed.ack_entries(later) or 0
                is_ack = (
                    self._may_ack(later) and later.size_bytes not in self._data_sizes["initiator"]
                )
                yield count if is_ack else 0

    def _equal_tickets_before(self, record: Record, index: int) -> int:
        """Equal tickets in a row are distinct if the client acknowledges as many; else repeats."""
        earlier = (self._sealed.records[n] for n in reversed(range(index)))
        row = takewhile(lambda r: r.name == tls.TICKET, islice(earlier, _MOST_TICKET_ACK_ENTRIES))
        before = sum(each.size_bytes == record.size_bytes for each in row)
        if not before or (record.size_bytes, before) in self._tickets:
            return before
        listed = sum(islice(self._later_acks(index), _MOST_TICKET_ACK_ENTRIES))
        return before if listed > len(self._tickets) and not self._acknowledged_tickets else 0

    def _is_usual_response(self, size_bytes: int) -> bool:
        """Whether the server repeats this size most. A ticket's ACK may follow a response too."""
        sizes = Counter(
            r.size_bytes for r in self._sealed.records if r.sender == "responder" and not r.name
        )
        return sizes[size_bytes] == max(sizes.values()) > 1

    def _may_ack(self, record: Record) -> bool:
        """Whether a client's record has the size of an ACK of tickets."""
        return 0 < (self._sealed.ack_entries(record) or 0) <= _MOST_TICKET_ACK_ENTRIES

    def unsure_records(self) -> list[Record] | None:
        """If tickets cannot be told from data, the records that count only on a guess; else None.

        An ACK's size proves no ticket, as data may have it. Nor does the lack of an ACK rule one
        out for a client that offers to resume, as it may have stopped reading.
        """
        later = [r for r in self._sealed.records if r.epoch > HANDSHAKE and not r.is_recovery]
        server = [r for r in later if r.sender == "responder" and r.name != ACK_NAME]
        client = [r for r in later if r.sender == "initiator"]
        is_ticket_sized = (
            self._sealed.message_bytes(r) >= tls.SHORTEST_TICKET_BYTES for r in server
        )
        if any(r.name == tls.TICKET for r in server) or (
            any(is_ticket_sized) and (self._may_resume or any(map(self._may_ack, client)))
        ):
            return [record for record in server + client if not record.is_data]
        return None
