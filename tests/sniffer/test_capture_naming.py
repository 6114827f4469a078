"""Names and completeness of generated handshakes, protocol by protocol."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import exchanges
from support.exchanges import CCM, CCM_8, EDHOC_PATH, GCM_256, Dtls, Edhoc, Tls, coap, packed
from support.wire import I, Link, R, findings_of, names, only_handshake

HELLOS = ["ClientHello", "HelloRetryRequest", "ClientHello", "ServerHello"]
PROOF = ["Certificate", "CertificateVerify", "Finished"]
MUTUAL = [*HELLOS, "EncryptedExtensions", "CertificateRequest", *PROOF, *PROOF, "ACK"]
EDHOC = ["message_1", "message_2", "message_3", "CoAP ACK"]
DTLS_1_2_SUITE = 0xC0AC

WHOLE = {
    "edhoc": Edhoc().handshake(),
    "dtls1.3": Dtls().handshake(),
    "dtls1.3 server only": Dtls().handshake(mutual=False),
    "dtls1.3 psk": Dtls(psk=True).handshake(),
    "dtls1.2": Dtls(suite=DTLS_1_2_SUITE).handshake_1_2(),
    "tls1.3": Tls().handshake(),
    "tls1.2": Tls(suite=0xC0A8).handshake_1_2(),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_whole_handshake_is_complete_and_every_datagram_counts(kind):
    handshake = only_handshake(WHOLE[kind])
    assert (handshake.protocol, handshake.reason) == (kind.split()[0], None)
    sizes = [(m.direction, m.coap_bytes + m.content_bytes) for m in handshake.messages]
    assert sizes == [(sender, len(payload)) for sender, payload in WHOLE[kind]]


@pytest.mark.parametrize("kind", WHOLE)
def test_no_handshake_is_complete_without_any_one_of_its_frames(kind):
    frames = Link().all_frames(WHOLE[kind])
    for lost in range(len(frames)):
        handshakes = findings_of(frames[:lost] + frames[lost + 1 :]).handshakes
        assert handshakes, lost
        assert not any(handshake.complete for handshake in handshakes), lost


@pytest.mark.parametrize("kind", WHOLE)
def test_no_handshake_is_complete_without_any_one_of_its_datagrams_or_its_end(kind):
    whole = WHOLE[kind]
    for lost in range(len(whole)):
        for rest in (whole[:lost] + whole[lost + 1 :], whole[: max(lost, 1)]):
            handshakes = findings_of(Link().all_frames(rest)).handshakes
            assert [handshake.complete for handshake in handshakes] == [False], lost


@pytest.mark.parametrize("kind", WHOLE)
def test_identical_copies_of_a_capture_are_separate_handshakes(kind):
    findings = findings_of(Link().all_frames(WHOLE[kind]) * 3)
    counts = [
        (h.complete, h.totals.messages, h.totals.retransmissions) for h in findings.handshakes
    ]
    assert counts == [(True, len(WHOLE[kind]), 0)] * 3


@pytest.mark.parametrize("suite", [CCM, CCM_8, GCM_256])
@pytest.mark.parametrize("connection_id", [b"", b"abc"])
def test_dtls_1_3_names(suite, connection_id):
    handshake = only_handshake(Dtls(suite=suite, connection_id=connection_id).handshake())
    assert (names(handshake), handshake.reason) == (MUTUAL, None)
    assert [message.name_inferred for message in handshake.messages] == [False] * 4 + [True] * 9


@given(st.integers(100, 3500))
@example(1032)  # its last fragment has the size of Finished,
@example(1002)  # of EncryptedExtensions,
@example(1006)  # of an ACK,
@example(1075)  # of CertificateVerify
def test_a_certificate_of_any_size_is_named_in_all_its_fragments(size):
    datagrams = Dtls(certificate_bytes=size).handshake()
    handshake = only_handshake(datagrams)
    assert handshake.complete
    assert len(names(handshake)) == len(datagrams)
    assert names(handshake).count("Certificate") == 2 * -(-size // 1000)


def test_records_that_share_a_datagram_are_one_message():
    dtls = Dtls(suite=CCM_8, certificate_bytes=100)
    flights = [packed(dtls.server_flight(sequence=0)), packed(dtls.client_flight())]
    handshake = only_handshake([dtls.hello(I, 0), *flights, dtls.ack(R, 3)])
    assert handshake.complete
    assert names(handshake) == ["ClientHello", " + ".join(MUTUAL[3:9]), " + ".join(PROOF), "ACK"]


def test_messages_that_share_a_record_get_a_general_name():
    dtls = Dtls()
    flights = [dtls.hello(R, 0), dtls.message(R, 700), dtls.finished(I)]
    handshake = only_handshake([dtls.hello(I, 0), *flights, dtls.ack(R, 1)])
    assert handshake.complete
    assert names(handshake)[2:] == ["EncryptedHandshake", "Finished", "ACK"]


def test_a_fragmented_hello_needs_all_its_parts():
    dtls = Dtls(psk=True)
    parts = [dtls.hello(I, 0, part=part) for part in (slice(0, 60), slice(60, None))]
    rest = [*dtls.server_flight(sequence=0), dtls.finished(I), dtls.ack(R, 1)]
    assert only_handshake(parts + rest).complete
    assert "a part of the initiator's ClientHello" in only_handshake(parts[:1] + rest).reason


@pytest.mark.parametrize("response_bytes", [17, 18, 34, 94])  # 18 and 34 are sizes of an ACK
def test_data_after_the_handshake_is_kept_apart(response_bytes):
    dtls = Dtls(psk=True)
    data = [dtls.sealed(*each) for each in [(I, 3, 7), (R, 3, response_bytes)] * 3 + [(I, 3, 2)]]
    handshake = only_handshake(dtls.handshake() + data)
    assert names(handshake)[-2:] == ["Finished", "ACK"]
    assert [m.content_bytes for m in handshake.data_messages] == [len(d) for _, d in data]


@pytest.mark.parametrize("ticket_bytes", [150, 162])  # 162 is the size of an ACK
def test_a_ticket_and_its_ack_belong_to_the_handshake(ticket_bytes):
    dtls = Dtls()
    after = [dtls.sealed(R, 3, ticket_bytes), dtls.ack(I, 1), dtls.sealed(I, 3, 7)]
    handshake = only_handshake(dtls.handshake() + after)
    assert names(handshake) == [*MUTUAL, "NewSessionTicket", "ACK"]
    assert len(handshake.data_messages) == 1


def test_early_data_and_its_response_belong_to_the_handshake():
    dtls = Dtls(psk=True)
    datagrams = [dtls.hello(I, 0), dtls.sealed(I, 1, 7), *dtls.server_flight(sequence=0)]
    datagrams += [dtls.finished(I), dtls.ack(R, 1)]
    datagrams += [dtls.sealed(R, 3, 94), dtls.sealed(I, 3, 7), dtls.sealed(R, 3, 94)]
    handshake = only_handshake(datagrams)
    assert handshake.complete
    assert (names(handshake)[1], names(handshake)[-1]) == ("EarlyData", "EarlyData response")
    assert len(handshake.data_messages) == 2


@pytest.mark.parametrize("is_answered", [True, False])
def test_early_data_without_a_response_of_its_own_gives_a_warning(is_answered):
    dtls, tls = Dtls(psk=True), Tls()
    datagrams = [dtls.hello(I, 0), dtls.sealed(I, 1, 7), *dtls.server_flight(sequence=0)]
    datagrams += [dtls.finished(I), dtls.ack(R, 1), *[dtls.sealed(R, 3, 17)] * is_answered]
    datagrams += [dtls.sealed(I, 3, 7), dtls.sealed(R, 3, 17)]
    flight = tls.hello(R) + tls.sealed(6, 17, 865, 79, 36, *[17] * is_answered)
    posts = [*tls.post(tls.hello(I) + tls.sealed(7), flight)]
    posts += [*tls.post(tls.sealed(4, 865, 79, 36), b""), *tls.post(tls.sealed(7), tls.sealed(17))]
    for sent in (datagrams, posts):
        warnings = findings_of(Link().all_frames(sent)).warnings
        assert any("early data" in warning for warning in warnings) != is_answered


def test_an_alert_is_given_as_the_reason():
    dtls = Dtls()
    refused = only_handshake([dtls.hello(I, 0), (R, dtls.record(21, b"\x02\x28"))])
    assert refused.reason == "the responder sent an alert (handshake_failure)"
    untrusted = only_handshake(
        [*dtls.cookie_exchange(), *dtls.server_flight(), dtls.sealed(I, 2, 2)]
    )
    assert untrusted.reason.startswith("the initiator sent an alert")


@pytest.mark.parametrize("connection_id", [b"", b"ab"])
def test_dtls_1_2_names(connection_id):
    dtls = Dtls(suite=DTLS_1_2_SUITE, connection_id=connection_id)
    data = (I, dtls.record(25 if connection_id else 23, bytes(48), epoch=1))
    handshake = only_handshake([*dtls.handshake_1_2(), data])
    assert names(handshake) == [
        "ClientHello",
        "HelloVerifyRequest",
        "ClientHello",
        "ServerHello",
        "Certificate",
        "ServerKeyExchange",
        "CertificateRequest",
        "ServerHelloDone",
        "Certificate",
        "ClientKeyExchange",
        "CertificateVerify",
        *["ChangeCipherSpec + Finished"] * 2,
    ]
    assert (handshake.complete, len(handshake.data_messages)) == (True, 1)


@pytest.mark.parametrize("padding", [1, 16])
def test_tls_1_3_over_coap_with_a_ticket_and_data(padding):
    tls = Tls(padding=padding)
    datagrams = tls.handshake(ticket=tls.sealed(150)) + tls.post(tls.sealed(7), tls.sealed(17))
    handshake = only_handshake(datagrams)
    assert handshake.complete
    assert names(handshake) == [
        "ClientHello",
        " + ".join(MUTUAL[3:7]),
        "CoAP POST",
        " + ".join(PROOF),
        " + ".join(PROOF),
        "NewSessionTicket",
    ]
    assert [message.coap_bytes for message in handshake.messages] == [11, 7, 10, 7, 11, 7]
    assert [message.direction for message in handshake.data_messages] == [I, R]


def test_edhoc_with_message_4_and_oscore_after_it():
    edhoc = Edhoc()
    handshake = only_handshake(edhoc.handshake(message_4=edhoc.sealed(8)) + edhoc.oscore())
    assert (names(handshake), handshake.reason) == ([*EDHOC[:3], "message_4"], None)
    assert [m.name for m in handshake.data_messages] == ["OSCORE request", "OSCORE response"]


def test_the_combined_request_and_its_response_are_handshake_messages():
    edhoc = Edhoc()
    options = [(9, b"\x09\x00\x27"), (21, b"")]
    datagrams = edhoc.opening() + edhoc.post(edhoc.sealed(18) + bytes(12), bytes(22), options)
    handshake = only_handshake(datagrams + edhoc.oscore())
    assert names(handshake)[2:] == ["message_3 + OSCORE request", "OSCORE response"]
    assert (handshake.complete, len(handshake.data_messages)) == (True, 2)


def test_suite_negotiation_is_one_handshake():
    edhoc = Edhoc()
    refusal = edhoc.post(
        b"\xf5" + edhoc.message_1(b"\x00"), b"\x02\x02", code=exchanges.BAD_REQUEST
    )
    handshake = only_handshake(refusal + edhoc.handshake())
    assert (names(handshake), handshake.reason) == (["message_1", "error", *EDHOC], None)


def test_an_edhoc_error_from_either_side_fails_the_handshake():
    edhoc = Edhoc()
    by_server = edhoc.post(b"\x27" + edhoc.sealed(18), b"\x01\x63bad", code=exchanges.BAD_REQUEST)
    by_client = edhoc.post(b"\x27\x01\x63bad", b"")
    for ending, sender in ((by_server, R), (by_client, I)):
        reason = only_handshake(edhoc.opening() + ending).reason
        assert reason == f"the {sender} sent an EDHOC error message"


def test_block_wise_transfer_in_both_directions():
    edhoc = Edhoc()
    second, third = edhoc.sealed(150), b"\x27" + edhoc.sealed(100)
    datagrams = edhoc.post(
        b"\xf5" + edhoc.message_1(), second[:64], response_options=[(23, b"\x0a")]
    )
    for number, flags in ((1, 0x1A), (2, 0x22)):  # 64-byte blocks
        block = (23, bytes([flags]))
        part = second[64 * number : 64 * number + 64]
        datagrams += edhoc.post(b"", part, [*EDHOC_PATH, block], response_options=[block])
    datagrams += edhoc.post(third[:64], b"", [*EDHOC_PATH, (27, b"\x0a")], exchanges.CONTINUE)
    datagrams += edhoc.post(third[64:], b"", [*EDHOC_PATH, (27, b"\x12")])
    handshake = only_handshake(datagrams)
    assert handshake.complete
    assert names(handshake) == [
        "message_1",
        "message_2",
        "CoAP POST",
        "message_2",
        "CoAP POST",
        "message_2",
        "message_3",
        "CoAP 2.31",
        "message_3",
        "CoAP ACK",
    ]
    assert handshake.totals.content_bytes == 38 + len(second) + len(third)
    assert "block is missing" in only_handshake(datagrams[:2] + datagrams[4:]).reason


def test_a_separate_response_brings_two_more_messages():
    edhoc = Edhoc()
    request, _, *rest = edhoc.handshake()
    separate = [
        (R, coap(exchanges.ACK, 0, 1, token=b"")),
        (R, coap(exchanges.CON, exchanges.CHANGED, 900, payload=edhoc.sealed(43))),
        (I, coap(exchanges.ACK, 0, 900, token=b"")),
    ]
    handshake = only_handshake([request, *separate, *rest])
    assert handshake.complete
    assert names(handshake) == ["message_1", "CoAP ACK", "message_2", "CoAP ACK", *EDHOC[2:]]


def test_in_the_reverse_flow_the_coap_server_is_the_initiator():
    edhoc = Edhoc()
    datagrams = edhoc.post(b"", edhoc.message_1())
    datagrams += edhoc.post(b"\x37" + edhoc.sealed(43), edhoc.sealed(18))
    handshake = only_handshake(datagrams)
    assert (names(handshake), handshake.reason) == (["CoAP POST", *EDHOC[:3]], None)
    assert [message.direction for message in handshake.messages] == [R, I, R, I]


def test_a_client_may_take_a_new_port_for_message_3():
    link, datagrams = Link(), Edhoc().handshake()
    frames = link.all_frames(datagrams[:2])
    link.ports = (49153, link.ports[1])
    (handshake,) = findings_of(frames + link.all_frames(datagrams[2:])).handshakes
    assert (names(handshake), handshake.reason) == (EDHOC, None)


def test_plain_coap_and_strangers_belong_to_no_handshake():
    get = (I, coap(exchanges.CON, exchanges.GET, 7, [(11, b"hs")], token=b""))
    content = (R, coap(exchanges.ACK, exchanges.CONTENT, 7, payload=bytes(12), token=b""))
    datagrams = [(I, b"hsbench probe"), get, get, content, *Edhoc().handshake()]
    findings = findings_of(Link().all_frames(datagrams))
    plain = [
        (m.name, m.coap_bytes, m.content_bytes, m.retransmission) for m in findings.plain_messages
    ]
    assert plain == [
        ("CoAP GET", 7, 0, False),
        ("CoAP GET", 7, 0, True),
        ("CoAP 2.05", 5, 12, False),
    ]
    assert (names(findings.handshakes[0]), findings.other_frames) == (EDHOC, 4)


def signed_flight(dtls, sender, certificate_bytes, signature_bytes, room=1000):
    sizes = [
        min(room, size - start)
        for size in (certificate_bytes, 4 + signature_bytes)
        for start in range(0, size, room)
    ]
    return [*(dtls.message(sender, size) for size in sizes), dtls.finished(sender)]


def mutual(dtls, *sizes):
    start = [*dtls.cookie_exchange(), dtls.hello(R, 1), dtls.message(R, 2), dtls.message(R, 17)]
    return [
        *start,
        *signed_flight(dtls, R, *sizes),
        *signed_flight(dtls, I, *sizes),
        dtls.ack(R, 3),
    ]


@pytest.mark.parametrize(
    ("certificate_bytes", "signature_bytes", "is_known"),
    [
        (4100, 2420, True),
        (4000, 2420, True),
        (4022, 3309, True),  # ML-DSA-44 and -65
        (1900, 655, False),
        (861, 200, False),
        (8200, 7856, False),  # Falcon; none; SLH-DSA
    ],
)
def test_signatures_of_any_size(certificate_bytes, signature_bytes, is_known):
    findings = findings_of(Link().all_frames(mutual(Dtls(), certificate_bytes, signature_bytes)))
    (handshake,) = findings.handshakes
    proof = ["Certificate"] * -(-certificate_bytes // 1000)
    proof += [*["CertificateVerify"] * -(-(4 + signature_bytes) // 1000), "Finished"]
    assert (handshake.reason, names(handshake)) == (None, [*MUTUAL[:6], *proof, *proof, "ACK"])
    (warning,) = findings.warnings  # the client's flight may have begun again among its fragments
    assert ("equal fragments" if is_known else "unfamiliar sizes") in warning


@given(st.integers(100, 1300))
@example(1196)  # the signature's last fragment has the size of Finished,
@example(1176)  # or of a whole signature of another kind
def test_post_quantum_flights_at_any_mtu(room):
    handshake = only_handshake(mutual(Dtls(), 4100, 2420, room))
    assert (handshake.reason, handshake.totals.retransmissions) == (None, 0)
    assert names(handshake).count("CertificateVerify") == 2 * -(-2424 // room)


def test_a_client_that_offers_only_known_signatures_lets_a_missing_part_show():
    dtls = Dtls()
    dtls.extensions[13] = bytes.fromhex("00020904")
    whole = mutual(dtls, 4100, 2420)
    assert only_handshake(whole).complete
    assert only_handshake(whole[:11] + whole[12:]).reason.endswith("CertificateVerify is missing")


@pytest.mark.parametrize("listed", [1, 3])
def test_a_closing_ack_with_record_numbers_of_eight_bytes(listed):
    dtls = Dtls()
    ending = [dtls.sealed(R, 3, 2 + 8 * listed), dtls.sealed(I, 3, 7), dtls.sealed(R, 3, 18)]
    handshake = only_handshake(dtls.handshake()[:-1] + ending)
    assert (handshake.reason, names(handshake), len(handshake.data_messages)) == (None, MUTUAL, 2)


def test_an_unknown_suite_shows_its_hash_in_the_two_finished_messages():
    dtls = Dtls(suite=0x1306)
    dtls.finished = lambda sender: dtls.message(sender, 64)
    handshake = only_handshake(dtls.handshake())
    assert (handshake.reason, names(handshake)) == (None, MUTUAL)


def test_padded_records_make_names_general_and_not_the_handshake_fail():
    dtls = Dtls()
    sealed = dtls.sealed
    dtls.sealed = lambda sender, epoch, size: sealed(sender, epoch, size | 63)
    findings = findings_of(Link().all_frames(dtls.handshake(mutual=False)))
    assert (findings.handshakes[0].reason, names(findings.handshakes[0])[-1]) == (None, "ACK")
    assert "unfamiliar sizes" in findings.warnings[0]


@pytest.mark.parametrize(
    ("start", "key_bytes", "identifier"),
    [
        (b"\x00\x37", 800, b"\x27"),
        (b"\x18\x20\x82\x19\x01\x00\x02", 48, b"\x42ab"),
        (b"\3\2", 32, b""),
    ],
)
def test_edhoc_with_any_method_suite_key_and_identifier(start, key_bytes, identifier):
    edhoc = Edhoc()
    datagrams = edhoc.post(b"\xf5" + start + edhoc.sealed(key_bytes) + b"\x37", edhoc.sealed(837))
    handshake = only_handshake(datagrams + edhoc.post(identifier + edhoc.sealed(18), b""))
    assert (names(handshake), handshake.reason) == (EDHOC, None)


def test_edhoc_without_coap():
    edhoc = Edhoc()
    datagrams = [(I, edhoc.message_1()), (R, edhoc.sealed(43)), (I, edhoc.sealed(18))]
    handshake = only_handshake([datagrams[0], *datagrams, (R, b"data")])
    assert (names(handshake), handshake.reason, handshake.totals.retransmissions) == (
        EDHOC[:3],
        None,
        1,
    )
    assert only_handshake(datagrams[:2]).reason == "the initiator's message_3 is missing"
