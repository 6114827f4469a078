"""Name DTLS 1.3's encrypted records, and tell their repeats, without the keys.

A repeat is encrypted afresh and its sequence number is hidden, so only its size gives it away.
"""

from collections.abc import Iterator, Sequence

from hsbench.roles import ROLES, Role, peer
from hsbench.sniffer import flights, tls
from hsbench.sniffer.dtls13_flight import FRAGMENTS_DOUBT, MOST_FRAGMENTS, Flight
from hsbench.sniffer.dtls13_late import LateRecords
from hsbench.sniffer.dtls13_sizes import ACK_NAME, EARLY, HANDSHAKE, Sealed
from hsbench.sniffer.dtls_records import Record
from hsbench.sniffer.findings import missing
from hsbench.sniffer.known import Known

_MOST_FINISHED_SIZES = 3
"""How many records to try as Finished: other messages' last fragments may have its size."""


class _Namer:
    def __init__(self, sealed: Sealed, client: tls.Hello, server: tls.Hello) -> None:
        self.client_hello, self.server_hello = client, server
        self.doubt: str | None = None
        self.flights = {role: Flight(server.hash_bytes) for role in ROLES}
        self.alert_from: Role | None = None
        self.acks_have_any_size = False
        self._sealed, own = sealed, sealed.of_handshake
        self._any_size = client.offers_unknown_signatures
        self._clean = {record for role in ROLES for record in self._clean_flight(role, own[role])}
        self._signatures = {r: n for role in ROLES for r, n in self._long_signatures(own[role])}

    def _clean_flight(self, role: Role, records: list[Record]) -> list[Record]:
        """Return the records before Finished if they are exactly a flight with a long signature.

        None of them is then a repeat or an ACK, even if it has the size of another message.
        """
        sizes = [self._sealed.message_bytes(record) for record in records]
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
        sizes, start = [self._sealed.message_bytes(record) for record in records], 0
        for end, size in enumerate(sizes):
            if size != self.server_hello.hash_bytes:
                continue
            count = flights.signature_records(sizes[start:end], any_size=self._any_size)
            if count > 1:
                yield from zip(records[end - count : end], range(count), strict=True)
            start = end + 1

    def _run_from(self, record: Record) -> list[Record]:
        """Return this record and the next ones from the same sender."""
        run = [record]
        while len(run) < MOST_FRAGMENTS and run[-1] in self._sealed.next_from_sender:
            run.append(self._sealed.next_from_sender[run[-1]])
        return run

    def sort_handshake_epochs(self) -> None:
        """Put each record of epoch 2 into its flight, unless it is an ACK or an alert."""
        sent = dict.fromkeys(ROLES, 2)  # an upper bound, with the hellos
        for record in self._sealed.records:
            sender, following = record.sender, self._sealed.next_from_sender.get(record)
            sent[sender] += 1
            if record.epoch == EARLY and sender == "initiator":
                record.name, record.key = tls.EARLY_DATA, (tls.EARLY_DATA, record.size_bytes)
            if record.epoch != HANDSHAKE:
                continue
            flight, size = self.flights[sender], self._sealed.message_bytes(record)
            if record in self._clean:
                flight.append(record, size)
                continue
            if (
                flight.finished
                and record not in flight.refragmented
                and size != self.server_hello.hash_bytes
            ):
                run = self._run_from(record)
                flight.take_refragmented(run, [self._sealed.message_bytes(each) for each in run])
            if record in flight.refragmented:
                continue
            precedes_signature = following is not None and (
                following.epoch == HANDSHAKE
                and (
                    flights.is_signature(self._sealed.message_bytes(following))
                    or self._signatures.get(following) == 0
                )
            )
            signs = record in self._signatures
            is_mid_flight = ((precedes_signature or signs) and not flight.is_signed) or (
                sender == "responder" and not flight.finished
            )
            listed = self._sealed.ack_entries(record)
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
            self.acks_have_any_size = not is_packed
            return None if client.originals else missing("initiator", tls.FINISHED)
        first, second = flights.name_both(
            from_server, from_client, self.client_hello, self.server_hello
        )
        self.doubt = flights.DOUBT if first.is_doubtful or second.is_doubtful else self.doubt
        server.apply(first.names)
        client.apply(second.names)
        return first.problem or second.problem


def name_encrypted(
    records: Sequence[Record], client: tls.Hello, server: tls.Hello, known: Known
) -> tuple[str | None, str | None, list[Record] | None]:
    """Name the encrypted records. Returns what is lacking, any doubt, and `unsure_records`."""
    sealed = Sealed(records, server)
    namer = _Namer(sealed, client, server)
    namer.sort_handshake_epochs()
    problem = namer.name_flights()
    late = LateRecords(
        sealed,
        namer.flights,
        known,
        may_resume=tls.PSK_MODES in client.extensions,
        acks_have_any_size=namer.acks_have_any_size,
    )
    late.name()
    if not problem and not late.is_acknowledged:
        problem = missing("responder", "closing ACK")
    if problem and (alert_from := late.alert_from or namer.alert_from):
        return f"{tls.alert_failure(alert_from, b'')}, to judge by its size", None, None
    return problem, namer.doubt, None if known.server_only_answers else late.unsure_records()
