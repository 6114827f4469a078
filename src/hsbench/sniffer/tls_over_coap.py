"""Find TLS whose records travel in CoAP requests and responses."""

from collections.abc import Iterable

from hsbench.roles import ROLES, Role
from hsbench.sniffer import renegotiation, tls
from hsbench.sniffer.coap import OSCORE, URI_PATH, Transfer
from hsbench.sniffer.findings import Handshake, Message, missing
from hsbench.sniffer.frame import Endpoint
from hsbench.sniffer.known import Known
from hsbench.sniffer.repeats import Span
from hsbench.sniffer.tls_streams import Chunk, Record, Streams, first_message


def _named_parts(streams: Streams, transfer: Transfer, offsets: dict[Role, int]) -> list[Message]:
    spans: dict[tuple[bool, int], Span] = {}
    records: list[Record] = []
    for role in ROLES:
        for part in transfer.body_parts(from_client=role == "initiator"):
            start = offsets[role]
            offsets[role] += len(part.coap.payload)
            records += streams.between(role, start, offsets[role])
            spans[part.from_client, part.coap.message_id] = (start, offsets[role])
    is_data = bool(records) and all(record.is_data for record in records)
    number = min((record.renegotiation for record in records if not record.is_data), default=0)
    messages = []
    for part in transfer.parts:
        message = part.message(part.plain_name, is_data=is_data)
        message.renegotiation = number
        span = spans.get((part.from_client, part.coap.message_id))
        messages += streams.named(message, span) if span and part.coap.payload else [message]
    return messages


def _handshake(transfers: list[Transfer], known: Known) -> Handshake:
    chunks = {
        role: [Chunk(turn, t.body(role == "initiator")) for turn, t in enumerate(transfers)]
        for role in ROLES
    }
    streams = Streams(chunks, known, is_gapless=False)
    problem, has_data = streams.problem, False
    messages: list[Message] = []
    offsets = dict.fromkeys(ROLES, 0)
    for transfer in transfers:
        some = _named_parts(streams, transfer, offsets)
        if has_data:
            for message in some:
                message.is_data |= not (message.renegotiation or tls.TICKET in message.name)
        elif not all(message.is_data for message in some):
            problem = problem or _transfer_problem(transfer)
        has_data |= any(message.is_data and not message.guest_bytes for message in some)
        messages += some
    if not streams.is_aligned and not has_data:
        problem = problem or "a part of a TLS record is missing"
    ends = str(transfers[0].client), str(transfers[0].server)
    return Handshake(
        streams.protocol, *ends, messages, problem, streams.doubt, streams.ticket_doubt
    )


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
        transfer.options.get(option) == first.options.get(option) for option in (URI_PATH, OSCORE)
    )


def _opens(transfer: Transfer, earlier: list[Transfer] | None) -> bool:
    if transfer.request is None:
        answer = first_message(transfer.body(from_client=False))
        return answer in (tls.SERVER_HELLO, tls.HELLO_RETRY_REQUEST)
    if first_message(transfer.body(from_client=True)) != tls.CLIENT_HELLO:
        return False
    last_answer = earlier[-1].body(from_client=False) if earlier else b""
    return first_message(last_answer) != tls.HELLO_RETRY_REQUEST


def find_handshakes(
    transfers: Iterable[Transfer], known: Known
) -> tuple[list[Handshake], list[Transfer]]:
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
    sessions = (_handshake(group, known) for group in groups)
    return [each for session in sessions for each in renegotiation.split(session)], others
