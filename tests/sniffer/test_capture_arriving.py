"""A capture is analysed while tshark reads it, and what comes late in the file still counts."""

import gc
import os
import signal
import threading
from contextlib import closing
from unittest.mock import Mock

import psutil
import pytest
from click.testing import CliRunner
from support.exchanges import Dtls, Edhoc
from support.wire import (
    I,
    Link,
    dissected,
    fcs,
    findings_of,
    udp_packet,
    with_acks,
    write_pcap,
    write_pcapng,
)

from hsbench.cli.main import cli
from hsbench.sniffer import dtls, mac, tshark
from hsbench.sniffer.datagrams import reassemble
from hsbench.sniffer.dissect import open_captures
from hsbench.sniffer.handshakes import analyse_capture

COUNT = 12
LINK = Link()
HANDSHAKES = [with_acks(LINK.all_frames(Dtls(seed).handshake())) for seed in range(COUNT)]
FRAMES = [frame for handshake in HANDSHAKES for frame in handshake]
WITH_FCS = [frame + fcs(frame) for frame in FRAMES]
AIR_BYTES = sum(len(frame) + 8 for frame in HANDSHAKES[0])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(tshark, "_BATCH_BYTES", 4096)
    monkeypatch.setattr(tshark, "_BATCH_PAUSE_S", 0)


def outcomes(path):
    return [(h.reason, h.totals.air_bytes) for h in analyse_capture(path)[0].handshakes]


def test_frames_come_before_the_file_has_been_read(tmp_path):
    with closing(open_captures([write_pcap(tmp_path / "c", WITH_FCS, 195)])) as captures:
        capture = next(captures)
        assert next(capture.arriving).number == 1
        assert len(capture.frames) < len(FRAMES) / 4


@pytest.mark.parametrize("missed", [0, 1])
def test_datagrams_come_before_the_frames_have_ended_even_after_a_gap(missed):
    sent = Link().all_frames([(I, bytes([number]) * 300) for number in range(100)])
    frames = iter(dissected(sent[:1] + sent[1 + missed :]))
    datagrams = reassemble(mac.transmissions(frames))
    assert (bool(next(datagrams).gap), next(datagrams).payload) == (missed, b"\1" * 300)
    assert len(list(frames)) > len(sent) / 2


def test_a_damaged_frame_is_never_read_wherever_it_stands(tmp_path):
    frames = []
    for number, frame in enumerate(WITH_FCS):
        if number % len(HANDSHAKES[0]) == 4:
            frames.append(frame[:30] + bytes([frame[30] ^ 1]) + frame[31:])
        frames.append(frame)
    assert outcomes(write_pcap(tmp_path / "c", frames, 195)) == [(None, AIR_BYTES)] * COUNT


def test_early_trailers_that_match_an_fcs_by_chance_do_not_decide(tmp_path):
    frames = [frame + b"\xc8\xea" for frame in FRAMES]
    frames[1:6:2] = WITH_FCS[1:6:2]
    findings, is_whole = analyse_capture(write_pcap(tmp_path / "c", frames, 195))
    assert (is_whole, len(findings.handshakes)) == (True, COUNT)
    assert "trailer of a TI" in findings.warnings[0]


def test_a_second_sniffer_that_joins_late_is_merged(tmp_path):
    path = write_pcapng(tmp_path / "c", FRAMES)
    interface = write_pcapng(tmp_path / "empty", []).read_bytes()
    interface = interface[int.from_bytes(interface[4:8], "little") :]
    packets = write_pcapng(tmp_path / "last", HANDSHAKES[-1]).read_bytes()
    packets, start = bytearray(packets[(tmp_path / "empty").stat().st_size :]), 0
    while start < len(packets):
        packets[start + 8] = 1  # the interface's number
        start += int.from_bytes(packets[start + 4 : start + 8], "little")
    path.write_bytes(path.read_bytes() + interface + packets)
    findings, _ = analyse_capture(path)
    assert [h.totals.air_bytes for h in findings.handshakes] == [AIR_BYTES] * COUNT
    assert findings.copies == len(HANDSHAKES[-1])


def test_a_link_of_another_kind_that_begins_late_is_read(tmp_path):
    packets = [udp_packet(*datagram, (49152, 5683)) for datagram in Edhoc().handshake()]
    parts = write_pcapng(tmp_path / "a", HANDSHAKES[0]), write_pcapng(tmp_path / "b", packets, 101)
    (tmp_path / "c").write_bytes(b"".join(part.read_bytes() for part in parts))
    findings, is_whole = analyse_capture(tmp_path / "c")
    assert (is_whole, [h.protocol for h in findings.handshakes]) == (True, ["dtls1.3", "edhoc"])


def test_a_late_fragment_still_joins_its_datagram():
    """Another pair's traffic, however much, does not make a datagram stale."""
    others = with_acks(Link((5, 6)).all_frames([(I, bytes(300))] * 40))
    (handshake,) = findings_of([*HANDSHAKES[0][:2], *others, *HANDSHAKES[0][2:]]).handshakes
    assert (handshake.reason, handshake.totals.air_bytes) == (None, AIR_BYTES)


def test_a_failure_in_mid_file_leaves_no_process_and_no_timer(tmp_path, monkeypatch):
    def fail(datagrams, known):
        next(iter(datagrams))
        raise KeyboardInterrupt

    monkeypatch.setattr(dtls, "find_handshakes", fail)
    monkeypatch.setattr(os, "killpg", kill := Mock(wraps=os.killpg))
    with pytest.raises(KeyboardInterrupt):
        analyse_capture(write_pcap(tmp_path / "c", FRAMES))
    [(pid, sent)] = (call.args for call in kill.call_args_list)
    assert sent == signal.SIGKILL and not psutil.pid_exists(pid)
    timers = [each for each in threading.enumerate() if isinstance(each, threading.Timer)]
    assert all(timer.finished.is_set() for timer in timers)


@pytest.mark.parametrize(("name", "status"), [("c", 0), ("absent", 1)])
def test_the_command_turns_the_garbage_collector_on_again(name, status, tmp_path):
    write_pcap(tmp_path / "c", HANDSHAKES[0])
    done = CliRunner().invoke(cli, ["capture", str(tmp_path / name)])
    assert (done.exit_code, gc.isenabled()) == (status, True)
