"""Name the records of TLS 1.2 and 1.3, given each side's byte stream and when its parts were sent.

TCP or CoAP already shows repeats and gaps, so less depends on the records' sizes than in DTLS.

tshark 4.0 and 4.4 were tried for this. Over TCP they find the same records and versions, and with a
key log the same names, which a test uses to check ours. But they find no record in CoAP or in bare
UDP, and miss a connection on another protocol's port, such as 80 or 1883. So all of this code would
have to stay beside theirs.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from hsbench.roles import ROLES, Role
from hsbench.sniffer import flights, tls
from hsbench.sniffer.findings import (
    APPLICATION_DATA,
    Message,
    Protocol,
    TicketDoubt,
    joined_names,
    missing,
)
from hsbench.sniffer.known import Known
from hsbench.sniffer.repeats import Span
from hsbench.sniffer.tls_shares import divide

_RECORD_HEADER_BYTES, _MESSAGE_HEADER_BYTES = 5, 4
_PADDING_BYTES = 16
"""Mbed TLS pads a version 1.3 record's plaintext to a multiple of this."""
_ALERT_BYTES = 2
_HANDSHAKE_EPOCH = 2


class Chunk(NamedTuple):
    turn: int
    """A turn is the client's request and the server's response."""
    data: bytes


@dataclass(slots=True)
class Record:
    sender: Role
    content_type: int
    header: bytes
    body: bytes
    start: int
    """Its place in the sender's stream."""
    turn: int
    """The turn in which it starts."""
    is_whole: bool
    names: list[str] = field(default_factory=list)
    is_inferred: bool = False
    is_data: bool = False
    renegotiation: int = 0

    @property
    def end(self) -> int:
        return self.start + len(self.header) + len(self.body)


def _records(chunks: Sequence[Chunk], sender: Role) -> tuple[list[Record], bool]:
    """One side's records, and whether its stream ends where a record does."""
    stream = b"".join(chunk.data for chunk in chunks)
    ends = list(accumulate(len(chunk.data) for chunk in chunks))
    records, start = [], 0
    while start < len(stream):
        header = stream[start : start + _RECORD_HEADER_BYTES]
        if not tls.CHANGE_CIPHER_SPEC <= header[0] <= tls.DATA or header[1:2] != b"\x03":
            break
        end = start + _RECORD_HEADER_BYTES + int.from_bytes(header[3:])
        body, turn = stream[start + len(header) : end], chunks[bisect_right(ends, start)].turn
        records.append(Record(sender, header[0], header, body, start, turn, end <= len(stream)))
        start = end
    return records, start == len(stream)


def first_message(stream: bytes) -> str:
    """The name of the plaintext handshake message that these bytes begin with, if any."""
    is_handshake = stream[:2] == b"\x16\x03" and stream[9:10] == b"\x03"
    return tls.message_name(stream[5], stream[9:]) if is_handshake else ""


class Streams:
    """Both sides' named records. `is_gapless` means that the transport shows gaps, as TCP does."""

    def __init__(
        self, chunks: Mapping[Role, Sequence[Chunk]], known: Known, *, is_gapless: bool
    ) -> None:
        self.records: dict[Role, list[Record]] = {}
        self.sizes_bytes = {role: sum(len(chunk.data) for chunk in chunks[role]) for role in ROLES}
        self.hellos = {role: tls.Hello() for role in ROLES}
        self.sizes: dict[Role, dict[str, int]] = {role: {} for role in ROLES}
        self.alert: tuple[Role, bytes] | None = None
        self.doubt: str | None = None
        self.ticket_doubt: TicketDoubt | None = None
        self._known = known
        self.is_aligned, self._is_gapless = True, is_gapless
        self._no_turn = 1 + max((c.turn for role in ROLES for c in chunks[role]), default=0)
        for role in reversed(ROLES):  # the server chooses the version
            self.records[role], is_aligned = _records(chunks[role], role)
            self.is_aligned &= is_aligned
            self._name_plaintext(role)
        is_1_3 = self._deciding_hello.is_1_3
        self.protocol: Protocol = (
            "tls1.3" if is_1_3 else self._deciding_hello.old_protocol or "tls1.2"
        )
        if not is_1_3:
            self.problem = self._name_1_2()
        elif known.key_log and (opened := self._decrypted(known.key_log)):
            self.problem = self._name_decrypted(opened)
        else:
            self.doubt = None if known.key_log is None else tls.NO_KEYS
            self.problem = self._name_1_3()
        if self.problem and self.alert:
            self.problem = tls.alert_failure(*self.alert)
        for record in (record for role in ROLES for record in self.records[role][-1:]):
            if not (record.is_whole or record.is_data or record.renegotiation):
                self.problem = self.problem or "a part of a TLS record is missing"

    @property
    def _deciding_hello(self) -> tls.Hello:
        server = self.hellos["responder"]
        return server if server.suites else self.hellos["initiator"]

    def between(self, sender: Role, start: int, end: int) -> list[Record]:
        """The records that overlap this part of a stream."""
        records = self.records[sender]
        first = max(bisect_right(records, start, key=lambda r: r.start) - 1, 0)
        return records[first : bisect_left(records, end, key=lambda r: r.start)]

    def named(self, message: Message, span: Span) -> list[Message]:
        """Name a datagram, which holds this span of the stream. A shared one is divided."""
        if not (records := self.between(message.direction, *span)):
            return [message]
        shares: list[tuple[Message, Sequence[Record]]] = [(message, records)]
        if not self._known.counts_datagrams:
            shares = divide(message, records, lambda r: min(r.end, span[1]) - max(r.start, span[0]))
        for share, some in shares:
            share.name = joined_names(name for r in some for name in r.names) or share.name
            share.renegotiation = min((r.renegotiation for r in some if not r.is_data), default=0)
            share.is_data = all(record.is_data for record in some)
            share.name_inferred = any(record.is_inferred for record in some)
        return [share for share, _ in shares]

    def _name_plaintext(self, sender: Role) -> None:
        pending = b""  # a message may span records
        finished, has_changed_cipher = 0, False
        for place, record in enumerate(self.records[sender]):
            record.renegotiation = finished
            if record.content_type == tls.CHANGE_CIPHER_SPEC:
                record.names, has_changed_cipher = [tls.CHANGE_CIPHER], True
                self.sizes[sender][tls.CHANGE_CIPHER] = len(record.body)
            elif record.content_type == tls.ALERT:
                record.names, record.renegotiation = [tls.ALERT_NAME], 0
                self.alert = self.alert or (sender, record.body)
            elif record.content_type == tls.HANDSHAKE:
                if has_changed_cipher and not finished and self._is_next_protocol(sender, place):
                    record.names, record.is_inferred = ["NextProtocol"], True
                elif has_changed_cipher and not self._deciding_hello.is_1_3:
                    record.names, has_changed_cipher = [tls.FINISHED], False
                    self.sizes[sender][tls.FINISHED] = len(record.body)
                    finished += 1
                elif finished:
                    record.names, record.is_inferred = [flights.PACKED], True
                else:
                    pending = self._name_messages(record, pending + record.body)

    def _is_next_protocol(self, sender: Role, place: int) -> bool:
        """With ALPN's forerunner, the client encrypts one more message just before Finished."""
        if sender != "initiator" or tls.NEXT_PROTOCOL not in self.hellos["responder"].extensions:
            return False
        before, record, *after = self.records[sender][place - 1 : place + 2]
        return before.content_type == tls.CHANGE_CIPHER_SPEC and any(
            each.content_type == tls.HANDSHAKE and each.turn == record.turn for each in after
        )

    def _name_messages(self, record: Record, data: bytes) -> bytes:
        """Name a record after the messages in `data`, and return the unfinished last one."""
        while len(data) >= _MESSAGE_HEADER_BYTES:
            end = _MESSAGE_HEADER_BYTES + int.from_bytes(data[1:_MESSAGE_HEADER_BYTES])
            body = data[_MESSAGE_HEADER_BYTES:end]
            name = tls.message_name(data[0], body)
            record.names.append(name)
            if name in (tls.CLIENT_HELLO, tls.SERVER_HELLO, tls.HELLO_RETRY_REQUEST):
                hello = tls.parse_hello(body, from_client=name == tls.CLIENT_HELLO, datagram=False)
                self.hellos[record.sender] = hello
            if end > len(data):
                break
            self.sizes[record.sender][name] = len(body)
            data = data[end:]
        return data

    def _encrypted(self, sender: Role) -> list[Record]:
        return [record for record in self.records[sender] if not record.names]

    def _message_bytes(self, record: Record) -> int:
        return len(record.body) - self.hellos["responder"].tag_bytes - 1 - _MESSAGE_HEADER_BYTES

    def _name_1_2(self) -> str | None:
        problem = tls.first_missing_1_2(self.sizes, self.hellos["responder"])
        for role in ROLES:
            for record in self.records[role]:
                record.is_data = not record.names or (
                    record.content_type == tls.ALERT and not problem
                )
                record.names = record.names or [APPLICATION_DATA]
        return problem

    def _decrypted(self, key_log: tls.KeyLog) -> list[tuple[Record, int, int, bytes]]:
        """Return each record that the keys decrypt, with its epoch, true content type and content.

        The list is empty unless they decrypt the beginning of each side's handshake.
        """
        from hsbench.sniffer.keys import keys_by_epoch  # its libraries are slow to load

        opened = []
        for role in ROLES:
            keys = keys_by_epoch(key_log, self.hellos, role, datagram=False)
            records, epoch = self._encrypted(role), 0
            for record in records:
                tries = (
                    (e, k.open(record.header, record.body)) for e, k in keys.items() if e >= epoch
                )
                epoch, inner = next((each for each in tries if each[1]), (epoch, None))
                if inner:
                    opened.append((record, epoch, *inner))
            if records and epoch < _HANDSHAKE_EPOCH:
                return []
        return opened

    def _name_decrypted(self, opened: list[tuple[Record, int, int, bytes]]) -> str | None:
        pending = dict.fromkeys(ROLES, b"")
        for record, epoch, content_type, content in opened:
            if content_type == tls.HANDSHAKE:
                pending[record.sender] = self._name_messages(
                    record, pending[record.sender] + content
                )
                record.is_data = record.names == [tls.KEY_UPDATE]
            elif content_type == tls.ALERT:
                record.names, record.is_data = [tls.ALERT_NAME], epoch > _HANDSHAKE_EPOCH
                self.alert = self.alert or (record.sender, content)
        ends = {
            role: next((r for r in self.records[role] if tls.FINISHED in r.names), None)
            for role in ROLES
        }
        end, client = ends["initiator"], self._encrypted("initiator")
        for record in client + self._encrypted("responder"):
            is_early = False
            if end and client and client[0].start < end.start:  # else the server just spoke first
                is_own = record.sender == "initiator"
                is_early = record.start < end.start if is_own else record.turn < end.turn
            name = tls.EARLY_DATA if record.sender == "initiator" else tls.EARLY_ANSWER
            record.names, record.is_data = [name if is_early else APPLICATION_DATA], not is_early
        lacking = [role for role in reversed(ROLES) if tls.FINISHED not in self.sizes[role]]
        return missing(lacking[0], tls.FINISHED) if lacking else None

    def _name_1_3(self) -> str | None:
        hello = next((r for r in self.records["responder"] if tls.SERVER_HELLO in r.names), None)
        early = [r for r in self._encrypted("initiator") if hello is None or r.turn <= hello.turn]
        self._infer(early, [tls.EARLY_DATA] * len(early))
        if hello is None:
            return missing("responder", tls.SERVER_HELLO)
        client, server = self._encrypted("initiator"), self._encrypted("responder")
        turn = client[0].turn if client else self._no_turn
        flight = [record for record in server if record.turn < turn]
        self.hellos["responder"].learn_sizes(
            *([len(r.body) - 1 - _MESSAGE_HEADER_BYTES for r in some] for some in (client, flight))
        )
        if client and self._message_bytes(client[0]) == 0:
            self._infer([client.pop(0)], [tls.END_OF_EARLY_DATA])
        problem, finished = self._name_flights(flight, client)
        asked = min((record.turn for record in self._encrypted("initiator")), default=self._no_turn)
        answers = self._encrypted("responder")
        if answers and self._is_alert(answers[0]) and answers[0].turn <= finished < asked:
            self._infer(answers[:1], [tls.ALERT_NAME])
            problem = f"{tls.alert_failure('responder', b'')}, to judge by its size"
        late = [r for r in answers if not self._is_alert(r) and (r.turn >= turn or not early)]
        if self._known.server_only_answers or problem:
            tickets = [record for record in late if record.turn < asked]
        else:
            tickets = self._likely_tickets(late)
        self._infer(tickets, [tls.TICKET] * len(tickets))
        for record in self._encrypted("initiator") + self._encrypted("responder"):
            record.is_data = record.turn >= turn or not (early or problem)
            self._infer([record], [APPLICATION_DATA if record.is_data else tls.EARLY_ANSWER])
        return problem

    def _likely_tickets(self, records: list[Record]) -> list[Record]:
        """Of the server's records after its Finished, return OpenSSL's pair of tickets, if any.

        Order shows nothing: a request may overtake a ticket, and a server may speak first.
        OpenSSL's are equal, and hold 16-byte blocks, a nonce of 8 and perhaps an extension of 8.
        """
        sizes = [self._message_bytes(record) for record in records]
        if max(sizes, default=0) < tls.SHORTEST_TICKET_BYTES:
            return []
        is_pair = sizes[:3].count(sizes[0]) == sizes[:2].count(sizes[0]) == 2
        fits = sizes[0] >= tls.SHORTEST_TICKET_BYTES and sizes[0] % 8 == tls.TICKET_FIELDS_BYTES % 8
        tickets = records[:2] if is_pair and fits else []
        self._doubt_tickets(tickets)
        return tickets

    def _doubt_tickets(self, counted: list[Record]) -> None:
        earlier = self.ticket_doubt.counted_bytes if self.ticket_doubt else 0
        self.ticket_doubt = TicketDoubt(earlier + sum(r.end - r.start for r in counted))

    def _name_flights(self, server: list[Record], client: list[Record]) -> tuple[str | None, int]:
        """What the two flights lack, and the turn that carries the client's last record."""
        finished = self.hellos["responder"].hash_bytes
        server_sizes, client_sizes = self._unpadded_sizes(server), self._unpadded_sizes(client)
        server_done, client_done = finished in server_sizes, finished in client_sizes
        if server_done:
            del server_sizes[self._place_of_finished(server_sizes) :]
        if client_done:
            del client_sizes[client_sizes.index(finished) :]
        elif client and self._is_alert(client[-1]) and (server_done or len(client) == 1):
            self._infer(client[-1:], [tls.ALERT_NAME])
            self.alert = ("initiator", b"")
            client_sizes.pop()
        from_server = flights.Sizes(server_sizes, server_done)
        from_client = flights.Sizes(client_sizes, client_done)
        hellos = self.hellos["initiator"], self.hellos["responder"]
        first, second = flights.name_both(from_server, from_client, *hellos)
        # A client answers only a whole flight, so if it did, odd sizes do not mean a loss.
        is_answered = bool(server) and (client_done or (bool(client_sizes) and not server_done))
        if is_answered and (
            flights.is_packed(from_server)
            or (self._is_gapless and (first.problem or second.problem))
        ):
            if first.problem:
                first = flights.packed(from_server)
                if server[1:] and not server_done:  # any may hold Finished
                    self._doubt_tickets(server[1:])
            if second.problem:
                count = None if client_done else 1  # data may follow it
                second = flights.packed(flights.Sizes(client_sizes[:count], client_done))
        elif not self._is_gapless and (first.is_doubtful or second.is_doubtful):
            self.doubt = flights.DOUBT
        self._infer(server, first.names)
        self._infer(client, second.names)
        named = client[: len(second.names)]
        return first.problem or second.problem, named[-1].turn if named else self._no_turn

    def _place_of_finished(self, server_sizes: list[int]) -> int:
        """A padded CertificateRequest may have Finished's size too, and so may later data."""
        hello = self.hellos["responder"]
        places = [place for place, size in enumerate(server_sizes) if size == hello.hash_bytes]
        if tls.PRE_SHARED_KEY in hello.extensions:
            return next((place for place in places if place), 0)
        signed = (place for place in places if flights.signature_records(server_sizes[:place]))
        return next(signed, places[-1])

    def _is_alert(self, record: Record) -> bool:
        size = self._message_bytes(record) + _MESSAGE_HEADER_BYTES
        return size in (_ALERT_BYTES, _PADDING_BYTES - 1)

    def _unpadded_sizes(self, records: list[Record]) -> list[int]:
        """Return message sizes, rounding a padded one down to a Finished or signature that fits."""
        sizes = [self._message_bytes(record) for record in records]
        if any((size + _MESSAGE_HEADER_BYTES + 1) % _PADDING_BYTES for size in sizes):
            return sizes
        finished = self.hellos["responder"].hash_bytes
        for index, size in enumerate(sizes):
            shorter = range(size, size - _PADDING_BYTES, -1)
            sizes[index] = next(
                (s for s in shorter if s == finished or flights.is_signature(s)), size
            )
        return sizes

    @staticmethod
    def _infer(records: list[Record], names: list[str]) -> None:
        for record, name in zip(records, names, strict=False):
            record.names, record.is_inferred = [name], True
