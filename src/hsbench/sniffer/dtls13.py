"""Name DTLS 1.3's encrypted records, and tell their repeats, without the keys.

A repeat is encrypted afresh and its sequence number is hidden, so only its size gives it away.
Epoch 1 is early data, epoch 2 the handshake, and epoch 3 all that follows.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise, takewhile

from hsbench.roles import ROLES, Role, peer
from hsbench.sniffer import flights, tls
from hsbench.sniffer.dtls13_flight import FRAGMENTS_DOUBT, MOST_FRAGMENTS, Flight
from hsbench.sniffer.dtls_records import UNIFIED, Record
from hsbench.sniffer.findings import APPLICATION_DATA, missing
from hsbench.sniffer.known import Known

ACK_NAME = "ACK"

_MESSAGE_HEADER_BYTES = 12
_SHORTEST_CIPHERTEXT_BYTES = 16
_RECORD_NUMBER_BYTES = 16
_DRAFT_RECORD_NUMBER_BYTES = 8
"""The size of an ACK's entries in stacks that follow the drafts of RFC 9147."""
_SHORTEST_TICKET_BYTES = 14
_SPARE_ACK_ENTRIES = 4
"""An ACK may also list hellos and early data."""
_MOST_TICKET_ACK_ENTRIES = 8
"""Assumed: a few tickets, and the rest of the server's flight."""
_ACK_WITHIN_RECORDS = 2
"""Assumed: one request may overtake the ACK of a ticket."""
_MOST_FINISHED_SIZES = 3
"""How many records to try as Finished: other messages' last fragments may have its size."""
_EARLY, _HANDSHAKE = 1, 2


class _Namer:
    def __init__(
        self, records: Sequence[Record], client: tls.Hello, server: tls.Hello, known: Known
    ) -> None:
        self._server_only_answers = known.server_only_answers
        self.records = [record for record in records if record.content_type == UNIFIED]
        self.client_hello, self.server_hello = client, server
        own = {
            r: [x for x in self.records if (x.sender, x.epoch) == (r, _HANDSHAKE)] for r in ROLES
        }
        server.learn_sizes(
            *([r.size_bytes - 1 - _MESSAGE_HEADER_BYTES for r in own[role]] for role in ROLES)
        )
        self.doubt: str | None = None
        self.flights = {role: Flight(server.hash_bytes) for role in ROLES}
        self.alert_from: Role | None = None
        self.is_acknowledged = False
        self._overhead_bytes = server.tag_bytes + 1
        self._next_from_sender: dict[Record, Record] = {}
        for role in ROLES:
            self._next_from_sender.update(pairwise(r for r in self.records if r.sender == role))
        self._has_early_data = any(record.epoch == _EARLY for record in self.records)
        self._owes_ack = dict.fromkeys(ROLES, False)
        self._data_sizes: dict[Role, set[int]] = {role: set() for role in ROLES}
        self._may_resume = tls.PSK_MODES in client.extensions
        self._tickets: set[tuple[int, int]] = set()
        """Each one's size, and how many of that size came before it."""
        self._acknowledged_tickets = 0
        self._was_lossy = False
        self._number_bytes = _RECORD_NUMBER_BYTES
        if self._has_draft_acks(len(own["initiator"])):
            self._number_bytes = _DRAFT_RECORD_NUMBER_BYTES
        self._acks_have_any_size = False
        self._response_bytes = self._size_of_every_response(known)
        self._any_size = client.offers_unknown_signatures
        self._clean = {record for role in ROLES for record in self._clean_flight(role, own[role])}
        self._signatures = {r: n for role in ROLES for r, n in self._long_signatures(own[role])}

    def _size_of_every_response(self, known: Known) -> float | None:
        """The responses' mean size as a record, if there is such a record for each of them."""
        size = known.mean_response_bytes + self._overhead_bytes
        alike = sum(r.sender == "responder" and r.size_bytes == size for r in self.records)
        return size if 0 < known.responses <= alike else None

    def _has_draft_acks(self, client_records: int) -> bool:
        """Whether the server's first two records after the handshake hold only a short ACK."""
        last = [r for r in self.records if r.sender == "responder" and r.epoch > _HANDSHAKE][:2]
        sizes = [record.size_bytes - self._overhead_bytes - 2 for record in last]
        step = _DRAFT_RECORD_NUMBER_BYTES
        counts = [size // step for size in sizes if size % step == 0]
        counts = [count for count in counts if 0 < count <= client_records + _SPARE_ACK_ENTRIES]
        return (
            bool(counts)
            and counts[0] % 2 == 1
            and (len(counts) == 1 or counts[0] <= client_records)
        )

    def _clean_flight(self, role: Role, records: list[Record]) -> list[Record]:
        """Return the records before Finished if they are exactly a flight with a long signature.

        None of them is then a repeat or an ACK, even if it has the size of another message.
        """
        sizes = [self._message_bytes(record) for record in records]
        ends = [end for end, size in enumerate(sizes) if size == self.server_hello.hash_bytes]
        for end in ends[:_MOST_FINISHED_SIZES]:
            count = flights.signature_records(sizes[:end])
            starts = (1, 2) if role == "responder" else (0,)  # after extensions and a request
            if count > 1 and any(flights.is_one_message(sizes[s : end - count]) for s in starts):
                return records[:end]
            if count == 1 and end > 1 and sizes[end - 1] != max(sizes):
                break  # that was Finished, after a short signature
        return []

    def _long_signatures(self, records: list[Record]) -> Iterator[tuple[Record, int]]:
        """Yield the records of each fragmented CertificateVerify, each with its index in it."""
        sizes, start = [self._message_bytes(record) for record in records], 0
        for end, size in enumerate(sizes):
            if size != self.server_hello.hash_bytes:
                continue
            count = flights.signature_records(sizes[start:end], any_size=self._any_size)
            if count > 1:
                yield from zip(records[end - count : end], range(count), strict=True)
            start = end + 1

    def _message_bytes(self, record: Record) -> int:
        return record.size_bytes - self._overhead_bytes - _MESSAGE_HEADER_BYTES

    def _ack_entries(self, record: Record) -> int | None:
        """How many records it would list as an ACK (0 for an alert); None if it cannot be one."""
        if record.size_bytes <= _SHORTEST_CIPHERTEXT_BYTES:  # padded up to this
            return 0
        count, rest = divmod(record.size_bytes - self._overhead_bytes - 2, self._number_bytes)
        return None if rest else count

    def _run_from(self, record: Record) -> list[Record]:
        """Return this record and the next ones from the same sender."""
        run = [record]
        while len(run) < MOST_FRAGMENTS and run[-1] in self._next_from_sender:
            run.append(self._next_from_sender[run[-1]])
        return run

    def sort_handshake_epochs(self) -> None:
        """Put each record of epoch 2 into its flight, unless it is an ACK or an alert."""
        sent = dict.fromkeys(ROLES, 2)  # an upper bound, with the hellos
        for record in self.records:
            sender, following = record.sender, self._next_from_sender.get(record)
            sent[sender] += 1
            if record.epoch == _EARLY and sender == "initiator":
                record.name, record.key = tls.EARLY_DATA, (tls.EARLY_DATA, record.size_bytes)
            if record.epoch != _HANDSHAKE:
                continue
            flight, size = self.flights[sender], self._message_bytes(record)
            if record in self._clean:
                flight.append(record, size)
                continue
            if (
                flight.finished
                and record not in flight.refragmented
                and size != self.server_hello.hash_bytes
            ):
                run = self._run_from(record)
                flight.take_refragmented(run, [self._message_bytes(each) for each in run])
            if record in flight.refragmented:
                continue
            precedes_signature = following is not None and (
                following.epoch == _HANDSHAKE
                and (
                    flights.is_signature(self._message_bytes(following))
                    or self._signatures.get(following) == 0
                )
            )
            signs = record in self._signatures
            is_mid_flight = ((precedes_signature or signs) and not flight.is_signed) or (
                sender == "responder" and not flight.finished
            )
            listed = self._ack_entries(record)
            if listed == 0 and following is None:
                record.name, self.alert_from = tls.ALERT_NAME, sender
            elif listed == 0 or (
                listed
                and listed <= sent[peer(sender)]
                and not (is_mid_flight or size in flight.sizes)
            ):
                record.name, record.is_recovery = ACK_NAME, True
            else:
                flight.add(record, size, precedes_signature=precedes_signature, signs=signs)
        for flight in self.flights.values():
            flight.add_missed_fragments()
            if flight.is_unsure:
                self.doubt = FRAGMENTS_DOUBT

    def name_flights(self) -> str | None:
        client, server = self.flights["initiator"], self.flights["responder"]
        # With padding, or a hash of another size, neither side has a record that fits Finished.
        is_unfamiliar = bool(
            server.sizes and client.sizes and not (server.finished or client.finished)
        )
        from_server, from_client = (
            flights.Sizes(f.sizes, bool(f.finished)) for f in (server, client)
        )
        is_packed = flights.is_packed(from_server)
        if is_packed or is_unfamiliar:
            server.apply(flights.packed(from_server).names)
            client.apply(flights.packed(from_client).names)
            self.doubt = self.doubt if is_packed else flights.DOUBT
            self._acks_have_any_size = not is_packed
            return None if client.originals else missing("initiator", tls.FINISHED)
        first, second = flights.name_both(
            from_server, from_client, self.client_hello, self.server_hello
        )
        self.doubt = flights.DOUBT if first.is_doubtful or second.is_doubtful else self.doubt
        server.apply(first.names)
        client.apply(second.names)
        return first.problem or second.problem

    def name_last_epoch(self) -> None:
        """Tell ACKs and tickets from application data."""
        client_flight = self.flights["initiator"].originals
        self._was_lossy = any(len(o.copies) > 1 for o in self.flights["responder"].originals)
        # The flight is whole once the first copy of each of its records has gone out.
        unsent = {original.copies[0] for original in client_flight}
        for index, record in enumerate(self.records):
            is_finished = bool(client_flight) and not unsent
            if record.name:
                unsent.discard(record)
                self._owes_ack["responder"] |= record.sender == "initiator"
            elif is_finished:
                self._name_after_finished(record, index)
            elif self._ack_entries(record) == 0 and record not in self._next_from_sender:
                record.name, self.alert_from = tls.ALERT_NAME, record.sender
            elif self._ack_entries(record) is not None:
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
        sender, listed = record.sender, self._ack_entries(record)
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
            is_last = record not in self._next_from_sender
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
        listed = self._ack_entries(record) or 0
        copies = sum(len(original.copies) for original in self.flights["initiator"].originals)
        return record.sender == "responder" and listed > copies + _SPARE_ACK_ENTRIES

    def _is_ticket(self, record: Record, index: int) -> bool:
        """A ticket is acknowledged, unlike data, and has another size than the data before it."""
        size, is_asked = record.size_bytes, bool(self._data_sizes["initiator"])
        answers = self._data_sizes["responder"]
        if size in answers or self._message_bytes(record) < _SHORTEST_TICKET_BYTES:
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
        for later in islice(self.records, index, None):
            if later.sender == "initiator" and not later.name:
                count = self._ack_entries(later) or 0
                is_ack = (
                    self._may_ack(later) and later.size_bytes not in self._data_sizes["initiator"]
                )
                yield count if is_ack else 0

    def _equal_tickets_before(self, record: Record, index: int) -> int:
        """Equal tickets in a row are distinct if the client acknowledges as many; else repeats."""
        earlier = (self.records[n] for n in reversed(range(index)))
        row = takewhile(lambda r: r.name == tls.TICKET, islice(earlier, _MOST_TICKET_ACK_ENTRIES))
        before = sum(each.size_bytes == record.size_bytes for each in row)
        if not before or (record.size_bytes, before) in self._tickets:
            return before
        listed = sum(islice(self._later_acks(index), _MOST_TICKET_ACK_ENTRIES))
        return before if listed > len(self._tickets) and not self._acknowledged_tickets else 0

    def _is_usual_response(self, size_bytes: int) -> bool:
        """Whether the server repeats this size most. A ticket's ACK may follow a response too."""
        sizes = Counter(
            r.size_bytes for r in self.records if r.sender == "responder" and not r.name
        )
        return sizes[size_bytes] == max(sizes.values()) > 1

    def _may_ack(self, record: Record) -> bool:
        """Whether a client's record has the size of an ACK of tickets."""
        return 0 < (self._ack_entries(record) or 0) <= _MOST_TICKET_ACK_ENTRIES

    def unsure_records(self) -> list[Record] | None:
        """If tickets cannot be told from data, the records that count only on a guess; else None.

        An ACK's size proves no ticket, as data may have it. Nor does the lack of an ACK rule one
        out for a client that offers to resume, as it may have stopped reading.
        """
        later = [r for r in self.records if r.epoch > _HANDSHAKE and not r.is_recovery]
        server = [r for r in later if r.sender == "responder" and r.name != ACK_NAME]
        client = [r for r in later if r.sender == "initiator"]
        is_ticket_sized = (self._message_bytes(r) >= tls.SHORTEST_TICKET_BYTES for r in server)
        if any(r.name == tls.TICKET for r in server) or (
            any(is_ticket_sized) and (self._may_resume or any(map(self._may_ack, client)))
        ):
            return [record for record in server + client if not record.is_data]
        return None


def name_encrypted(
    records: Sequence[Record], client: tls.Hello, server: tls.Hello, known: Known
) -> tuple[str | None, str | None, list[Record] | None]:
    """Name the encrypted records. Returns what is lacking, any doubt, and `unsure_records`."""
    namer = _Namer(records, client, server, known)
    namer.sort_handshake_epochs()
    problem = namer.name_flights()
    namer.name_last_epoch()
    if not problem and not namer.is_acknowledged:
        problem = missing("responder", "closing ACK")
    if problem and namer.alert_from:
        return f"{tls.alert_failure(namer.alert_from, b'')}, to judge by its size", None, None
    return problem, namer.doubt, None if known.server_only_answers else namer.unsure_records()
