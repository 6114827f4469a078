"""Find DTLS handshakes, and name their plaintext messages and version 1.2's encrypted ones."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from hsbench.roles import ROLES, Role, peer
from hsbench.sniffer import dtls13, tls
from hsbench.sniffer.datagrams import Datagram
from hsbench.sniffer.dtls_records import (
    ACK,
    UNIFIED,
    WITH_CONNECTION_ID,
    Fragment,
    Record,
    is_dtls,
    parse_records,
)
from hsbench.sniffer.endpoint import Endpoint
from hsbench.sniffer.findings import Protocol
from hsbench.sniffer.session import (
    APPLICATION_DATA,
    Labelled,
    Session,
    joined_names,
    missing,
)

_CLIENT_HELLO, _SERVER_HELLO, _HELLO_VERIFY_REQUEST = 1, 2, 3
_HELLO_SENDERS: dict[int, Role] = {
    _CLIENT_HELLO: "initiator",
    _SERVER_HELLO: "responder",
    _HELLO_VERIFY_REQUEST: "responder",
}
_PLAINTEXT_NAMES = {
    tls.CHANGE_CIPHER_SPEC: tls.CHANGE_CIPHER,
    tls.ALERT: tls.ALERT_NAME,
    ACK: dtls13.ACK_NAME,
}


@dataclass(slots=True)
class _Plaintext:
    """A plaintext handshake message, pieced together from its fragments."""

    kind: int
    size_bytes: int
    body: bytes = b""
    spans: list[tuple[int, int]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return tls.message_name(self.kind, self.body)

    @property
    def is_whole(self) -> bool:
        end = 0
        for offset, size in sorted(self.spans):
            if offset <= end:
                end = max(end, offset + size)
        return end >= self.size_bytes

    def add(self, fragment: Fragment) -> None:
        self.spans.append((fragment.offset, fragment.size_bytes))
        if fragment.offset <= len(self.body):
            self.body += fragment.body[len(self.body) - fragment.offset :]


class _Reader:
    """Collects the records of one handshake and of the data that follows it."""

    def __init__(self, client: Endpoint, server: Endpoint) -> None:
        self.client, self.server = client, server
        self.datagrams: list[tuple[Datagram, Role, list[Record]]] = []
        self.messages: dict[Role, dict[int, _Plaintext]] = {role: {} for role in ROLES}
        self.hellos = {role: tls.Hello() for role in ROLES}
        self._has_ended = dict.fromkeys(ROLES, False)

    def add(self, datagram: Datagram) -> None:
        sender: Role = "initiator" if datagram.source == self.client else "responder"
        records = parse_records(datagram, sender, self.hellos[peer(sender)].connection_id_bytes)
        self.datagrams.append((datagram, sender, records))
        for record in records:
            if fragment := record.fragment:
                self._add_fragment(sender, fragment)
            elif record.content_type == UNIFIED:
                self._has_ended[sender] |= sender == "initiator" or record.epoch == 3
            else:
                self._has_ended[sender] |= record.epoch > 0

    def _add_fragment(self, sender: Role, fragment: Fragment) -> None:
        message = self.messages[sender].setdefault(
            fragment.sequence, _Plaintext(fragment.kind, fragment.message_bytes)
        )
        message.add(fragment)
        if fragment.kind in (_CLIENT_HELLO, _SERVER_HELLO):
            from_client = fragment.kind == _CLIENT_HELLO
            hello = tls.parse_hello(message.body, from_client=from_client, datagram=True)
            if hello.random:
                self.hellos[sender] = hello

    def is_left_by(self, hello: Fragment, datagram: Datagram) -> bool:
        """Whether this hello belongs to the flow's next handshake."""
        sender = _HELLO_SENDERS[hello.kind]
        if (datagram.source == self.client) != (sender == "initiator"):
            return True
        random = hello.body[2:34] if hello.offset == 0 else b""
        known = self.hellos[sender].random
        is_new = len(random) == len(known) == 32 and random != known
        has_ended = all(self._has_ended.values())
        if sender == "responder":
            return has_ended and (is_new or hello.kind == _HELLO_VERIFY_REQUEST)
        return is_new or has_ended

    def session(self) -> Session:
        records = [record for _, _, some in self.datagrams for record in some]
        client, server = self.hellos["initiator"], self.hellos["responder"]
        is_1_3 = server.is_1_3 if server.suites else client.is_1_3
        if not server.suites:
            is_1_3 |= any(record.content_type == UNIFIED for record in records)
        self._name_classic(records)
        problem = self._first_missing_plaintext()
        if is_1_3:
            later = dtls13.name_encrypted(records, client, server)
        else:
            later = tls.first_missing_1_2(self._sizes_by_name(records), server)
        problem = problem or later
        alert = next((r for r in records if r.content_type == tls.ALERT and not r.is_data), None)
        if problem and alert:
            problem = tls.alert_failure(alert.sender, b"" if alert.epoch else alert.body)
        protocol: Protocol = "dtls1.3" if is_1_3 else "dtls1.2"
        return Session(protocol, self.client, self.server, self._labelled(records), problem)

    def _name_classic(self, records: list[Record]) -> None:
        """Name the records whose header shows a content type."""
        previous = dict.fromkeys(ROLES, "")
        finished: set[Role] = set()
        for record in records:
            sender, kind = record.sender, record.content_type
            if kind == UNIFIED:
                continue
            if fragment := record.fragment:
                record.name = self.messages[sender][fragment.sequence].name
                record.key = (sender, fragment.sequence, fragment.offset, fragment.size_bytes)
            elif record.epoch == 0:
                record.name = _PLAINTEXT_NAMES.get(kind, APPLICATION_DATA)
                record.key = (sender, kind) if kind == tls.CHANGE_CIPHER_SPEC else None
                record.is_recovery = kind == ACK
            elif kind == tls.HANDSHAKE or (
                kind == WITH_CONNECTION_ID and previous[sender] == tls.CHANGE_CIPHER
            ):
                record.name, record.key = tls.FINISHED, (sender, tls.FINISHED)
                finished.add(sender)
            else:
                record.name = tls.ALERT_NAME if kind == tls.ALERT else APPLICATION_DATA
                record.is_data = kind != tls.ALERT or len(finished) == len(ROLES)
            previous[sender] = record.name

    def _sizes_by_name(self, records: list[Record]) -> dict[Role, dict[str, int]]:
        sizes: dict[Role, dict[str, int]] = {role: {} for role in ROLES}
        for record in records:
            size = record.fragment.message_bytes if record.fragment else record.size_bytes
            sizes[record.sender][record.name] = size
        return sizes

    def _first_missing_plaintext(self) -> str | None:
        """Each side numbers its messages from 0, so a gap here does prove a loss."""
        names = {role: [m.name for m in self.messages[role].values()] for role in ROLES}
        client, server = self.messages["initiator"], self.messages["responder"]
        if 0 not in client or client[0].kind != _CLIENT_HELLO:
            return missing("initiator", f"first {tls.CLIENT_HELLO}")
        retries = {tls.HELLO_RETRY_REQUEST, tls.HELLO_VERIFY_REQUEST} & set(names["responder"])
        if retries and names["initiator"].count(tls.CLIENT_HELLO) < 2:
            return missing("initiator", f"second {tls.CLIENT_HELLO}")
        if tls.SERVER_HELLO not in names["responder"]:
            return missing("responder", tls.SERVER_HELLO if retries or server else "answer")
        for role in ROLES:
            for number, (sequence, message) in enumerate(sorted(self.messages[role].items())):
                if sequence != number:
                    return missing(role, f"message before {message.name}")
                if not message.is_whole:
                    return f"a part of {missing(role, message.name)}"
        return None

    def _labelled(self, records: list[Record]) -> list[Labelled]:
        """Name each datagram after its records; it is a repeat if it brings no new one."""
        for record in records:
            if record.key is None:
                record.key = (record.sender, record.body)
        whole = {record.key for record in records if not record.datagram.gap}
        delivered: set[object] = set()
        labels, recoveries = [], []
        for datagram, sender, some in self.datagrams:
            keys = {record.key for record in some if not record.is_recovery}
            name = joined_names(record.name or "unknown" for record in some) or "unknown"
            label = Labelled(datagram, sender, name)
            label.inferred = any(r.content_type in (UNIFIED, WITH_CONNECTION_ID) for r in some)
            label.is_data = bool(some) and all(record.is_data for record in some)
            if not keys:
                recoveries += [label] if some else []
            elif datagram.gap:
                label.repeat = keys <= whole
            else:
                label.repeat = keys <= delivered
                delivered |= keys
            labels.append(label)
        # An ACK in mid-handshake is a cost of loss if a repeat shows that there was any.
        was_lossy = any(label.repeat and not label.is_data for label in labels)
        for label in recoveries:
            label.repeat = was_lossy
        return labels


def _hello_in(datagram: Datagram) -> Fragment | None:
    if datagram.payload[0] != tls.HANDSHAKE:
        return None
    records = parse_records(datagram, "initiator", 0)
    fragment = records[0].fragment if records else None
    return fragment if fragment and fragment.kind in _HELLO_SENDERS else None


def find_sessions(datagrams: Iterable[Datagram]) -> list[Session]:
    """The DTLS handshakes among these datagrams, each with the data that follows it."""
    readers = []
    latest: dict[frozenset[Endpoint], _Reader] = {}
    for datagram in datagrams:
        if not is_dtls(datagram.payload):
            continue
        ends = (datagram.source, datagram.destination)
        reader = latest.get(frozenset(ends))
        hello = _hello_in(datagram)
        if hello and (reader is None or reader.is_left_by(hello, datagram)):
            client, server = ends if hello.kind == _CLIENT_HELLO else ends[::-1]
            reader = latest[frozenset(ends)] = _Reader(client, server)
            readers.append(reader)
        if reader:
            reader.add(datagram)
    return [reader.session() for reader in readers]
