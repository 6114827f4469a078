"""Where a handshake ends and its traffic begins, when only the boards' counts can tell."""

from dataclasses import replace

from hsbench.roles import ROLES
from hsbench.runs.manifest import Result, TrafficRecord
from hsbench.sniffer import tls
from hsbench.sniffer.dtls13_sizes import ACK_NAME
from hsbench.sniffer.findings import Message, Totals


def with_early_transaction(
    messages: list[Message], data: list[Message], initiator: Result
) -> tuple[list[Message], list[Message]] | None:
    """DTLS's handshake and traffic, with all of the early transaction in the handshake. Returns
    None if the evidence does not tell.

    If the early data or its response is lost, CoAP repeats the request after Finished. That looks
    like traffic, but it is sent inside the handshake's window.
    """
    flow = sorted(messages + data, key=lambda message: message.datagram.place)
    sent = [message for message in flow if message.direction == "initiator"]
    after = [message.datagram.place for message in sent[initiator.handshake_datagrams :]]
    inside = [message for message in data if not after or message.datagram.place < after[0]]
    # A response of an ACK's size is taken for one, and then also for a repeat.
    ack_sizes = {m.content_bytes for m in messages if m.name == ACK_NAME}
    if any(m.direction == "responder" and m.content_bytes in ack_sizes for m in data) and (
        inside or any(message.retransmission for message in messages)
    ):
        return None
    # A datagram that never went on the air may be from either window. A real server may ask for
    # further requests, which are no repeats.
    if inside and (len(sent) != initiator.datagrams_sent or initiator.response_bytes):
        return None
    whole = list(messages)
    for message in inside:
        name = tls.EARLY_DATA if message.direction == "initiator" else tls.EARLY_ANSWER
        is_repeat = any(name in earlier.name.split(" + ") for earlier in whole)
        whole.append(replace(message, name=name, is_data=False, retransmission=is_repeat))
    return sorted(whole, key=lambda message: message.datagram.place), data[len(inside) :]


def has_unasked_bytes(data: list[Message], initiator: Result, traffic: TrafficRecord) -> bool:
    """Whether a real TLS server sent a ticket's worth more than the responses that the board
    counted. TLS adds as much to a response as to a request."""
    if not initiator.response_bytes or initiator.long_transactions:
        return False
    requests, responses = (Totals.of(m for m in data if m.direction == role) for role in ROLES)
    added_bytes = requests.content_bytes - traffic.request_bytes * initiator.transactions
    surplus_bytes = responses.content_bytes - added_bytes - initiator.response_bytes
    return surplus_bytes >= tls.SHORTEST_TICKET_BYTES
