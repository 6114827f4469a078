"""What happens around a handshake: tickets, renegotiation, moves, and protocols that carry it."""

import struct

import pytest
from support import exchanges
from support.exchanges import Dtls, Tls, packed
from support.wire import I, Link, R, dissected, ipv4, udp, udp_packet, write_pcap

from hsbench.sniffer.findings import Totals
from hsbench.sniffer.handshakes import analyse_capture, find_handshakes
from hsbench.sniffer.known import Known
from hsbench.sniffer.tls import TICKET

VERSION_1_2_SUITE = 0xC0AE


def read(*parts, **facts):
    """Each part is a client's port and its datagrams."""
    link, frames = Link(), []
    for port, datagrams in parts:
        link.ports = (port, 5684)
        frames += link.all_frames(datagrams)
    return find_handshakes(dissected(frames), Known(**facts))


def size(datagrams):
    return sum(len(payload) for _, payload in datagrams)


def sizes(findings):
    return [
        (h.reason, h.totals.content_bytes, Totals.of(h.data_messages).content_bytes)
        for h in findings.handshakes
    ]


@pytest.mark.parametrize(("ticket_sizes", "counts"), [((233, 233), True), ((150,), False)])
@pytest.mark.parametrize("before_request", [0, 1, 2])
def test_tickets_count_the_same_wherever_the_request_falls(ticket_sizes, counts, before_request):
    tls = Tls()
    flight = tls.hello(R) + tls.sealed(6, 300, 79, 36)
    handshake = [(I, tls.hello(I)), (R, flight), (I, tls.sealed(36))]
    tickets = [(R, tls.sealed(each)) for each in ticket_sizes]
    later = [*tickets[:before_request], (I, tls.sealed(20)), *tickets[before_request:]]
    findings = read((1000, handshake + later))
    counted = size(tickets) * counts
    assert sizes(findings) == [(None, size(handshake) + counted, size(later) - counted)]
    assert f"sure only up to Finished ({size(handshake)} bytes)" in findings.warnings[0]


@pytest.mark.parametrize("request_place", range(4))
def test_a_dtls_ticket_is_told_by_its_ack_wherever_the_request_falls(request_place):
    dtls = Dtls()
    *handshake, closing = dtls.handshake()
    ticket, data = [dtls.sealed(R, 3, 150), dtls.ack(I, 1)], [dtls.sealed(e, 3, 60) for e in (I, R)]
    later = [closing, *ticket]
    later.insert(request_place, data[0])
    findings = read((1000, [*handshake, *later, data[1]]))
    sure = size([*handshake, closing])
    assert sizes(findings) == [(None, sure + size(ticket), size(data))]
    assert f"sure only up to Finished ({sure} bytes)" in findings.warnings[0]


@pytest.mark.parametrize("may_resume", [False, True])
@pytest.mark.parametrize("senders", [(R, I), (I, R)])
def test_what_a_dtls_client_does_not_acknowledge_is_data(senders, may_resume):
    dtls = Dtls(psk=may_resume)
    handshake, data = dtls.handshake(), [dtls.sealed(sender, 3, 60) for sender in senders]
    findings = read((1000, handshake + data))
    assert sizes(findings) == [(None, size(handshake), size(data))]
    assert findings.handshakes[0].sure_content_bytes == (size(handshake) if may_resume else None)


def test_dtls_requests_of_an_acks_size_make_no_ticket():
    dtls = Dtls()
    handshake, data = dtls.handshake(), [dtls.sealed(*e) for e in [(I, 3, 18), (R, 3, 60)] * 2]
    assert sizes(read((1000, handshake + data))) == [(None, size(handshake), size(data))]


@pytest.mark.parametrize("ticket_turn", range(3))
def test_tickets_in_coap_count_the_same_in_any_response(ticket_turn):
    tls = Tls()
    hello, flight, finished = (
        tls.hello(I),
        tls.hello(R) + tls.sealed(6, 300, 79, 36),
        tls.sealed(36),
    )
    requests, responses = [finished, tls.sealed(20), tls.sealed(20)], [b"", *[tls.sealed(9)] * 2]
    tickets, data_bytes = tls.sealed(233, 233), len(b"".join(requests[1:] + responses))
    responses[ticket_turn] = tickets + responses[ticket_turn]
    if ticket_turn == 2:  # the first response is empty, so that the tickets still come first
        responses[1:] = [b"", responses[2] + responses[1]]
    posts = [each for pair in zip(requests, responses, strict=True) for each in tls.post(*pair)]
    findings = read((1000, tls.post(hello, flight) + posts))
    sure = len(hello + flight + finished)
    assert sizes(findings) == [(None, sure + len(tickets), data_bytes)]
    assert findings.handshakes[0].sure_content_bytes == sure


def test_what_a_server_that_only_answers_sends_unasked_is_a_ticket():
    dtls, tls = Dtls(psk=True), Tls()
    for sent in ([*dtls.handshake(), dtls.sealed(R, 3, 150)], tls.handshake(tls.sealed(150))):
        findings = read((1000, sent), server_only_answers=True)
        assert (findings.handshakes[0].messages[-1].name, findings.warnings) == (TICKET, [])
        assert "tickets cannot be told" in read((1000, sent)).warnings[0]


@pytest.mark.parametrize("data_bytes", [36, 100])
def test_data_before_the_clients_finished_is_data_even_at_the_size_of_finished(data_bytes):
    tls, dtls = Tls(), Dtls()
    sent = [(I, tls.hello(I)), (R, tls.hello(R) + tls.sealed(6, 300, 79, 36)), (I, tls.sealed(36))]
    for handshake, place, data in [
        (sent, 2, (R, tls.sealed(data_bytes))),
        (dtls.handshake(mutual=False), -2, dtls.sealed(R, 3, data_bytes)),
    ]:
        findings = read((1000, [*handshake[:place], data, *handshake[place:]]))
        assert sizes(findings) == [(None, size(handshake), size([data]))]


def test_of_a_padded_flight_only_the_first_record_is_sure():
    tls = Tls(padding=256)
    sure = [(I, tls.hello(I)), (R, tls.hello(R) + tls.sealed(6)), (I, tls.sealed(36))]
    findings = read((1000, [*sure[:2], (R, tls.sealed(300, 79, 36, 100)), sure[2]]))
    assert [(h.reason, h.sure_content_bytes) for h in findings.handshakes] == [(None, size(sure))]


def test_a_dtls_renegotiation_is_a_second_handshake():
    dtls = Dtls(suite=VERSION_1_2_SUITE)

    def sealed(sender, kind, length, epoch=1):
        return sender, dtls.record(kind, dtls.bytes(length), epoch)

    first, data = dtls.handshake_1_2(), [sealed(I, 23, 50), sealed(R, 23, 50)]
    repeat = [sealed(R, 22, 48)]
    second = [sealed(I, 22, 95), sealed(R, 22, 97), sealed(R, 22, 48), sealed(I, 22, 34)]
    second += [packed([sealed(end, 20, 17), sealed(end, 22, 48, 2)]) for end in (I, R)]
    more = [sealed(I, 23, 30, 2)]
    findings = read((1000, first + repeat + data + second + more))
    assert sizes(findings) == [(None, size(first), size(data)), (None, size(second), size(more))]
    assert [h.totals.retransmissions for h in findings.handshakes] == [1, 0]
    unfinished = read((1000, first + second[:-1])).handshakes[1]
    assert unfinished.reason == "the responder's Finished is missing"


def renegotiation(dtls, hidden_senders=()):
    """A HelloRequest and then four flights. A Connection ID hides the types of some ends'."""

    def sealed(sender, kind, length, epoch=1):
        kind = 25 if sender in hidden_senders else kind
        return sender, dtls.record(kind, dtls.bytes(length), epoch)

    flights = [(R, [36]), (I, [201]), (R, [121, 400, 400, 212, 36]), (I, [134]), (R, [202])]
    sent = [[sealed(sender, 22, length) for length in lengths] for sender, lengths in flights]
    for flight, sender in zip(sent[-2:], (I, R), strict=True):
        flight += [sealed(sender, 20, 25), sealed(sender, 22, 48, 2)]
    return sent


@pytest.mark.parametrize("order", ["01234", "011234", "0122234", "0121234", "0123434"])
def test_a_flight_that_a_dtls_renegotiation_sends_again_is_a_retransmission(order):
    dtls = Dtls(suite=VERSION_1_2_SUITE)
    first, second = dtls.handshake_1_2(), [d for flight in renegotiation(dtls) for d in flight]
    sent = [datagram for place in order for datagram in renegotiation(dtls)[int(place)]]
    findings = read((1000, first + sent))
    assert sizes(findings) == [(None, size(first), 0), (None, size(second), 0)]
    assert findings.handshakes[1].totals.retransmissions == len(sent) - len(second)
    assert findings.warnings == []


def test_a_part_of_a_renegotiations_flight_that_comes_again_is_a_doubt():
    dtls = Dtls(suite=VERSION_1_2_SUITE)
    flights = renegotiation(dtls)
    flights[2][:0] = renegotiation(dtls)[2][:2]
    findings = read((1000, dtls.handshake_1_2() + [d for flight in flights for d in flight]))
    assert ["may be repeats" in warning for warning in findings.warnings] == [True]


@pytest.mark.parametrize("hidden_senders", [(I, R), (I,)])
def test_a_renegotiation_under_a_connection_id_counts_as_data_with_a_warning(hidden_senders):
    dtls = Dtls(suite=VERSION_1_2_SUITE, connection_id=b"id")
    first = dtls.handshake_1_2()
    if R not in hidden_senders:
        first[-1] = (R, dtls.record(20, b"\1") + dtls.record(22, bytes(48), 1))
    second = [datagram for flight in renegotiation(dtls, hidden_senders) for datagram in flight]
    findings = read((1000, first + second))
    assert sizes(findings) == [(None, size(first), size(second))]
    assert ["renegotiation that Connection IDs hide" in w for w in findings.warnings] == [True]
    assert read((1000, first)).warnings == []


def test_a_datagram_is_divided_between_a_handshake_its_data_and_the_next():
    dtls, link = Dtls(suite=VERSION_1_2_SUITE), Link()
    first, data = dtls.handshake_1_2(), (R, dtls.record(23, bytes(30), 1))
    second = [datagram for flight in renegotiation(dtls) for datagram in flight]
    frames = link.all_frames([*first[:-1], packed([first[-1], data, second[0]]), *second[1:]])
    stranger = link.frame(I, b"\0")
    findings = find_handshakes(dissected([*frames, stranger]), Known(), max_retries=0)
    assert sizes(findings) == [(None, size(first), size([data])), (None, size(second), 0)]
    totals = Totals.of(m for h in findings.handshakes for m in h.messages + h.data_messages)
    assert (totals.frames, findings.other_frames) == (len(frames), 1)
    assert totals.total_bytes == sum(map(len, frames)) == totals.air_bytes - 8 * len(frames)
    assert totals.air_time_ms == pytest.approx(totals.air_bytes * 0.032)


@pytest.mark.parametrize("carrier", ["datagrams", "shared datagram", "coap"])
def test_a_tls_renegotiation_is_a_second_handshake(carrier):
    tls = Tls(suite=VERSION_1_2_SUITE)

    def sealed(kind, length):
        return tls.record(kind, tls.carrier.bytes(length))

    def ending(cipher_bytes):
        return sealed(20, cipher_bytes) + sealed(22, 32)

    first = [(I, tls.hello(I)), (R, tls.hello(R) + tls.plaintext((14, b"")))]
    first += [(I, tls.plaintext((16, b"\0\2id")) + ending(1)), (R, ending(1))]
    data = [(I, sealed(23, 40))]
    second = [(I, sealed(22, 90)), (R, sealed(22, 70) + ending(17)), (I, ending(17))]
    sent = first + data + second
    if carrier == "shared datagram":
        sent[4:6] = [packed(sent[4:6])]
    elif carrier == "coap":
        bodies = [body for _, body in (*first, *data, (R, b""), *second, (R, b""))]
        sent = [each for start in range(0, 10, 2) for each in tls.post(*bodies[start : start + 2])]
    assert sizes(read((1000, sent))) == [(None, size(first), size(data)), (None, size(second), 0)]


@pytest.mark.parametrize("records", [[60, 40], [76]])
def test_next_protocol_before_finished_is_no_renegotiation(records):
    tls = Tls(suite=VERSION_1_2_SUITE)
    body = exchanges.hello(
        bytes(32), VERSION_1_2_SUITE, {13172: b"\2h2"}, client=False, datagram=False
    )

    def ending(*lengths):
        return tls.record(20, b"\1") + b"".join(tls.record(22, bytes(n)) for n in lengths)

    first = [(I, tls.hello(I)), (R, tls.plaintext((2, body), (14, b"")))]
    first += [(I, tls.plaintext((16, b"\0\2id")) + ending(*records)), (R, ending(40))]
    second = [(I, tls.record(22, bytes(90))), (R, tls.record(22, bytes(70)) + ending(40))]
    second += [(I, ending(40))]
    assert sizes(read((1000, first))) == [(None, size(first), 0)]
    assert sizes(read((1000, first + second))) == [(None, size(first), 0), (None, size(second), 0)]


@pytest.mark.parametrize("extension", [54, 53, 254])
def test_sessions_are_followed_by_connection_id_when_they_swap_ports(extension):
    sessions, parts, expected = [], [], []
    for port, identifier in ((1000, b"one"), (2000, b"other")):
        dtls = Dtls(seed=port, suite=VERSION_1_2_SUITE)
        dtls.extensions[extension] = bytes([len(identifier)]) + identifier
        handshake = dtls.handshake_1_2()[:-2]
        dtls.connection_id = identifier
        handshake += [(e, dtls.record(20, b"\1") + dtls.record(25, bytes(48), 1)) for e in (I, R)]
        sessions.append((dtls, size(handshake)))
        parts.append((port, handshake))
    for (dtls, handshake_bytes), port in zip(sessions, (3000, 1000), strict=True):
        data = [(end, dtls.record(25, dtls.bytes(port // 50), 1)) for end in (I, R)]
        parts.append((port, data))
        expected.append((None, handshake_bytes, size(data)))
    findings = read(*parts)
    assert (sizes(findings), findings.warnings) == (expected, [])
    assert [m.direction for m in findings.handshakes[0].data_messages] == [I, R]


def test_a_dtls_1_3_session_is_followed_to_a_new_port():
    dtls = Dtls(connection_id=b"id")
    handshake, data = dtls.handshake(), [dtls.sealed(I, 3, 7), dtls.sealed(R, 3, 9)]
    assert sizes(read((1000, handshake), (2000, data))) == [(None, size(handshake), size(data))]


def test_a_session_that_moved_goes_on_when_another_takes_its_old_port():
    moved, other = Dtls(connection_id=b"one"), Dtls(seed=1, connection_id=b"two")
    first, second, data = moved.handshake(), other.handshake(), [moved.sealed(I, 3, 7)]
    findings = read((1000, first + second), (2000, data))
    assert sizes(findings) == [(None, size(first), size(data)), (None, size(second), 0)]


def test_data_in_the_datagram_of_a_dtls_finished_is_set_apart():
    dtls = Dtls(suite=VERSION_1_2_SUITE)
    handshake, data = dtls.handshake_1_2(), (R, dtls.record(23, bytes(30), 1))
    findings = read((1000, [*handshake[:-1], packed([handshake[-1], data])]))
    assert sizes(findings) == [(None, size(handshake), size([data]))]


def test_dtls_1_0_is_named():
    sent = Dtls(suite=VERSION_1_2_SUITE).handshake_1_2()
    older = [(sender, payload.replace(b"\xfe\xfd", b"\xfe\xff")) for sender, payload in sent]
    assert [(h.protocol, h.reason) for h in read((1000, older)).handshakes] == [("dtls1.0", None)]


def ethernet(kind, body):
    return bytes.fromhex("020000000001 020000000002") + kind.to_bytes(2) + body


def test_ip_bytes_and_handshakes_inside_other_protocols(tmp_path):
    sent = Dtls().handshake()
    sent.insert(1, sent[0])  # a repeat is charged too
    version_4 = [udp_packet(*datagram) for datagram in sent]
    version_6 = []
    for sender, payload in sent:
        order = 1 if sender == I else -1
        ends = b"".join([b"\x20\x01\x0d\xb8" + node.to_bytes(12) for node in (1, 2)][::order])
        body = udp(payload, (49152, 5684)[::order])
        version_6.append(struct.pack(">IHBB", 6 << 28, len(body), 17, 64) + ends + body)
    hello = Tls().hello(I)
    eap = struct.pack(">BBHBBHBB", 1, 0, len(hello) + 6, 2, 1, len(hello) + 6, 13, 0) + hello
    capwap = ipv4(17, udp(b"\1\0\0\0" + sent[0][1], (40000, 5246)))
    frames = [ethernet(0x0800, packet) for packet in (*version_4, capwap)]
    frames += [*(ethernet(0x86DD, packet) for packet in version_6), ethernet(0x888E, eap)]
    findings, _ = analyse_capture(write_pcap(tmp_path / "c", frames, 1))
    expected = [sum(map(len, version_4)), sum(map(len, version_6))]
    assert [h.to_json()["ip_bytes"] for h in findings.handshakes] == expected
    capwap_warning, eap_warning = findings.warnings
    assert "inside CAPWAP" in capwap_warning
    assert "inside EAP" in eap_warning
