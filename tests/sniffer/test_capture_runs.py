"""An attempt's capture against the boards' counters, for known protocols and unknown ones."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from support.exchanges import ACK, CON, CONTENT, GET, Dtls, Edhoc, Tls, coap, packed
from support.runs import recorded_config
from support.wire import I, Link, R, dissected, with_acks

from hsbench.analysis.run.air import read_air
from hsbench.analysis.run.heard import heard_in_window
from hsbench.analysis.run.judge import AttemptEvidence
from hsbench.runs.manifest import Attempt, ConfigRecord, Result, TrafficRecord

HEADER_BYTES = 30
HELLO, ANSWER, PROOF = (I, b"\x01" * 10), (R, b"\x02" * 200), (I, b"\x03" * 20)
TRAFFIC = [(I, b"\x04" * 15), (R, b"\x05" * 25)] * 2


def case(handshake, traffic=(), frames=None, initiator=None, transactions=2, loss=0, protocol="x"):
    """The boards count what these lists hold; the capture holds `frames`, by default the same."""
    sent = [*handshake, *traffic]
    frames = with_acks(Link().all_frames(sent)) if frames is None else frames
    results = {}
    for role in (I, R):
        own = sum(sender == role for sender, _ in sent)
        counters = {
            "ok": True,
            "fingerprint": "",
            "windows": 1,
            "duration_us": 1,
            "retransmissions": 0,
            "peak_stack": 0,
            "peak_heap": 0,
            "transactions": transactions * bool(traffic),
            "datagrams_sent": own,
            "datagrams_received": len(sent) - own,
            "handshake_datagrams": sum(sender == role for sender, _ in handshake),
        }
        results[role] = Result(**counters | ((role == I and initiator) or {}))
    attempt = Attempt(handshake=1, warmup=False, results=results, frames=(0, len(frames)))
    record = TrafficRecord(transactions=transactions, response_bytes=17) if traffic else None
    manifest = SimpleNamespace(
        source="emulated",
        loss=loss,
        setup=SimpleNamespace(server=None),
        config=ConfigRecord(**recorded_config("test", protocol, traffic=record)),
        bench=SimpleNamespace(measured=I, voltage_v=None, constants={}),
    )
    return AttemptEvidence(manifest, attempt, read_air(dissected(frames), attempt, manifest), {})


def read(*arguments, **options):
    return case(*arguments, **options).air


@pytest.mark.parametrize(("attempts", "loss", "acks"), [(4, 0, 1), (5, 0, 0), (1, 0.1, 0)])
def test_a_run_implies_an_ack_unless_our_firmware_gave_up_or_lost_it(attempts, loss, acks):
    """The firmware sends a frame five times at most, so after the fourth only an ACK stops it."""
    first, *rest = Link().all_frames([HELLO, ANSWER, PROOF])
    air = read([HELLO, ANSWER, PROOF], frames=[first] * attempts + with_acks(rest), loss=loss)
    assert air.messages[0].air_bytes == attempts * (len(first) + 8) + acks * 11


def test_an_unknown_protocol_is_counted_by_its_datagrams():
    neighbours = Link((7, 8)).all_frames([HELLO, ANSWER])
    frames = neighbours + with_acks(Link().all_frames([HELLO, ANSWER, PROOF, *TRAFFIC]))
    air = read([HELLO, ANSWER, PROOF], TRAFFIC, frames)
    assert air.problem is None
    assert [message.name for message in air.messages] == ["Datagram 1", "Datagram 2", "Datagram 3"]
    assert [air.figures[name] for name in ("messages", "frames", "content_bytes")] == [3, 5, 230]
    assert air.figures["transaction_bytes"] == 15 + 25 + 2 * HEADER_BYTES
    assert (air.figures["request_overhead_bytes"], air.figures["response_overhead_bytes"]) == (8, 8)
    own_bytes = 10 + 20 + 2 * (HEADER_BYTES + 8) + 3 * 11  # with its ACKs of the answer's frames
    assert air.figures["initiator_air_ms"] == pytest.approx(own_bytes * 0.032)


def test_a_transaction_may_be_several_datagrams():
    air = read([HELLO, ANSWER], [*TRAFFIC[:2], (R, b"\x06" * 5)], transactions=1)
    assert air.figures["transaction_bytes"] == 15 + 25 + 5 + 3 * HEADER_BYTES


def test_a_real_servers_separate_responses_count_whole_and_at_their_own_size():
    traffic = []
    for mid in (1, 2):
        traffic += [
            (I, coap(CON, GET, mid, [(11, b"hs")], token=b"")),
            (R, coap(ACK, 0, mid, token=b"")),
            (R, coap(CON, CONTENT, 70 + mid, payload=bytes(35), token=b"")),
            (I, coap(ACK, 0, 70 + mid, token=b"")),
        ]
    counted = {"duration_us": 0, "response_bytes": 2 * 40, "long_transactions": 2}
    figures = read([], traffic, transactions=2, initiator=counted).figures
    assert figures["transaction_bytes"] == 7 + 4 + 40 + 4 + 4 * HEADER_BYTES
    assert (figures["request_overhead_bytes"], figures["response_overhead_bytes"]) == (4, 4)


def test_a_datagram_or_fragment_that_the_sniffer_missed_is_named():
    handshake = [HELLO, ANSWER, PROOF]
    frames = Link().all_frames(handshake)
    problem = read(handshake, frames=frames[:-1]).problem
    assert problem == "the initiator sent 2 datagrams, but the capture holds 1"
    assert "a fragment of the datagram" in read(handshake, frames=frames[:2] + frames[3:]).problem


def test_equal_datagrams_are_repeats_only_after_a_loss():
    handshake = [HELLO, ANSWER, HELLO, ANSWER, PROOF]
    assert read(handshake).figures["messages"] == 5
    lossy = read(handshake, initiator={"retransmissions": 1})
    assert [message.retransmission for message in lossy.messages] == [0, 0, 1, 1, 0]
    assert lossy.figures["content_bytes"] == 230
    assert lossy.figures["air_bytes"] == read(handshake).figures["air_bytes"]


@pytest.mark.parametrize("again", [b"\x09" * 10, b"\x09" * 12])
def test_a_repeat_with_other_bytes_leaves_only_the_figures_of_the_air(again):
    air = read([HELLO, (I, again), ANSWER], TRAFFIC, initiator={"retransmissions": 1})
    assert (air.problem, "bytes" in air.figures, "air_bytes" in air.figures) == (None, False, True)
    assert "cannot be told" in air.doubt


def test_a_known_protocol_keeps_its_names_beside_datagrams_of_its_own():
    air = read(Edhoc().handshake(), TRAFFIC)
    assert [message.name for message in air.messages][:2] == ["message_1", "message_2"]
    assert (air.figures["coap_bytes"] > 0, len(air.data_messages)) == (True, 4)


def test_the_boards_vouch_for_a_handshake_that_ends_unlike_the_rfc():
    unacknowledged = Dtls().handshake()[:-1]
    air = read(unacknowledged)
    assert (air.problem, air.messages[-1].name, air.figures["messages"]) == (None, "Finished", 12)
    missed = read(Dtls().handshake(), frames=Link().all_frames(unacknowledged))
    assert missed.problem.endswith("closing ACK is missing")


def test_a_missed_part_of_a_certificate_is_caught_by_the_counters():
    whole = Dtls(certificate_bytes=3500).handshake()
    air = read(whole, frames=Link().all_frames(whole[:7] + whole[8:]))
    assert air.problem == "the responder sent 11 datagrams, but the capture holds 10"


def test_a_missed_ack_changes_nothing_and_a_missed_retry_withholds_the_air():
    handshake = Edhoc().handshake()
    frames = with_acks(Link().all_frames(handshake))
    assert read(handshake, frames=frames[:1] + frames[2:]).figures == read(handshake).figures
    unanswered = read(handshake, frames=frames[:1] + frames[2:], loss=0.1)
    assert unanswered.figures["air_bytes"] == read(handshake).figures["air_bytes"] - 11
    air = read(handshake, initiator={"retries": 1})
    assert (air.figures["content_bytes"], "air_bytes" in air.figures) == (103, False)
    assert "retries" in air.doubt


@pytest.mark.parametrize("sniffer", [True, False])
@pytest.mark.parametrize(("in_handshake", "in_traffic"), [(0, 2), (1, 0), (2, 1)])
def test_a_handshakes_retransmissions_leave_out_its_traffics(in_handshake, in_traffic, sniffer):
    handshake = [*[HELLO] * in_handshake, HELLO, ANSWER, PROOF]
    traffic = [*((I, bytes([6 + n]) * 15) for n in range(in_traffic)), *TRAFFIC]
    counters = {"retransmissions": in_handshake + in_traffic, "traffic_us": 1}
    whole = case(handshake, traffic, initiator=counters, loss=0.1)
    row = (whole if sniffer else replace(whole, air=None)).handshake_row({})
    assert row["retransmissions"] == in_handshake


def test_the_first_request_of_a_failed_transaction_is_no_retransmission():
    counters = {"ok": False, "transactions": 0, "traffic_us": 1, "retransmissions": 1 + 4}
    failed = case([HELLO, HELLO, ANSWER, PROOF], TRAFFIC[:1] * 5, initiator=counters, loss=0.1)
    assert failed.handshake_row({})["retransmissions"] == 1


def test_a_timer_that_fires_in_traffic_on_a_clean_link_is_a_doubt():
    counters = {"retransmissions": 1, "traffic_us": 1}
    air = read([HELLO, ANSWER, PROOF], [(I, b"\x06" * 15), *TRAFFIC], initiator=counters)
    assert "timers fired" in air.doubt and air.figures["messages"] == 3


def dtls_run(order, request_bytes=7, response_bytes=40, initiator=None):
    """A handshake and then, in `order`, requests (q), responses (r), tickets (T) and ACKs (A).

    Returns the run's figures, and those that the datagrams add up to.
    """
    dtls = Dtls(psk=True)
    kinds = {"q": (I, request_bytes), "r": (R, response_bytes), "T": (R, 65), "A": (I, 18)}
    handshake = dtls.handshake(mutual=False)
    later = [dtls.sealed(kinds[kind][0], 3, kinds[kind][1]) for kind in order]
    size = {kind: len(payload) for kind, (_, payload) in zip(order, later, strict=True)}
    air = read(handshake, later, transactions=order.count("r"), initiator=initiator)
    content = sum(len(payload) for _, payload in handshake) + size.get("T", 0) + size.get("A", 0)
    found = [air.figures.get(name) for name in ("content_bytes", "transaction_bytes")]
    return found, [content, size["q"] + size["r"] + 2 * HEADER_BYTES]


@pytest.mark.parametrize(
    "order",
    [
        *("TAqrqrqr", "TqArqrqr", "qTArqrqr", "qTrAqrqr", "qrTAqrqr", "qrqTArqr", "qrqrqrTA"),
        *("Tqrqrqr", "TAqrTAqrqr", "TqrqTrqr", "TqrTqArqr"),  # after a loss, as pion repeats it
    ],
)
def test_a_ticket_and_its_repeats_are_no_traffic_wherever_they_fall(order):
    found, expected = dtls_run(order)
    assert found == expected


@pytest.mark.parametrize(
    ("order", "request_bytes", "response_bytes"), [("qrqrqr", 34, 40), ("TAqrqrqr", 7, 65)]
)
def test_traffic_may_have_the_size_of_an_ack_or_a_ticket(order, request_bytes, response_bytes):
    found, expected = dtls_run(order, request_bytes, response_bytes)
    assert found == expected


@pytest.mark.parametrize("order", ["qTr", "qrT", "qrTA", "qTrTT", "qTrqrqr", "qrqTrqr", "TAqrqTr"])
def test_the_boards_sum_of_responses_tells_a_ticket_that_has_no_ack(order):
    found, expected = dtls_run(order, initiator={"response_bytes": 40 * order.count("r")})
    assert found == expected


@pytest.mark.parametrize("offers_to_resume", [True, False])
@pytest.mark.parametrize(
    "order",
    [
        *("TUBqrqr", "TUAAqrqr", "TAUAqrqr", "TUqrqr", "TUqBrqr", "qTUrBqr", "qrTAUAqr"),
        *("TTBqrqr", "TTAAqrqr", "qTTBrqr", "TTqrttBqr", "TTBqrttbqr", "TUqrtuBqr"),
        *("TtAqrqr", "qTrtAqr", "TqrtAqr", "qrTtAqr", "qrqrTAta", "TUBtubqrqr"),
        *("TAtaqrqr", "TqtAarqr"),
    ],
)
def test_each_ticket_and_each_ack_of_a_new_one_counts_once(order, offers_to_resume):
    """Tickets have two sizes (T, U), and the client acknowledges one (A) or two (B). Their small
    letters are repeats, and q and r are the traffic."""
    dtls = Dtls(psk=offers_to_resume)
    kinds = {"q": (I, 7), "r": (R, 40), "t": (R, 65), "u": (R, 80), "a": (I, 18), "b": (I, 34)}
    handshake = dtls.handshake(mutual=False)
    later = [dtls.sealed(sender, 3, size) for sender, size in map(kinds.get, order.lower())]
    new = [each for kind, each in zip(order, later, strict=True) if kind.isupper()]
    air = read(handshake, later, initiator={"response_bytes": 2 * 40})
    assert air.figures["content_bytes"] == sum(len(payload) for _, payload in handshake + new)
    assert air.figures["transaction_bytes"] == 7 + 40 + 2 * (22 + HEADER_BYTES)


@pytest.mark.parametrize("tickets", [(), (60,), (200, 200)])
def test_a_real_tls_server_that_sends_more_than_its_responses_leaves_no_bytes(tickets):
    tls = Tls()
    traffic = [*tls.post(tls.sealed(7), tls.sealed(*tickets, 90))]
    traffic += tls.post(tls.sealed(7), tls.sealed(20))
    air = read(tls.handshake(), traffic, initiator={"response_bytes": 90 + 20}, protocol="tls")
    assert (air.problem, bool(air.doubt), bool(air.figures)) == (None, bool(tickets), not tickets)


def early_run(window, traffic="qrqr", response_bytes=17, missing=0, **counters):
    """A handshake with early data, whose window goes on with these datagrams: the ClientHello (C),
    the server's flight (S), Finished (F), its ACK (A), requests (q), responses (r), tickets (T, U)
    and their ACK (B).

    The last `missing` requests of the window never go on the air. Returns what the run reads, and
    each window's datagrams.
    """
    dtls = Dtls(psk=True)
    kinds = {
        "C": lambda: dtls.hello(I, 0),
        "S": lambda: packed(dtls.server_flight(sequence=0)),
        "F": lambda: dtls.finished(I),
        "A": lambda: dtls.ack(R, 1),
        "T": lambda: dtls.sealed(R, 3, 65),
        "U": lambda: dtls.sealed(R, 3, 80),
        "B": lambda: dtls.ack(I, 2),
        "q": lambda: dtls.sealed(I, 3, 7),
        "r": lambda: dtls.sealed(R, 3, response_bytes),
    }
    first = [kinds["C"](), dtls.sealed(I, 1, 7), *(kinds[kind]() for kind in window)]
    second = [kinds[kind]() for kind in traffic]
    frames = with_acks(Link().all_frames(first + second))
    counters = {"early_transactions": 1, "retransmissions": window.count("q") + missing} | counters
    unsent = [kinds["q"]() for _ in range(missing)]
    return read(first + unsent, second, frames, counters, loss=0.1), first, second


def air_bytes(datagrams):
    """Each frame has a PHY header and a checksum of 8 bytes, and an ACK of 11."""
    return sum(len(frame) + 8 + 11 for frame in Link().all_frames(datagrams))


@pytest.mark.parametrize("traffic", ["qrqr", "qqrqrqr"])
@pytest.mark.parametrize(
    "window", ["SrFA", "SFAqr", "CSFAqr", "SFAqqr", "SFAqrqr", "SrFAqr", "SFrAqrqr", "SrCSFA"]
)
def test_the_early_transaction_counts_once_in_its_window_however_it_is_repeated(window, traffic):
    air, first, second = early_run(window, traffic)
    once = early_run("SrFA")[1]
    assert (air.problem, air.doubt) == (None, None)
    assert air.figures["messages"] == len(once)
    assert air.figures["content_bytes"] == sum(len(payload) for _, payload in once)
    assert air.figures["air_bytes"] == air_bytes(first)
    assert air.figures["transaction_air_bytes"] == air_bytes(second) / 2
    assert air.figures["transaction_bytes"] == 7 + 17 + 2 * (22 + HEADER_BYTES)


def test_a_second_ticket_is_no_response_to_early_data():
    air, first, _ = early_run("SFATUrB")
    assert air.figures["content_bytes"] == sum(len(payload) for _, payload in first)


@pytest.mark.parametrize(
    ("window", "options"),
    [
        ("SFAqr", {"missing": 1}),  # from either window, for all that the counts show
        ("SrFAqr", {"response_bytes": 18}),  # the size of an ACK
        ("SFrA", {"response_bytes": 18}),
    ],
)
def test_an_early_transaction_that_cannot_be_told_apart_leaves_no_bytes(window, options):
    air = early_run(window, **options)[0]
    assert (air.problem, air.figures) == (None, {})
    assert "early" in air.doubt


def test_a_window_counts_a_datagram_whole_that_holds_finished_and_data():
    dtls = Dtls(suite=0xC0AE)
    *sent, last = dtls.handshake_1_2()
    sent.append(packed([last, (R, dtls.record(23, bytes(30), 1))]))
    figures = heard_in_window(dissected(Link().all_frames(sent))).figures
    assert figures["messages"] == len(sent)
    assert figures["content_bytes"] == sum(len(payload) for _, payload in sent)


def test_the_traffics_bytes_on_air_hold_every_repeat_of_a_dtls_request():
    dtls = Dtls(psk=True)
    handshake = dtls.handshake(mutual=False)
    traffic = [dtls.sealed(sender, 3, 7) for sender in (I, R, I, I, R)]
    air = read(handshake, traffic, initiator={"retransmissions": 1}, loss=0.1)
    assert air.figures["transaction_air_bytes"] == air_bytes(traffic) / 2
