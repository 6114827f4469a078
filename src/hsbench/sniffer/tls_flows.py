"""Find TLS over TCP, and TLS whose records are sent as they are in UDP datagrams.

tshark 4.0 and 4.4 can order TCP's segments (`tcp.reassemble_out_of_order`), but are stopped before
6LoWPAN, and so never see the TCP inside it. The code that this needs serves for plain IP too.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise

from hsbench.roles import ROLES, Role
from hsbench.sniffer import renegotiation, tcp, tls
from hsbench.sniffer.datagrams import Datagram, split_flows
from hsbench.sniffer.findings import Handshake, Message
from hsbench.sniffer.known import Known
from hsbench.sniffer.repeats import Span, mark_repeats, pieces
from hsbench.sniffer.tls_streams import Chunk, Streams, first_message

_SEQUENCE_SPACE = 2**32
_LONGEST_RECORD_BYTES = 5 + 2**14
_HELLO_RANDOM = slice(11, 43)


def _beginnings(datagrams: Sequence[Datagram]) -> Callable[[Datagram], bytes]:
    """Return a function that gives a payload, with the next segments' if it may be a cut hello."""
    by_size = sorted(datagrams, key=lambda datagram: len(datagram.payload))  # the longest copy wins
    payloads = {(d.source, d.destination, d.tcp_sequence): d.payload for d in by_size}

    def beginning(datagram: Datagram) -> bytes:
        data, start = datagram.payload, datagram.tcp_sequence
        if start is not None and data and data[0] == tls.HANDSHAKE:
            for offset in range(_HELLO_RANDOM.stop):  # segments may overlap
                if offset <= len(data) < _HELLO_RANDOM.stop:
                    key = (
                        datagram.source,
                        datagram.destination,
                        (start + offset) % _SEQUENCE_SPACE,
                    )
                    data += payloads.get(key, b"")[len(data) - offset :]
        return data

    return beginning


def _handshake(datagrams: list[Datagram], known: Known) -> Handshake:
    client, server = datagrams[0].source, datagrams[0].destination
    messages = [Message(each, ROLES[each.source != client], "unknown") for each in datagrams]
    # A turn is what the client sends in a row, and all that the server sends next.
    is_new_turn = (a.source != client and b.source == client for a, b in pairwise(datagrams))
    turns = dict(zip(datagrams, accumulate(is_new_turn, initial=0), strict=True))
    spans: dict[Datagram, Span] = {}
    chunks: dict[Role, list[Chunk]] = {}
    for role in ROLES:
        own = [message for message in messages if message.direction == role]
        spans |= (own_spans := _spans([message.datagram for message in own]))
        cut = pieces(own_spans.values())
        mark_repeats([(message, set(cut[spans[message.datagram]])) for message in own])
        chunks[role] = _chunks(own_spans, turns)
        _cut_overlaps(own, spans)
    is_tcp = datagrams[0].tcp_sequence is not None
    streams = Streams(chunks, known, is_gapless=is_tcp)
    problem, named = streams.problem, []
    for place, message in enumerate(messages):
        start, _ = span = spans[message.datagram]
        if 0 <= start < streams.sizes_bytes[message.direction]:
            named += streams.named(message, span)
        elif problem and start > 0:
            problem = f"the {message.direction}'s bytes before its segment in frame "
            problem += f"{message.datagram.parts[0].frame.number} are missing"
            named += messages[place:]
            break
        else:
            message.is_data = True
            named.append(message)
    return Handshake(
        streams.protocol,
        str(client),
        str(server),
        named,
        problem,
        streams.doubt,
        streams.ticket_doubt,
    )


def _cut_overlaps(messages: list[Message], spans: dict[Datagram, Span]) -> None:
    """Shorten the span of each of one side's segments that brings both old and new bytes."""
    counted = [m for m in messages if not (m.retransmission or m.datagram.gap)]
    for first, second in pairwise(sorted(counted, key=lambda message: spans[message.datagram])):
        start, end = spans[second.datagram]
        second.repeated_bytes = max(spans[first.datagram][1] - start, 0)
        spans[second.datagram] = (start + second.repeated_bytes, end)


def _chunks(spans: dict[Datagram, Span], turns: dict[Datagram, int]) -> list[Chunk]:
    """One side's stream, up to the first gap."""
    chunks, done, turn = [], 0, 0
    for datagram, (start, _) in sorted(spans.items(), key=lambda item: item[1][0]):
        if start <= done < start + len(datagram.payload):
            turn = max(turn, turns[datagram])
            chunks.append(Chunk(turn, datagram.payload[done - start :]))
            done = start + len(datagram.payload)
    return chunks


def _spans(datagrams: list[Datagram]) -> dict[Datagram, Span]:
    """Place each datagram in its sender's stream. Over UDP, equal bytes mean a repeat."""
    starts: dict[Datagram, int] = {}
    known: dict[tuple[int, bytes], int] = {}
    end, half = 0, _SEQUENCE_SPACE // 2
    for datagram in datagrams:
        if datagram.tcp_sequence is None:
            key = (datagram.size_bytes, datagram.payload[: _HELLO_RANDOM.stop])
            starts[datagram] = known.setdefault(key, end)
            end = max(end, starts[datagram] + datagram.size_bytes)
        else:
            ahead = datagram.tcp_sequence + tcp.is_syn(datagram) - (datagrams[0].tcp_sequence or 0)
            starts[datagram] = (ahead + half) % _SEQUENCE_SPACE - half
    beginning = _beginnings(datagrams)
    hellos = [start for datagram, start in starts.items() if first_message(beginning(datagram))]
    first = min(hellos or starts.values(), default=0)
    return {d: (start - first, start - first + d.size_bytes) for d, start in starts.items()}


def _adopt_overtakers(flows: list[list[Datagram]], datagrams: Sequence[Datagram]) -> None:
    """Give each flow the segments of its ClientHello that were captured before the first one."""
    used = {datagram for flow in flows for datagram in flow}
    strays = defaultdict(list)
    for datagram in datagrams:
        if datagram.tcp_sequence is not None and datagram not in used:
            strays[datagram.source, datagram.destination].append((datagram.tcp_sequence, datagram))
    for flow in flows:
        start = flow[0].tcp_sequence or 0
        earlier = strays.pop((flow[0].source, flow[0].destination), [])
        flow[1:1] = [d for n, d in earlier if (n - start) % _SEQUENCE_SPACE < _LONGEST_RECORD_BYTES]


def find_handshakes(datagrams: Sequence[Datagram], known: Known) -> list[Handshake]:
    """The TLS handshakes among these datagrams or segments, each with the data that follows it."""
    flows = split_flows(
        datagrams,
        lambda data: first_message(data) == tls.CLIENT_HELLO,
        _HELLO_RANDOM,
        _beginnings(datagrams),
    )
    _adopt_overtakers(flows, datagrams)
    return [h for flow in flows for h in renegotiation.split(_handshake(flow, known))]
