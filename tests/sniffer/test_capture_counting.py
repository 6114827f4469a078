"""Layers, ACKs, retries and retransmissions, on generated frames."""

import random
from itertools import chain, pairwise, zip_longest

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.exchanges import Dtls, Edhoc, Tls, packed
from support.wire import I, Link, R, ack, dissected, findings_of, names, only_handshake, with_acks

from hsbench.sniffer.handshakes import find_handshakes

PHY_AND_FCS_BYTES = 8


def air_bytes(frames):
    return sum(len(frame) + PHY_AND_FCS_BYTES for frame in frames)


def test_retries_and_acks_count_on_air_alone():
    frames = Link().all_frames(Edhoc().handshake())
    first, second, third, last = frames
    heard = [first, first, ack(first), second, ack(second), second, ack(second), third, last]
    findings = findings_of([*heard, ack(last), b"\x02\x00\xee"])
    totals = findings.handshakes[0].totals
    assert (totals.frames, totals.total_bytes) == (4, sum(map(len, frames)))
    assert (totals.retries, totals.acks, totals.retransmissions) == (2, 5, 0)
    assert totals.air_bytes == air_bytes([*heard, ack(third), ack(last)])
    assert findings.other_frames == 1
    assert sorted(findings.senders.values()) == [(2, 1), (2, 1)]


def test_a_repeated_coap_exchange_is_a_retransmission():
    datagrams = Edhoc().handshake()
    handshake = only_handshake(datagrams[:1] + datagrams + datagrams[2:])
    assert [m.retransmission for m in handshake.messages] == [0, 1, 0, 0, 0, 1, 1]
    assert (handshake.complete, handshake.totals.content_bytes) == (True, 103)


def test_gaps_in_mac_sequence_numbers_prove_nothing():
    link, frames = Link(), []
    for sender, payload in Dtls().handshake():
        link.sequences[sender] += 40
        frames += link.frames(sender, payload)
    assert findings_of(frames).handshakes[0].complete


def test_a_missing_fragment_is_named_with_its_frame():
    frames = Link().all_frames(Dtls().handshake())
    certificate = next(i for i, frame in enumerate(frames) if frame[21:23] == b"\xc3\xaf")
    del frames[certificate + 3]
    reason = findings_of(frames).handshakes[0].reason
    assert reason == (
        f"a fragment of the datagram in frame {certificate + 1} is missing (96 of 895 bytes)"
    )


def test_a_retried_last_fragment_does_not_spoil_a_later_datagram_with_its_tag():
    first, second = (Link().all_frames(Dtls(seed).handshake()) for seed in (1, 2))
    doubled = [each for frame in first for each in (frame, frame)]
    handshakes = findings_of(doubled + second).handshakes
    assert [(h.complete, h.totals.retries) for h in handshakes] == [(True, len(first)), (True, 0)]


def test_fragments_may_come_out_of_order():
    link = Link()
    frames = [frame for each in Dtls().handshake() for frame in reversed(link.frames(*each))]
    assert findings_of(frames).handshakes[0].complete


def test_interleaved_handshakes_of_several_pairs_and_ports_are_told_apart():
    streams = [
        Link((1, 2), (1000, 2000)).all_frames(Dtls(1).handshake()),
        Link((3, 2), (1000, 2000)).all_frames(Dtls(2).handshake(mutual=False)),
        Link((2, 4), (7, 9)).all_frames(Edhoc().handshake()),
    ]
    mixed = [frame for frame in chain.from_iterable(zip_longest(*streams)) if frame]
    handshakes = findings_of(mixed).handshakes
    assert [(h.complete, h.totals.frames) for h in handshakes] == [(True, len(s)) for s in streams]


def test_a_capture_that_starts_after_the_hellos_says_so():
    findings = findings_of(Link().all_frames(Dtls().handshake()[4:]))
    assert not findings.handshakes
    assert findings.warnings[0].endswith("as if the capture began late: 9")


def send_with_loss(link, make_flight, rng, loss):
    """Repeat a flight until all of it arrives. After four tries the MAC drops a datagram."""
    heard = []
    for attempt in range(100):
        arrived = True
        for datagram in make_flight():
            for frame in link.frames(*datagram):
                for _ in range(4):
                    heard.append(frame)
                    if attempt > 5 or rng.random() > loss:
                        heard.append(ack(frame))
                        if attempt > 5 or rng.random() > loss:
                            break
                else:
                    arrived = False
                    break
        if arrived:
            break
    return heard


@given(st.integers(0, 10_000), st.floats(0, 0.4), st.booleans())
def test_loss_adds_to_the_air_and_to_nothing_else(seed, loss, is_packed):
    def flights(dtls):
        group = (lambda flight: [packed(flight)]) if is_packed else list
        return [
            lambda: [dtls.hello(I, 0)],
            lambda: [dtls.hello(R, 0, retry=True)],
            lambda: [dtls.hello(I, 1)],
            lambda: group(dtls.server_flight()),
            lambda: group(dtls.client_flight()),
            lambda: [dtls.ack(R, 3)],
        ]

    rng, link = random.Random(seed), Link()
    heard = [f for make in flights(Dtls()) for f in send_with_loss(link, make, rng, loss)]
    clean = only_handshake([datagram for make in flights(Dtls()) for datagram in make()])
    findings = findings_of(heard)
    (lossy,) = findings.handshakes
    assert lossy.reason is None
    assert sorted(names(lossy)) == sorted(names(clean))
    assert lossy.totals.total_bytes == clean.totals.total_bytes
    assert (lossy.totals.air_bytes, findings.other_frames) == (air_bytes(heard), 0)
    assert lossy.totals.frames + lossy.totals.retransmitted_frames == len(
        {f for f in heard if f[3:]}
    )


@given(st.integers(0, 10_000), st.booleans())
def test_frames_that_never_reach_the_air_are_made_good_by_a_repeat(seed, is_packed):
    """A busy channel drops a frame unsent, so even the sniffer lacks it."""
    rng, dtls, link = random.Random(seed), Dtls(), Link()
    frames = link.all_frames(dtls.cookie_exchange())
    for make in (dtls.server_flight, dtls.client_flight):
        first, again = (link.all_frames([packed(make())] if is_packed else make()) for _ in "12")
        del first[rng.randrange(len(first))]
        frames += first + again
    (handshake,) = findings_of(frames + link.frames(*dtls.ack(R, 3))).handshakes
    assert handshake.reason is None
    assert handshake.totals.content_bytes == only_handshake(Dtls().handshake()).totals.content_bytes


def test_one_part_of_a_long_certificate_is_no_copy_of_another():
    frames = Link().all_frames(Dtls(certificate_bytes=3500).handshake())
    starts = [index for index, frame in enumerate(frames) if frame[21:23] == b"\xc4\x3a"]
    assert len(starts) == 6
    for lost in starts:
        (handshake,) = findings_of(frames[:lost] + frames[lost + 1 :]).handshakes
        assert "first fragment" in handshake.reason


@pytest.mark.parametrize("lost", range(6))
def test_a_part_of_a_long_certificate_without_its_head_is_made_good_by_a_repeat(lost):
    dtls, link = Dtls(certificate_bytes=3500), Link()
    first = link.all_frames([*dtls.cookie_exchange(), *dtls.server_flight(), *dtls.client_flight()])
    starts = [index for index, frame in enumerate(first) if frame[21:23] == b"\xc4\x3a"]
    del first[starts[lost]]
    again = [dtls.message(R if lost < 3 else I, 1000), dtls.ack(R, 3)]
    (handshake,) = findings_of(first + link.all_frames(again)).handshakes
    clean = only_handshake(Dtls(certificate_bytes=3500).handshake())
    assert (handshake.reason, handshake.totals.total_bytes) == (None, clean.totals.total_bytes)


def packed_at_random(rng, records):
    datagrams = records[:1]
    for record in records[1:]:
        if rng.random() < 0.5 and len(datagrams[-1][1] + record[1]) < 1250:
            datagrams[-1] = packed([datagrams[-1], record])
        else:
            datagrams.append(record)
    return datagrams


@pytest.mark.parametrize("sender", [R, I])
def test_a_flight_repeated_after_a_missed_datagram_has_the_bytes_written_or_a_doubt(sender):
    """A client's flight opens with equal fragments, so only there can a new start be hidden."""
    exact, sure, count = 0, 0, 200
    for seed in range(count):
        rng = random.Random(seed)
        dtls = Dtls(seed, certificate_bytes=rng.choice([861, 1500, 2000, 2500, 3500]))
        flights = {R: dtls.server_flight(), I: dtls.client_flight()}
        before, after = dtls.cookie_exchange(), [dtls.ack(R, 3)]
        written = sum(len(payload) for _, payload in before + flights[R] + flights[I] + after)
        first = packed_at_random(rng, flights[sender])
        del first[rng.randrange(len(first))]
        again = dtls.server_flight() if sender == R else dtls.client_flight()
        flights[sender] = first + packed_at_random(rng, again)
        if sender == R:  # so that any doubt is about the server's flight
            flights[I] += dtls.client_flight()
        handshake = only_handshake(before + flights[R] + flights[I] + after)
        is_exact = handshake.totals.content_bytes == written
        assert handshake.complete and (is_exact or handshake.doubt), seed
        exact, sure = exact + is_exact, sure + (not handshake.doubt)
    print(exact, sure)
    assert (exact == sure == count) if sender == R else (exact > 0.75 * count and sure > count / 2)


@pytest.mark.parametrize(("certificate_bytes", "missed"), [(2500, 1), (1500, 0), (861, 0)])
def test_a_fragment_that_is_sent_again_alone_may_be_one_that_was_missed(certificate_bytes, missed):
    dtls = Dtls(certificate_bytes=certificate_bytes)
    flight = dtls.server_flight(mutual=False)
    del flight[2 : 2 + missed]
    sent = [*dtls.cookie_exchange(), *flight, dtls.proof(R)[0], dtls.finished(I), dtls.ack(R, 1)]
    assert bool(only_handshake(sent).doubt) == (certificate_bytes > 1000)


def test_a_repeat_that_breaks_off_does_not_double_a_certificate_of_one_record():
    dtls = Dtls()
    whole = dtls.handshake()
    again = [dtls.client_flight()[0], *dtls.client_flight()]
    handshake = only_handshake(whole[:-1] + again + whole[-1:])
    assert handshake.totals.content_bytes == sum(len(payload) for _, payload in whole)


def test_an_ack_that_asks_for_a_repeat_is_a_cost_of_loss():
    dtls = Dtls()
    datagrams = [*dtls.cookie_exchange(), *dtls.server_flight(), dtls.ack(I, 2, epoch=2)]
    datagrams += [*dtls.proof(R), *dtls.client_flight(), dtls.ack(R, 3), dtls.ack(I, 1)]
    handshake = only_handshake(datagrams)
    repeats = [message.name for message in handshake.messages if message.retransmission]
    assert repeats == ["ACK", "Certificate", "CertificateVerify", "ACK"]
    assert (handshake.complete, handshake.totals.messages) == (True, 13)


SAMPLES = [
    with_acks(Link().all_frames(datagrams))
    for datagrams in (
        Edhoc().handshake(),
        Dtls(certificate_bytes=100).handshake(),
        Dtls(suite=0xC0AC).handshake_1_2(),
        Tls().handshake(),
        Tls(suite=0xC0A8).handshake_1_2(),
    )
]


@settings(max_examples=400)
@given(st.sampled_from(SAMPLES), st.integers(0, 2**32))
def test_corrupt_frames_never_raise_and_every_frame_counts_once(sample, seed):
    rng, frames = random.Random(seed), list(sample)
    for _ in range(rng.randint(1, 8)):
        index = rng.randrange(len(frames))
        frame = bytearray(frames[index])
        if len(frame) > 21:
            frame[min(21 + int(rng.expovariate(0.05)), len(frame) - 1)] = rng.randrange(256)
            frames[index] = bytes(frame[: rng.choice([len(frame), rng.randint(21, len(frame))])])
        frames.insert(rng.randrange(len(frames)), frames.pop(rng.randrange(len(frames))))
    findings = findings_of(frames)
    messages = [m for h in findings.handshakes for m in h.messages + h.data_messages]
    counted = sum(message.frames + message.retries + message.acks_seen for message in messages)
    assert counted + findings.other_frames == len(frames)
    assert all(min(m.sixlowpan_bytes, m.coap_bytes, m.content_bytes) >= 0 for m in messages)


@given(st.sets(st.integers(0, 36)))
def test_the_acks_that_a_sniffer_missed_are_implied(missed):
    frames = Link().all_frames(Dtls().handshake())
    heard = [f for n, frame in enumerate(frames) for f in (frame, ack(frame))[: 2 - (n in missed)]]
    totals = findings_of(heard).handshakes[0].totals
    assert (totals.air_bytes, totals.acks_seen) == (air_bytes(with_acks(frames)), 37 - len(missed))


@pytest.mark.parametrize(("attempts", "implied"), [(3, 1), (4, 0), (5, 0)])
def test_an_ack_is_implied_unless_a_standard_sender_would_have_given_up(attempts, implied):
    """By default, IEEE 802.15.4 sends a frame four times at most."""
    link, datagrams = Link(), Edhoc().handshake()
    (frame,) = link.frames(*datagrams[0])
    heard = [frame] * attempts + with_acks(link.all_frames(datagrams))
    totals = findings_of(heard).handshakes[0].totals
    assert totals.air_bytes == air_bytes(heard + [ack(frame)] * implied)


@given(st.integers(0, 10_000), st.integers(2, 3), st.integers(0, 12))
def test_sniffers_that_lag_and_miss_frames_add_up_to_what_was_sent(seed, count, lag):
    """The first sniffer hears the retries, and each frame is missed by one sniffer at most."""
    rng, sent = random.Random(seed), with_acks(Link().all_frames(Dtls().handshake()))
    sent[4:4] = sent[4:5] * 2
    reports = [
        (place + lag * sniffer, str(sniffer), frame)
        for place, frame in enumerate(sent)
        for deaf in [rng.randrange(10) if 6 < place < len(sent) - 2 and place % 5 == 0 else None]
        for sniffer in range(count)
        if sniffer != deaf
    ]
    _, sniffers, heard = zip(*sorted(reports), strict=True)
    findings = find_handshakes(dissected(heard, sniffers))
    (handshake,) = findings.handshakes
    assert (handshake.reason, handshake.totals.retries, handshake.totals.retransmissions) == (
        None,
        2,
        0,
    )
    assert handshake.totals.air_bytes == air_bytes(sent)
    assert findings.copies == len(heard) - len(sent)


def test_a_capture_in_which_every_frame_is_doubled_gets_advice():
    frames = [each for frame in Link().all_frames(Edhoc().handshake()) for each in (frame, frame)]
    assert "mergecap -I none" in findings_of(frames).warnings[0]


def forwarded(datagrams, route=(1, 8, 9, 2)):
    """The frames of each hop, whose IPv6 headers name the two ends."""
    ends = Link(compression="identifiers")
    hops = [
        Link(pair, sequences={I: 40 * n, R: 40 * n + 128}) for n, pair in enumerate(pairwise(route))
    ]
    for hop in hops:
        hop.headers = ends.headers
    return [
        [hop.frames(sender, payload) for hop in (hops if sender == I else hops[::-1])]
        for sender, payload in datagrams
    ]


@pytest.mark.parametrize("datagrams", [Edhoc().handshake(), Dtls().handshake()])
def test_each_hop_of_a_mesh_counts_on_air_and_is_no_retransmission(datagrams):
    journeys = forwarded([datagrams[0], *datagrams])
    journeys[0].pop()  # lost before its last hop, and so sent again
    heard = with_acks([frame for hops in journeys for hop in hops for frame in hop])
    findings = findings_of(heard)
    (handshake,) = findings.handshakes
    assert (handshake.reason, handshake.totals.retransmissions, findings.other_frames) == (
        None,
        1,
        0,
    )
    assert sorted(message.hops for message in handshake.messages) == [2] + [3] * len(datagrams)
    assert handshake.totals.total_bytes == sum(len(f) for hops in journeys[1:] for f in hops[0])
    assert handshake.totals.air_bytes == air_bytes(heard)


@pytest.mark.parametrize(
    ("cuts", "repeats"),
    [
        ([(0, None), (0, 50), (50, None)], [0, 1, 1]),
        ([(0, 50), (0, None)], [1, 0]),
        ([(60, None), (0, 60), (0, 30), (30, 90), (90, None)], [0, 0, 1, 1, 1]),
    ],
)
def test_a_message_sent_again_with_other_boundaries_counts_once(cuts, repeats):
    dtls = Dtls(psk=True)
    hellos = [dtls.hello(I, 0, part=slice(*cut)) for cut in cuts]
    rest = [*dtls.server_flight(sequence=0), dtls.finished(I), dtls.ack(R, 1)]
    handshake = only_handshake(hellos + rest)
    assert handshake.complete
    assert [message.retransmission for message in handshake.messages] == repeats + [0] * len(rest)


@pytest.mark.parametrize(("lost", "more_records"), [(0, 0), (1, 1), (2, 0)])
def test_a_flight_that_is_split_anew_after_a_loss_counts_each_byte_once(lost, more_records):
    """OpenSSL fills its datagrams at first, and then repeats each message in its own."""
    dtls = Dtls(suite=0xC0AE)

    def part(kind, size, start=0, end=None):
        return R, dtls.plaintext(kind, kind - 9, bytes(size), slice(start, end))

    first = [
        packed([dtls.hello(R, 1), part(11, 858, 0, 400)]),
        packed([part(11, 858, 400), part(12, 145, 0, 60)]),
        packed([part(12, 145, 60), part(13, 8), part(14, 0)]),
    ]
    again = [dtls.hello(R, 1), part(11, 858, 0, 550), part(11, 858, 550)]
    again += [part(12, 145), part(13, 8), part(14, 0)]
    whole = dtls.handshake_1_2()
    handshake = only_handshake([*whole[:3], *first[:lost], *first[lost + 1 :], *again, *whole[8:]])
    clean_bytes = sum(len(payload) for _, payload in [*whole[:3], *first, *whole[8:]])
    assert handshake.complete
    assert handshake.totals.content_bytes == clean_bytes + more_records * (13 + 12)


@pytest.mark.parametrize("cut", [2, 3, 4])
def test_encrypted_records_that_are_packed_anew_count_once(cut):
    dtls = Dtls()
    first, again = dtls.server_flight(), dtls.server_flight()
    before, after = dtls.cookie_exchange(), [*dtls.client_flight(), dtls.ack(R, 3)]
    sent = [packed(first[:5]), packed(again[:cut]), packed(again[cut:])]
    handshake = only_handshake(before + sent + after)
    assert handshake.complete
    assert handshake.totals.content_bytes == sum(len(p) for _, p in before + first + after)


@pytest.mark.parametrize(
    ("size", "again"), [(861, (400, 400, 61)), (1500, (1500,)), (1500, (750, 750))]
)
def test_an_encrypted_certificate_sent_again_with_other_boundaries_counts_once(size, again):
    dtls = Dtls(certificate_bytes=size)
    repeat = [dtls.message(R, each) for each in (2, 17, *again, 75, 32)]
    whole = dtls.handshake()
    turn = len(dtls.cookie_exchange() + dtls.server_flight())
    handshake = only_handshake(whole[:turn] + repeat + whole[turn:])
    assert (handshake.reason, handshake.totals.retransmissions) == (None, len(repeat))
    assert handshake.totals.content_bytes == sum(len(payload) for _, payload in whole)


@given(st.integers(100, 2500))
@example(1185)  # its last fragment and the signature add up to an RSA signature
def test_a_repeated_finished_is_no_part_of_the_signature(size):
    dtls = Dtls(certificate_bytes=size)
    whole = dtls.handshake()
    handshake = only_handshake([*whole[:-1], dtls.finished(I), whole[-1]])
    assert (handshake.reason, handshake.totals.retransmissions) == (None, 1)
    assert names(handshake).count("CertificateVerify") == 2
