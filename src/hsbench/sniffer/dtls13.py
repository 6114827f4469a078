"""Name DTLS 1.3's encrypted records, and tell their repeats, without the keys.

A repeat is encrypted afresh and its sequence number is hidden, so only its size gives it away.
Epoch 1 is early data, epoch 2 the handshake, and epoch 3 all that follows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hsbench.roles import ROLES, Role
from hsbench.sniffer import flights, tls
from hsbench.sniffer.dtls_records import UNIFIED, Record
from hsbench.sniffer.session import APPLICATION_DATA, missing

ACK_NAME = "ACK"

_MESSAGE_HEADER_BYTES = 12
_SHORTEST_CIPHERTEXT_BYTES = 16
_RECORD_NUMBER_BYTES = 16
_SHORTEST_TICKET_BYTES = _MESSAGE_HEADER_BYTES + 14
_EARLY, _HANDSHAKE = 1, 2


@dataclass(eq=False)
class _Original:
    """One record of a flight, with all its copies."""

    size_bytes: int
    copies: list[Record] = field(default_factory=list)


class _Flight:
    """The distinct handshake records of one side, in the order of the protocol."""

    def __init__(self, finished_bytes: int) -> None:
        self.originals: list[_Original] = []
        self.finished: _Original | None = None
        self._finished_bytes = finished_bytes
        self._is_repeating = False
        self._position = 0

    @property
    def sizes(self) -> list[int]:
        return [original.size_bytes for original in self.originals]

    def add(self, record: Record, size: int) -> None:
        if size == self._finished_bytes:
            original = self.finished = self.finished or _Original(size)
            self._is_repeating, self._position = True, 0
        else:
            original = self._place(size)
        original.copies.append(record)

    def _place(self, size: int) -> _Original:
        sizes = self.sizes
        # Fragments of a certificate share a size, but only a repeat returns to the first size.
        if sizes and size == sizes[0] and (size != sizes[-1] or size <= flights.SHORT_BYTES):
            self._is_repeating = True
        if not self._is_repeating:
            index = len(sizes)
        elif size in sizes:
            start = self._position if size in sizes[self._position :] else 0
            self._position = sizes.index(size, start) + 1
            return self.originals[self._position - 1]
        elif self._position or size <= flights.SHORT_BYTES:  # its first copy went unseen
            index = self._position
        else:
            index = len(sizes) - (bool(sizes) and flights.is_signature(sizes[-1]))
        self.originals.insert(index, _Original(size))
        self._position = index + 1
        return self.originals[index]

    def apply(self, names: Sequence[str]) -> None:
        originals = [*self.originals, *([self.finished] if self.finished else [])]
        for original, name in zip(originals, names, strict=True):
            for record in original.copies:
                record.name, record.key = name, original


class _Namer:
    def __init__(self, records: Sequence[Record], client: tls.Hello, server: tls.Hello) -> None:
        self.records = [record for record in records if record.content_type == UNIFIED]
        self.client_hello, self.server_hello = client, server
        self.flights = {role: _Flight(server.hash_bytes) for role in ROLES}
        self.alert_from: Role | None = None
        self._overhead_bytes = server.tag_bytes + 1

    def _content_bytes(self, record: Record) -> int:
        return record.size_bytes - self._overhead_bytes

    def _acknowledged(self, record: Record) -> int | None:
        """How many records it lists, if it has the size of an ACK. An alert has that of none."""
        if record.size_bytes <= _SHORTEST_CIPHERTEXT_BYTES:  # padded up to this
            return 0
        count, rest = divmod(self._content_bytes(record) - 2, _RECORD_NUMBER_BYTES)
        return None if rest else count

    def name_handshake_epochs(self) -> None:
        received = dict.fromkeys(ROLES, 2)  # an upper bound, with the hellos
        last = {record.sender: record for record in self.records}
        previous: Record | None = None
        for record in self.records:
            if record.epoch == _EARLY and record.sender == "initiator":
                record.name = tls.EARLY_DATA
            elif record.epoch == _HANDSHAKE:
                count = self._acknowledged(record)
                size = self._content_bytes(record) - _MESSAGE_HEADER_BYTES
                if count == 0 and record is last[record.sender]:
                    record.name, self.alert_from = tls.ALERT_NAME, record.sender
                elif count is not None and self._is_ack(record, count, received, previous):
                    record.name, record.is_recovery = ACK_NAME, True
                else:
                    self.flights[record.sender].add(record, size)
                    received["responder" if record.sender == "initiator" else "initiator"] += 1
                previous = record

    def _is_ack(
        self, record: Record, count: int, received: dict[Role, int], previous: Record | None
    ) -> bool:
        """Whether a record with the size of an ACK is one, and not a message of that size."""
        if count == 0:
            return True
        if record.sender == "responder":
            flight = self.flights["responder"]
            size = self._content_bytes(record) - _MESSAGE_HEADER_BYTES
            return flight.finished is not None and size not in flight.sizes
        if count > received["initiator"]:
            return False
        # The client's Certificate is followed directly by a signature, or by more of itself.
        later = (
            r for r in self.records[self.records.index(record) + 1 :] if r.sender == "initiator"
        )
        following = next(later, None)
        if following is None or following.epoch != _HANDSHAKE or self.flights["initiator"].sizes:
            return (
                self._content_bytes(record) - _MESSAGE_HEADER_BYTES
                not in self.flights["initiator"].sizes
            )
        return not flights.is_signature(self._content_bytes(following) - _MESSAGE_HEADER_BYTES)

    def name_flights(self) -> str | None:
        client, server = self.flights["initiator"], self.flights["responder"]
        if not server.finished and flights.is_packed(server.sizes):
            server.apply([flights.PACKED] * len(server.sizes))
            names = [flights.PACKED] * len(client.sizes) + [tls.FINISHED] * bool(client.finished)
            client.apply(names)
            return None if names else missing("initiator", tls.FINISHED)
        first = flights.server_flight(
            server.sizes,
            is_finished=server.finished is not None,
            uses_psk=tls.PRE_SHARED_KEY in self.server_hello.extensions,
            client_authenticates=bool(client.sizes),
        )
        second = flights.client_flight(
            client.sizes,
            is_finished=client.finished is not None,
            is_requested=tls.CERTIFICATE_REQUEST in first.names,
        )
        server.apply(first.names)
        client.apply(second.names)
        return first.problem or second.problem

    def name_last_epoch(self) -> str | None:
        """Tell the closing ACK, tickets and their ACKs from application data."""
        client = self.flights["initiator"]
        final = client.finished or (client.originals[-1] if client.originals else None)
        final_record = final.copies[0] if final else None
        is_finished = is_acknowledged = False
        owes_ack = dict.fromkeys(ROLES, False)
        has_sent_data = dict.fromkeys(ROLES, False)
        tickets: set[int] = set()
        for index, record in enumerate(self.records):
            sender = record.sender
            if record.name:
                is_finished |= record is final_record
                owes_ack["responder"] |= sender == "initiator"
            elif self._acknowledged(record) and (
                owes_ack[sender] or (sender == "responder" and not has_sent_data["initiator"])
            ):
                record.name, owes_ack[sender] = ACK_NAME, False
                record.is_recovery = not is_finished
                record.key = (sender, ACK_NAME) if is_finished else None
                is_acknowledged |= is_finished and sender == "responder"
            elif (
                is_finished
                and sender == "responder"
                and (
                    (record.size_bytes in tickets and not has_sent_data[sender])
                    or (
                        not tickets
                        and not has_sent_data[sender]
                        and self._is_ticket(index, has_sent_data["initiator"])
                    )
                )
            ):
                record.name, record.key = tls.TICKET, (tls.TICKET, record.size_bytes)
                tickets.add(record.size_bytes)
                owes_ack["initiator"] = True
            elif (
                self._acknowledged(record) == 0
                and not is_acknowledged
                and sender == "responder"
                and not has_sent_data["initiator"]
            ):
                record.name, self.alert_from = tls.ALERT_NAME, sender
            else:
                record.name, record.is_data = APPLICATION_DATA, is_finished
                has_sent_data[sender] |= is_finished
        return None if is_acknowledged else missing("responder", "closing ACK")

    def _is_ticket(self, index: int, client_has_sent_data: bool) -> bool:
        """A ticket is acknowledged, which data is not; or it comes unasked to a client that wants one."""
        if self._content_bytes(self.records[index]) < _SHORTEST_TICKET_BYTES:
            return False
        later = (r for r in self.records[index + 1 :] if r.sender == "initiator" and not r.name)
        if (following := next(later, None)) and self._acknowledged(following):
            return True
        asked = client_has_sent_data or any(r.name == tls.EARLY_DATA for r in self.records[:index])
        return not asked and tls.PSK_MODES in self.client_hello.extensions


def name_encrypted(records: Sequence[Record], client: tls.Hello, server: tls.Hello) -> str | None:
    """Name the encrypted records, given both hellos, and return what the handshake lacks."""
    namer = _Namer(records, client, server)
    namer.name_handshake_epochs()
    problems = [namer.name_flights(), namer.name_last_epoch()]
    problem = next(filter(None, problems), None)
    if problem and namer.alert_from:
        return f"{tls.alert_failure(namer.alert_from, b'')}, to judge by its size"
    return problem
