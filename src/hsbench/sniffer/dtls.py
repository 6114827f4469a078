"""Find DTLS handshakes, and name their plaintext messages and version 1.2's encrypted ones.

tshark 4.0 and 4.4 were tried for this. They read Connection IDs, but begin a new stream when a
client moves, and 4.0 finds none of version 1.3's encrypted records.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from hsbench.roles import ROLES, Role, peer
from hsbench.sniffer import dtls13, dtls_keyed, dtls_updates, flights, renegotiation, tls
from hsbench.sniffer.datagrams import Datagram
from hsbench.sniffer.dtls13_sizes import ACK_NAME
from hsbench.sniffer.dtls_records import (
    ACK,
    UNIFIED,
    WITH_CONNECTION_ID,
    Fragment,
    Record,
    first_fragment,
    from_connection_id,
    is_dtls,
    parse_records,
)
from hsbench.sniffer.findings import (
    APPLICATION_DATA,
    Handshake,
    Message,
    Protocol,
    TicketDoubt,
    joined_names,
    missing,
)
from hsbench.sniffer.frame import Endpoint
from hsbench.sniffer.known import Known
from hsbench.sniffer.repeats import Span, mark_repeats, pieces
from hsbench.sniffer.tls_shares import divide

_CLIENT_HELLO, _SERVER_HELLO, _HELLO_VERIFY_REQUEST = 1, 2, 3
_LONGEST_HELLO_BYTES = 16384
"""Only the hellos are read, so no more of a message is kept."""
_HELLO_SENDERS: dict[int, Role] = {
    _CLIENT_HELLO: "initiator",
    _SERVER_HELLO: "responder",
    _HELLO_VERIFY_REQUEST: "responder",
}
_PLAINTEXT_NAMES = {
    tls.CHANGE_CIPHER_SPEC: tls.CHANGE_CIPHER,
    tls.ALERT: tls.ALERT_NAME,
    ACK: ACK_NAME,
}
_HIDDEN_RENEGOTIATION = "with a renegotiation that Connection IDs hide, and that counts as data"


@dataclass(slots=True)
class _Plaintext:
    """A plaintext handshake message, pieced together from its fragments."""

    kind: int
    size_bytes: int
    body: bytes = b""
    """Up to the first gap."""
    parts: dict[Span, bytes] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return tls.message_name(self.kind, self.body)

    @property
    def is_whole(self) -> bool:
        end = 0
        for start, stop in sorted(self.parts):
            if start <= end:
                end = max(end, stop)
        return end >= self.size_bytes

    def add(self, fragment: Fragment) -> None:
        self.parts[fragment.span] = max(self.parts.get(fragment.span, b""), fragment.body, key=len)
        if fragment.offset <= len(self.body) < _LONGEST_HELLO_BYTES:
            for (start, _), part in sorted(self.parts.items()):
                if start <= len(self.body):
                    self.body += part[len(self.body) - start :]


class _Reader:
    """Collects the records of one handshake and of the data that follows it."""

    def __init__(self, client: Endpoint, server: Endpoint, known: Known) -> None:
        self.client, self.server, self._known = client, server, known
        self.client_addresses = {client}
        """With a Connection ID, the client may move."""
        self.datagrams: list[tuple[Datagram, Role, list[Record]]] = []
        self.headless: list[Datagram] = []
        self.messages: dict[Role, dict[int, _Plaintext]] = {role: {} for role in ROLES}
        self.hellos = {role: tls.Hello() for role in ROLES}
        self._renegotiating: list[Record] = []
        self._repeats_doubt: str | None = None
        self._has_ended = dict.fromkeys(ROLES, False)

    def add(self, datagram: Datagram) -> None:
        sender: Role = "initiator" if datagram.source in self.client_addresses else "responder"
        records = parse_records(datagram, sender, len(self.hellos[peer(sender)].connection_id))
        self.datagrams.append((datagram, sender, records))
        for record in records:
            if fragment := record.fragment:
                self._add_fragment(sender, fragment)
            elif record.content_type == UNIFIED:
                # Early data, in epoch 1, may be answered while the ClientHello is still repeated.
                self._has_ended[sender] |= record.epoch >= (2 if sender == "initiator" else 3)
            else:
                self._has_ended[sender] |= record.epoch > 0

    def _adopt_headless(self) -> None:
        """Treat a datagram that lacks its first fragment like a handshake record of the same size.

        It may be the first copy of one of a certificate's equal fragments, so it keeps its place.
        """
        same_size = {
            (datagram.link, datagram.packet_bytes): some[0]
            for datagram, _, some in self.datagrams
            if len(some) == 1 and (some[0].content_type, some[0].epoch) == (UNIFIED, 2)
        }
        for datagram in self.headless:
            if twin := same_size.get((datagram.link, datagram.packet_bytes)):
                record = replace(twin, datagram=datagram, body=b"")
                self.datagrams.append((datagram, twin.sender, [record]))
        self.datagrams.sort(key=lambda each: each[0].place)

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

    def starts_next_handshake(self, hello: Fragment, datagram: Datagram) -> bool:
        """Whether this hello belongs to the flow's next handshake."""
        sender = _HELLO_SENDERS[hello.kind]
        if (datagram.source in self.client_addresses) != (sender == "initiator"):
            return True
        random = hello.body[2:34] if hello.offset == 0 else b""
        known = self.hellos[sender].random
        is_new = len(random) == len(known) == 32 and random != known
        has_ended = all(self._has_ended.values())
        if sender == "responder":
            return has_ended and (is_new or hello.kind == _HELLO_VERIFY_REQUEST)
        return is_new or has_ended

    @property
    def may_move(self) -> bool:
        return any(hello.connection_id for hello in self.hellos.values())

    def owns(self, datagram: Datagram, from_id: bytes) -> bool:
        """Whether the datagram's Connection ID is the one that its receiver asked for."""
        receiver = ROLES[datagram.source in self.client_addresses]
        return from_id.startswith(self.hellos[receiver].connection_id)

    def _decrypt(self, records: list[Record], key_log: tls.KeyLog) -> list[Record] | None:
        opened = dtls_keyed.decrypted(records, self.hellos, key_log)
        if opened is None:
            return None
        held = {datagram: some for datagram, _, some in self.datagrams}
        for some in held.values():
            some.clear()
        for record in opened:
            held[record.datagram].append(record)
            if record.fragment and record.epoch:
                self._add_fragment(record.sender, record.fragment)
        return opened

    def handshakes(self) -> list[Handshake]:
        """The handshake, and then each key update or renegotiation of its session."""
        tag_bytes = self.hellos["responder"].tag_bytes
        self.datagrams, *updates = dtls_updates.split(self.datagrams, tag_bytes)
        first = self._handshake()
        return [*renegotiation.split(first, self._repeats_doubt), *self._updates(updates)]

    def updates_alone(self) -> list[Handshake]:
        """The key updates of a session whose capture begins with one."""
        records = self.datagrams[0][2]
        if not (records and (tag_bytes := dtls_updates.tag_bytes_if_update(records[0]))):
            return []
        return self._updates(dtls_updates.split(self.datagrams, tag_bytes, has_handshake=False)[1:])

    def _updates(self, updates: list[dtls_updates.Datagrams]) -> list[Handshake]:
        found = []
        for self.datagrams in updates:
            messages = self._named_datagrams(is_decrypted=False)
            found.append(Handshake("dtls1.3", str(self.client), str(self.server), messages, None))
        return found

    def _handshake(self) -> Handshake:
        key_log = self._known.key_log
        if self.headless:
            self._adopt_headless()
        records = [record for _, _, some in self.datagrams for record in some]
        client, server = self.hellos["initiator"], self.hellos["responder"]
        is_1_3 = server.is_1_3 if server.suites else client.is_1_3
        if not server.suites:
            is_1_3 |= any(record.content_type == UNIFIED for record in records)
        opened = self._decrypt(records, key_log) if is_1_3 and key_log else None
        records, doubt = opened or records, None
        self._name_by_content_type(records)
        problem, unsure = self._first_missing_plaintext(), None
        if opened:
            later = dtls_keyed.name_decrypted(records)
        elif is_1_3:
            later, doubt, unsure = dtls13.name_encrypted(records, client, server, self._known)
            doubt = doubt if key_log is None else tls.NO_KEYS
        else:
            later = tls.first_missing_1_2(self._sizes_by_name(records), server)
            self._repeats_doubt = renegotiation.key_repeats(self._renegotiating)
            if any(r.content_type == WITH_CONNECTION_ID and r.epoch > 1 for r in records):
                doubt = _HIDDEN_RENEGOTIATION
                for record in (r for r in records if r.renegotiation):  # one side may have no ID
                    record.name, record.is_data, record.renegotiation = APPLICATION_DATA, True, 0
        problem = problem or later
        alert = next((r for r in records if r.content_type == tls.ALERT and not r.is_data), None)
        if problem and alert:
            problem = tls.alert_failure(
                alert.sender, b"" if alert.epoch and not opened else alert.body
            )
        protocol: Protocol = "dtls1.3" if is_1_3 else server.old_protocol or "dtls1.2"
        messages = self._named_datagrams(is_decrypted=bool(opened))
        found = Handshake(protocol, str(self.client), str(self.server), messages, problem, doubt)
        if unsure is not None and not problem:
            counted = {m.datagram for m in messages if not (m.is_data or m.retransmission)}
            sizes = (record.wire_bytes for record in unsure if record.datagram in counted)
            found.ticket_doubt = TicketDoubt(sum(sizes))
        return found

    def _name_by_content_type(self, records: list[Record]) -> None:
        """Name the records whose header shows a content type."""
        previous = dict.fromkeys(ROLES, "")
        finished: dict[tuple[Role, int], int] = {}  # the size of each epoch's Finished
        for record in records:
            sender, kind = record.sender, record.content_type
            if kind == UNIFIED:
                continue
            if fragment := record.fragment:
                record.name = self.messages[sender][fragment.sequence].name
            elif record.epoch == 0:
                record.name = _PLAINTEXT_NAMES.get(kind, APPLICATION_DATA)
                record.key = (sender, kind) if kind == tls.CHANGE_CIPHER_SPEC else None
                record.is_recovery = kind == ACK
            elif kind == tls.CHANGE_CIPHER_SPEC:
                record.name, record.key = tls.CHANGE_CIPHER, (sender, kind, record.epoch)
                record.renegotiation = record.epoch
            elif kind == tls.HANDSHAKE and self._renegotiates(record, previous[sender], finished):
                record.name, record.renegotiation = flights.PACKED, record.epoch
                self._renegotiating.append(record)
            elif kind == tls.HANDSHAKE or (
                kind == WITH_CONNECTION_ID and previous[sender] == tls.CHANGE_CIPHER
            ):
                record.name, record.key = tls.FINISHED, (sender, tls.FINISHED, record.epoch)
                record.renegotiation = record.epoch - 1
                finished.setdefault((sender, record.epoch), record.size_bytes)
            else:
                record.name = tls.ALERT_NAME if kind == tls.ALERT else APPLICATION_DATA
                record.is_data = kind != tls.ALERT or len(finished) >= len(ROLES)
            previous[sender] = record.name

    def _renegotiates(
        self, record: Record, previous: str, finished: dict[tuple[Role, int], int]
    ) -> bool:
        """Whether an encrypted handshake record is not its epoch's Finished, nor a copy of that."""
        if previous == tls.CHANGE_CIPHER or any((r, record.epoch) not in finished for r in ROLES):
            return False
        has_begun = any(last.epoch == record.epoch for last in self._renegotiating[-1:])
        return has_begun or record.size_bytes != finished[record.sender, record.epoch]

    def _sizes_by_name(self, records: list[Record]) -> dict[Role, dict[str, int]]:
        sizes: dict[Role, dict[str, int]] = {role: {} for role in ROLES}
        for record in records:
            size = record.fragment.message_bytes if record.fragment else record.size_bytes
            sizes[record.sender][record.name] = size
        return sizes

    def _first_missing_plaintext(self) -> str | None:
        """Say which plaintext message is missing. Each side numbers them from 0, so a gap shows."""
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

    def _shares(self) -> Iterator[tuple[Message, Sequence[Record]]]:
        """A message for each datagram, with its records. A shared datagram is divided."""
        for datagram, sender, some in self.datagrams:
            message = Message(datagram, sender, "unknown", is_data=bool(some))
            if len(some) < 2 or self._known.counts_datagrams:
                yield message, some
            else:
                yield from divide(message, some, lambda record: record.wire_bytes)

    def _named_datagrams(self, *, is_decrypted: bool) -> list[Message]:
        """Name each datagram after its records; it is a repeat if it brings no new byte range."""
        cut = {
            (role, sequence): pieces(message.parts)
            for role in ROLES
            for sequence, message in self.messages[role].items()
            if len(message.parts) > 1
        }
        messages, recoveries, contents = [], [], []
        shares = list(self._shares())
        for named, some in shares:
            keys: set[object] = set()
            sender = named.direction
            for record in some:
                if part := record.fragment:
                    message = (sender, part.sequence)
                    numbers = cut[message][part.span] if message in cut else (0,)
                    keys.update([(message, number) for number in numbers])
                elif not record.is_recovery:
                    keys.add(record.key or (sender, record.body))
                named.name_inferred |= record.content_type in (UNIFIED, WITH_CONNECTION_ID)
                named.is_data &= record.is_data
            if some:
                named.renegotiation = some[-1].renegotiation or some[0].renegotiation
                named.name = joined_names([record.name or "unknown" for record in some])
                if keys:
                    contents.append((named, keys))
                else:
                    recoveries.append(named)
            messages.append(named)
        if mark_repeats(contents):
            _cut_overlaps(shares)
        # An ACK in mid-handshake is a cost of loss if a repeat shows that there was any.
        was_lossy = any(named.retransmission and not named.is_data for named in messages)
        for named in recoveries:
            named.retransmission = was_lossy or (is_decrypted and bool(named.datagram.gap))
        return messages


def _cut_overlaps(shares: Iterable[tuple[Message, Sequence[Record]]]) -> None:
    """Find the old bytes in each datagram that also brings new ones, as when a flight is split
    anew. A record that brings nothing new is old with its headers."""
    held: dict[object, set[int]] = defaultdict(set)
    for message, records in shares:
        if message.retransmission or message.is_data or message.datagram.gap:
            continue
        new = {r.key for r in records if r.key not in held}  # parts of a message may share a key
        for record in records:
            if part := record.fragment:
                key: object = (record.sender, part.sequence)
                places = range(part.offset, part.offset + len(part.body))
            elif record.key and (record.content_type, record.epoch) != (UNIFIED, 3):
                key, places = record.key, range(0)
            else:  # after the handshake, equal keys are no proof: two tickets have one
                continue
            if key in held and key not in new and held[key].issuperset(places):
                message.repeated_bytes += record.wire_bytes
            else:
                message.repeated_bytes += len(held[key].intersection(places))
                held[key].update(places)


class _ConnectionIds:
    """Finds the session of a datagram whose sender has a new address or port."""

    def __init__(self) -> None:
        self._known: dict[tuple[Endpoint, bytes], tuple[_Reader, Role]] = {}
        self._lengths: set[int] = set()

    def learn(self, reader: _Reader) -> None:
        for role, address in zip(ROLES, (reader.client, reader.server), strict=True):
            if identifier := reader.hellos[role].connection_id:
                self._known[address, identifier] = reader, role
                self._lengths.add(len(identifier))

    def follow(self, datagram: Datagram, from_id: bytes) -> _Reader | None:
        for length in sorted(self._lengths, reverse=True):
            if found := self._known.get((datagram.destination, from_id[:length])):
                reader, receiver = found
                if receiver == "responder":
                    reader.client_addresses.add(datagram.source)
                return reader
        return None


def find_handshakes(datagrams: Iterable[Datagram], known: Known) -> list[Handshake]:
    """The DTLS handshakes among these datagrams, each with the data that follows it."""
    handshakes = []
    unfinished: dict[_Reader, tuple[str, str]] = {}
    latest: dict[frozenset[Endpoint], _Reader] = {}
    by_link: dict[tuple[str, str], _Reader] = {}
    midway: dict[frozenset[Endpoint], _Reader] = {}
    connection_ids = _ConnectionIds()
    for datagram in datagrams:
        if datagram.is_headless and datagram.link in by_link:
            by_link[datagram.link].headless.append(datagram)
        if datagram.tcp_sequence is not None or not is_dtls(datagram.payload):
            continue
        ends = (datagram.source, datagram.destination)
        reader = latest.get(frozenset(ends))
        from_id = from_connection_id(datagram.payload)
        if from_id and not (reader and reader.owns(datagram, from_id)):
            moved = connection_ids.follow(datagram, from_id)
            if moved and moved in unfinished:
                reader = latest[frozenset(ends)] = moved
        hello = first_fragment(datagram.payload)
        if (
            hello
            and hello.kind in _HELLO_SENDERS
            and (reader is None or reader.starts_next_handshake(hello, datagram))
        ):
            client, server = ends if hello.kind == _CLIENT_HELLO else ends[::-1]
            former, reader = reader, _Reader(client, server, known)
            link = unfinished[reader] = datagram.link
            latest[frozenset(ends)] = by_link[link] = by_link[link[::-1]] = reader
            if former and by_link[unfinished[former]] is not former and not former.may_move:
                del unfinished[former]  # it can get no more datagrams
                handshakes += former.handshakes()
        if reader:
            reader.add(datagram)
            if hello:
                connection_ids.learn(reader)
        else:
            midway.setdefault(frozenset(ends), _Reader(*ends, known)).add(datagram)
    handshakes += [each for reader in midway.values() for each in reader.updates_alone()]
    return handshakes + [each for reader in unfinished for each in reader.handshakes()]
