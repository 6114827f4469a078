"""Name the messages of TLS 1.2 and 1.3 whose records travel in CoAP requests and responses.

Each side's payloads are one byte stream; a datagram is named after the records that it overlaps.
CoAP tells repeats and gaps, so completeness rests little on the sizes of encrypted records.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import accumulate

from hsbench.roles import ROLES, Role
from hsbench.sniffer import flights, tls
from hsbench.sniffer.coap import OSCORE, URI_PATH, Part, Transfer
from hsbench.sniffer.endpoint import Endpoint
from hsbench.sniffer.findings import Protocol
from hsbench.sniffer.session import APPLICATION_DATA, Labelled, Session, joined_names, missing

_RECORD_HEADER_BYTES, _MESSAGE_HEADER_BYTES = 5, 4
_PADDING_BYTES = 16
"""Mbed TLS pads a version 1.3 record's plaintext to a multiple of this."""
_ALERT_BYTES = 2


@dataclass(slots=True)
class _Record:
    sender: Role
    content_type: int
    body: bytes
    start: int
    """Its place in the sender's stream."""
    transfer: int
    """The one in which it starts."""
    names: list[str] = field(default_factory=list)
    is_inferred: bool = False
    is_data: bool = False


def _records(transfers: list[Transfer], sender: Role) -> tuple[list[_Record], bool]:
    """One side's records, and whether its stream ends where a record does."""
    bodies = [transfer.body(from_client=sender == "initiator") for transfer in transfers]
    stream, ends = b"".join(bodies), list(accumulate(map(len, bodies)))
    records, start = [], 0
    while start < len(stream):
        header = stream[start : start + _RECORD_HEADER_BYTES]
        if not tls.CHANGE_CIPHER_SPEC <= header[0] <= tls.DATA or header[1:2] != b"\x03":
            break
        end = start + _RECORD_HEADER_BYTES + int.from_bytes(header[3:])
        body = stream[start + _RECORD_HEADER_BYTES : end]
        records.append(_Record(sender, header[0], body, start, bisect_right(ends, start)))
        start = end
    return records, start == len(stream)


class _Reader:
    def __init__(self, transfers: list[Transfer]) -> None:
        self.transfers = transfers
        self.records: dict[Role, list[_Record]] = {}
        self.hellos = {role: tls.Hello() for role in ROLES}
        self.sizes: dict[Role, dict[str, int]] = {role: {} for role in ROLES}
        self.alert: _Record | None = None
        self.is_aligned = True
        for role in ROLES:
            self.records[role], is_aligned = _records(transfers, role)
            self.is_aligned &= is_aligned
            self._name_plaintext(role)

    def _name_plaintext(self, sender: Role) -> None:
        pending = b""  # a message may span records
        for record in self.records[sender]:
            if record.content_type == tls.CHANGE_CIPHER_SPEC:
                record.names = [tls.CHANGE_CIPHER]
                self.sizes[sender][tls.CHANGE_CIPHER] = len(record.body)
            elif record.content_type == tls.ALERT:
                record.names = [tls.ALERT_NAME]
                self.alert = self.alert or record
            elif record.content_type == tls.HANDSHAKE:
                if tls.CHANGE_CIPHER in self.sizes[sender] and not self.hellos[sender].is_1_3:
                    record.names = [tls.FINISHED]
                    self.sizes[sender][tls.FINISHED] = len(record.body)
                else:
                    pending = self._name_messages(record, pending + record.body)

    def _name_messages(self, record: _Record, data: bytes) -> bytes:
        """Name a record after the messages in `data`, and return the unfinished last one."""
        while len(data) >= _MESSAGE_HEADER_BYTES:
            end = _MESSAGE_HEADER_BYTES + int.from_bytes(data[1:_MESSAGE_HEADER_BYTES])
            body = data[_MESSAGE_HEADER_BYTES:end]
            name = tls.message_name(data[0], body)
            record.names.append(name)
            if name in (tls.CLIENT_HELLO, tls.SERVER_HELLO):
                hello = tls.parse_hello(body, from_client=name == tls.CLIENT_HELLO, datagram=False)
                self.hellos[record.sender] = hello
            if end > len(data):
                break
            self.sizes[record.sender][name] = len(body)
            data = data[end:]
        return data

    def _encrypted(self, sender: Role) -> list[_Record]:
        return [record for record in self.records[sender] if not record.names]

    def _message_bytes(self, record: _Record) -> int:
        return len(record.body) - self.hellos["responder"].tag_bytes - 1 - _MESSAGE_HEADER_BYTES

    def name_1_2(self) -> str | None:
        problem = tls.first_missing_1_2(self.sizes, self.hellos["responder"])
        for role in ROLES:
            for record in self.records[role]:
                record.is_data = not record.names or (
                    record.content_type == tls.ALERT and not problem
                )
                record.names = record.names or [APPLICATION_DATA]
        return problem

    def name_1_3(self) -> str | None:
        hello = next((r for r in self.records["responder"] if tls.SERVER_HELLO in r.names), None)
        for record in self._encrypted("initiator"):
            if hello is None or record.transfer <= hello.transfer:
                self._infer([record], [tls.EARLY_DATA])
        if hello is None:
            return missing("responder", tls.SERVER_HELLO)
        client, server = self._encrypted("initiator"), self._encrypted("responder")
        turn = client[0].transfer if client else len(self.transfers)
        flight = [record for record in server if record.transfer < turn]
        if client and self._message_bytes(client[0]) == 0:
            self._infer([client.pop(0)], ["EndOfEarlyData"])
        problem, finished = self._name_flights(flight, client)
        asked = min((record.transfer for record in self._encrypted("initiator")), default=None)
        for record in self._encrypted("responder"):
            if self._is_alert(record) and record.transfer <= finished:
                self._infer([record], [tls.ALERT_NAME])
                problem = f"{tls.alert_failure('responder', b'')}, to judge by its size"
            elif record.transfer >= turn and (asked is None or record.transfer < asked):
                self._infer([record], [tls.TICKET])
        for record in self._encrypted("initiator") + self._encrypted("responder"):
            record.is_data = record.transfer >= turn
            self._infer([record], [APPLICATION_DATA if record.is_data else tls.EARLY_ANSWER])
        return problem

    def _name_flights(self, server: list[_Record], client: list[_Record]) -> tuple[str | None, int]:
        """What the two flights lack, and the transfer that carries the client's last record."""
        finished = self.hellos["responder"].hash_bytes
        server_sizes, client_sizes = self._unpadded_sizes(server), self._unpadded_sizes(client)
        server_done, client_done = finished in server_sizes, finished in client_sizes
        if server_done:  # the last, since a padded CertificateRequest may have that size too
            del server_sizes[len(server_sizes) - 1 - server_sizes[::-1].index(finished) :]
        if client_done:
            del client_sizes[client_sizes.index(finished) :]
        elif client and self._is_alert(client[-1]):
            self._infer(client[-1:], [tls.ALERT_NAME])
            self.alert = client[-1]
            client_sizes.pop()
        first = flights.server_flight(
            server_sizes,
            is_finished=server_done,
            uses_psk=tls.PRE_SHARED_KEY in self.hellos["responder"].extensions,
            client_authenticates=bool(client_sizes),
        )
        is_requested = tls.CERTIFICATE_REQUEST in first.names
        second = flights.client_flight(
            client_sizes, is_finished=client_done, is_requested=is_requested
        )
        self._infer(server, first.names)
        self._infer(client, second.names)
        last = client[len(second.names) - 1].transfer if second.names else len(self.transfers)
        return first.problem or second.problem, last

    def _is_alert(self, record: _Record) -> bool:
        size = self._message_bytes(record) + _MESSAGE_HEADER_BYTES
        return size in (_ALERT_BYTES, _PADDING_BYTES - 1)

    def _unpadded_sizes(self, records: list[_Record]) -> list[int]:
        """Where the sender pads, a size stands for the Finished or signature that pads to it."""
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
    def _infer(records: list[_Record], names: list[str]) -> None:
        for record, name in zip(records, names, strict=False):
            record.names, record.is_inferred = [name], True

    def _labels(self, transfer: Transfer, offsets: dict[Role, int]) -> list[Labelled]:
        carried: dict[tuple[bool, int], list[_Record]] = {}
        for role in ROLES:
            records = self.records[role]
            for part in transfer.carriers(from_client=role == "initiator"):
                start = offsets[role]
                offsets[role] += len(part.coap.payload)
                first = max(bisect_right(records, start, key=lambda r: r.start) - 1, 0)
                end = bisect_left(records, offsets[role], key=lambda r: r.start)
                carried[part.from_client, part.coap.message_id] = records[first:end]
        everything = [record for records in carried.values() for record in records]
        is_data = bool(everything) and all(record.is_data for record in everything)
        return [
            self._label(part, carried.get((part.from_client, part.coap.message_id), []), is_data)
            for part in transfer.parts
        ]

    @staticmethod
    def _label(part: Part, records: list[_Record], transfer_is_data: bool) -> Labelled:
        if not records or not part.coap.payload:
            return part.labelled(part.plain_name, is_data=transfer_is_data)
        name = joined_names(name for record in records for name in record.names)
        label = part.labelled(name, is_data=all(record.is_data for record in records))
        label.inferred = any(record.is_inferred for record in records)
        return label

    def session(self) -> Session:
        client, server = self.hellos["initiator"], self.hellos["responder"]
        is_1_3 = server.is_1_3 if server.suites else client.is_1_3
        problem = self.name_1_3() if is_1_3 else self.name_1_2()
        if problem and self.alert:
            body = self.alert.body if self.alert.content_type == tls.ALERT else b""
            problem = tls.alert_failure(self.alert.sender, body)
        labels: list[Labelled] = []
        offsets = dict.fromkeys(ROLES, 0)
        has_data = False
        for transfer in self.transfers:
            some = self._labels(transfer, offsets)
            if has_data:
                for label in some:
                    label.is_data = True
            elif not all(label.is_data for label in some):
                problem = problem or _transfer_problem(transfer)
            has_data |= any(label.is_data for label in some)
            labels += some
        if not self.is_aligned and not has_data:
            problem = problem or "a part of a TLS record is missing"
        protocol: Protocol = "tls1.3" if is_1_3 else "tls1.2"
        first = self.transfers[0]
        return Session(protocol, first.client, first.server, labels, problem)


def _transfer_problem(transfer: Transfer) -> str | None:
    if transfer.response is None:
        return transfer.gap() or missing("responder", "CoAP response")
    if transfer.response.is_error:
        return f"the responder answered with CoAP {transfer.response.code_text}"
    return transfer.gap()


def _carries_tls(transfer: Transfer, first: Transfer) -> bool:
    """Whether a transfer goes to the resource that took the ClientHello."""
    if transfer.request is None or first.request is None:
        return True
    return transfer.request.code == first.request.code and all(
        transfer.request.options.get(option) == first.request.options.get(option)
        for option in (URI_PATH, OSCORE)
    )


def _first_message(body: bytes) -> str:
    """The name of the plaintext handshake message that these bytes begin with, if any."""
    is_handshake = body[:2] == b"\x16\x03" and body[9:10] == b"\x03"
    return tls.message_name(body[5], body[9:]) if is_handshake else ""


def _opens(transfer: Transfer, earlier: list[Transfer] | None) -> bool:
    if transfer.request is None:
        answer = _first_message(transfer.body(from_client=False))
        return answer in (tls.SERVER_HELLO, tls.HELLO_RETRY_REQUEST)
    if _first_message(transfer.body(from_client=True)) != tls.CLIENT_HELLO:
        return False
    last_answer = earlier[-1].body(from_client=False) if earlier else b""
    return _first_message(last_answer) != tls.HELLO_RETRY_REQUEST


def find_sessions(transfers: Iterable[Transfer]) -> tuple[list[Session], list[Transfer]]:
    """The TLS handshakes with the data that follows, and the transfers that belong to none."""
    groups, others = [], []
    latest: dict[tuple[Endpoint, Endpoint], list[Transfer]] = {}
    for transfer in transfers:
        group = latest.get((transfer.client, transfer.server))
        if _opens(transfer, group):
            group = latest[transfer.client, transfer.server] = [transfer]
            groups.append(group)
        elif group and _carries_tls(transfer, group[0]):
            group.append(transfer)
        else:
            others.append(transfer)
    return [_Reader(group).session() for group in groups], others
