"""Find the handshakes in a capture, and count their bytes.

    findings, is_whole = analyse_capture(Path("capture.pcapng"))
    for handshake in findings.handshakes:
        print(handshake.protocol, handshake.complete, handshake.totals.total_bytes)

The stages are frames (`dissect`), distinct data frames (`mac`), datagrams (`datagrams`), one reader
for each protocol, and the counting (`findings`). For speed, the stages up to the DTLS reader are
generators, which run while tshark is still reading.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import filterfalse, tee
from pathlib import Path

from hsbench.roles import ROLES, peer
from hsbench.sniffer import coap, dtls, edhoc, kudos, mac, sniffers, tcp, tls_flows, tls_over_coap
from hsbench.sniffer.datagrams import Datagram, reassemble
from hsbench.sniffer.dissect import Capture, open_captures
from hsbench.sniffer.dtls_records import UNIFIED, parse_records
from hsbench.sniffer.findings import (
    UNNAMED,
    Findings,
    Handshake,
    Message,
    SenderCount,
    joined_names,
)
from hsbench.sniffer.frame import Endpoint, Frame
from hsbench.sniffer.ieee802154 import STANDARD_FRAME_RETRIES
from hsbench.sniffer.known import OF_A_RUN, Known
from hsbench.sniffer.tls import CERTIFICATE, CERTIFICATE_VERIFY, EARLY_ANSWER, EARLY_DATA
from hsbench.sniffer.trailers import FcsMode
from hsbench.sniffer.upkeep import Upkeep, is_management, is_polling

_DOUBLED_SHARE = 0.95
_LATE_EARLY_ANSWER = (
    "whose early data has no response that can be told from later data, so their bytes may lack it"
)


def analyse_capture(
    path: Path, fcs: FcsMode = "auto", key_log: Path | None = None, network_key: bytes | None = None
) -> tuple[Findings, bool]:
    """Return a file's findings, and whether it is intact and has only complete handshakes."""
    return analyse_captures([path], fcs, key_log, network_key)[0]


def analyse_captures(
    paths: Sequence[Path],
    fcs: FcsMode = "auto",
    key_log: Path | None = None,
    network_key: bytes | None = None,
) -> list[tuple[Findings, bool]]:
    """Like `analyse_capture`, for several files; quicker than one by one."""
    with closing(open_captures(paths, fcs, network_key)) as captures:
        return [_analysed(capture, key_log) for capture in captures]


def _analysed(capture: Capture, key_log: Path | None) -> tuple[Findings, bool]:
    secrets = None
    if key_log or capture.key_log:
        from hsbench.sniffer.keys import read_key_log  # its libraries are slow to load

        secrets = read_key_log(key_log, capture.key_log)
    if capture.is_one_radio:
        findings = _findings(capture.frames, mac.transmissions(capture.arriving), Known(secrets))
    else:
        findings = find_handshakes(list(capture.arriving), Known(secrets))
    handshakes = findings.handshakes
    if capture.truncated and handshakes and not handshakes[-1].complete:
        handshakes[-1].reason = f"the file is truncated: {handshakes[-1].reason}"
    warnings = findings.warnings = capture.warnings + findings.warnings
    if capture.frames and not handshakes:
        warnings.append(f"no EDHOC, DTLS or TLS handshake in {len(capture.frames)} packets")
    is_whole = bool(handshakes) and not capture.truncated and all(h.complete for h in handshakes)
    return findings, is_whole


def _all_handshakes(
    dtls_handshakes: list[Handshake], everything: list[Datagram], known: Known
) -> tuple[list[Handshake], list[Message]]:
    """All handshakes in order, and the CoAP that belongs to none."""
    updates, transfers = kudos.find_updates(coap.find_transfers(_udp(everything)))
    edhoc_handshakes, transfers = edhoc.find_handshakes(transfers)
    tls_handshakes, transfers = tls_over_coap.find_handshakes(transfers, known)
    handshakes = dtls_handshakes + updates + edhoc_handshakes + tls_handshakes
    used = {message.datagram for handshake in handshakes for message in handshake.messages}
    unused = [datagram for datagram in everything if datagram not in used]
    handshakes += edhoc.find_bare_handshakes(_udp(unused))
    segments = [each for each in unused if each.tcp_sequence is not None and each.size_bytes]
    for flows in (_udp(unused), segments):
        handshakes += tls_flows.find_handshakes(flows, known)
    handshakes.sort(key=lambda handshake: handshake.messages[0].datagram.place)
    tcp.add_bare_segments(handshakes, (each for each in unused if each.tcp_sequence is not None))
    _attach_headless(handshakes, [datagram for datagram in unused if datagram.is_headless])
    plain = [part.message(part.plain_name) for transfer in transfers for part in transfer.parts]
    return handshakes, plain


def _udp(datagrams: list[Datagram]) -> list[Datagram]:
    return [each for each in datagrams if each.tcp_sequence is None and not each.is_headless]


def find_handshakes(
    frames: Sequence[Frame], known: Known = OF_A_RUN, max_retries: int = STANDARD_FRAME_RETRIES
) -> Findings:
    """Analyse a capture's frames, or any slice of them.

    A frame with no ACK and fewer than `max_retries` retries gets an implied ACK; 0 implies none.
    """
    distinct = sniffers.merged(frames)
    sent = list(mac.transmissions(distinct, max_retries))
    return replace(_findings(distinct, sent, known), copies=len(frames) - len(distinct))


def _findings(
    frames: Sequence[Frame], transmissions: Iterable[mac.Transmission], known: Known
) -> Findings:
    """`frames` may still be growing: it is read only after `transmissions` is exhausted."""
    streamed, kept_transmissions = tee(transmissions)
    arriving, kept_datagrams = tee(reassemble(filterfalse(is_polling, streamed)))
    # This runs while tshark is still reading.
    dtls_handshakes = dtls.find_handshakes(arriving, known)
    sent, datagrams = list(kept_transmissions), []
    upkeep = Upkeep(polling=list(filter(is_polling, sent)))
    for datagram in kept_datagrams:
        if is_management(datagram):
            upkeep.management += datagram.all_parts
        else:
            datagrams.append(datagram)
    handshakes, plain = _all_handshakes(dtls_handshakes, datagrams, known)
    used = {message.datagram for handshake in handshakes for message in handshake.messages}
    counted = sum(
        part.frame.ip_fragments + part.retries + part.acks_seen
        for datagram in used
        for part in datagram.all_parts
    )
    unused = [datagram for datagram in datagrams if datagram not in used]
    unreadable = 0 if used else sum(each.frame.piece is None for each in sent) - len(upkeep.polling)
    doubts = _doubts(handshakes, sent)  # before `count` adds gaps to the reasons
    return Findings(
        handshakes=[handshake.count() for handshake in handshakes],
        plain_messages=[message.count() for message in _in_order(plain)],
        strays=_strays(_udp(unused)),
        senders=_senders(sent, upkeep),
        upkeep=upkeep,
        copies=0,
        other_frames=max(len(frames) - counted, 0),
        warnings=_warnings(frames, unused, unreadable)
        + _unopened(frames, used)
        + doubts
        + _ticket_doubts(handshakes),
    )


def _strays(datagrams: list[Datagram]) -> list[Message]:
    first: dict[frozenset[Endpoint], Endpoint] = {}
    messages = []
    for datagram in datagrams:
        opener = first.setdefault(datagram.ends, datagram.source)
        messages.append(Message(datagram, ROLES[datagram.source != opener], UNNAMED).count())
    return messages


def _in_order(messages: list[Message]) -> list[Message]:
    return sorted(messages, key=lambda message: message.datagram.place)


def _attach_headless(handshakes: list[Handshake], headless: list[Datagram]) -> None:
    """Give a datagram whose ports are unknown to the handshake that its two nodes were in."""
    by_link = defaultdict(list)
    for handshake in handshakes:
        by_link[frozenset(handshake.messages[0].datagram.link)].append(handshake)
    for datagram in headless:
        candidates = by_link[frozenset(datagram.link)]
        frame = datagram.place
        index = bisect_right(candidates, frame, key=lambda h: h.messages[0].datagram.place)
        for handshake in candidates[max(index - 1, 0) : index + 1]:
            starts = [m.datagram.place for m in handshake.messages if not m.is_data]
            if handshake.reason or min(starts, default=0) < frame < max(starts, default=0):
                first = handshake.messages[0]
                is_same = first.datagram.parts[0].frame.source == datagram.source.address
                direction = first.direction if is_same else peer(first.direction)
                message = Message(datagram, direction, "unknown")
                message.retransmission = _was_retransmitted(message, handshake)
                handshake.messages.append(message)
                break


def _was_retransmitted(headless: Message, handshake: Handshake) -> bool:
    """Whether a datagram that lacks its first fragment was sent again, judging by its size.

    If not, it may have held a part of a long certificate, whose absence nothing else would show.
    """
    if handshake.reason:
        return False
    sent = [message for message in handshake.messages if message.direction == headless.direction]
    sent = _in_order([*sent, headless])
    place = next(index for index, message in enumerate(sent) if message is headless)
    size = headless.datagram.packet_bytes
    has_whole_copy = any(o.datagram.packet_bytes == size and not o.datagram.gap for o in sent)
    if not any(CERTIFICATE_VERIFY in message.name for message in sent[:place]):
        for neighbour in sent[max(place - 1, 0) : place + 2]:
            is_alike = neighbour.name == CERTIFICATE and neighbour.datagram.packet_bytes == size
            if is_alike or (CERTIFICATE in neighbour.name.split(" + ") and not has_whole_copy):
                return False
    return has_whole_copy or any(message.retransmission for message in handshake.messages)


def _senders(sent: list[mac.Transmission], upkeep: Upkeep) -> dict[str, SenderCount]:
    of_upkeep = {each.place: each.frame.source for each in (*upkeep.polling, *upkeep.management)}
    frames = Counter(each.frame.source for each in sent)
    frames.subtract(of_upkeep.values())
    retried = [each for each in sent if each.retries]
    retries = Counter(each.frame.source for each in retried for _ in range(each.retries))
    return {sender: SenderCount(count, retries[sender]) for sender, count in frames.items()}


def _is_surely_dtls(datagram: Datagram) -> bool:
    """An encrypted record's first byte proves little, but a length that fits the datagram does."""
    records = parse_records(datagram, "initiator", 0)
    has_length = bool(records) and (records[0].content_type != UNIFIED or datagram.payload[0] & 4)
    return bool(has_length) and datagram.payload.endswith(records[-1].body)


def _warnings(frames: Sequence[Frame], unused: list[Datagram], unreadable_frames: int) -> list[str]:
    """Warn of unread traffic, which could hide a handshake."""
    kinds = Counter(frame.kind for frame in frames)
    counts = {
        "frames with a bad FCS, which were not read": kinds["bad_fcs"],
        "frames with link-layer security, which were not read (for Thread, give --network-key)": (
            kinds["secured"]
        ),
        "data frames that hold no readable 6LoWPAN (ZigBee, for instance)": unreadable_frames,
        "Bluetooth packets whose sender the capture does not name, which were not read": (
            kinds["undirected"]
        ),
        "packets cut short by the capture's snapshot length": sum(
            frame.cut_bytes > 0 for frame in frames
        ),
        "datagrams without their first fragment, outside any handshake": sum(
            datagram.is_headless for datagram in unused
        ),
        "datagrams that look like DTLS but follow no hello, as if the capture began late": sum(
            _is_surely_dtls(datagram) for datagram in _udp(unused)
        ),
    }
    return [f"{what}: {count}" for what, count in counts.items() if count]


def _unopened(frames: Sequence[Frame], used: set[Datagram]) -> list[str]:
    if not (carried := [frame for frame in frames if frame.carrier]):
        return []
    read = {part.frame.number for datagram in used for part in datagram.all_parts}
    counts = Counter(frame.carrier for frame in carried if frame.number not in read)
    return [
        f"packets with TLS or DTLS inside {carrier}, which is not opened, so that its handshakes "
        f"are not counted: {count}"
        for carrier, count in counts.items()
    ]


def _ticket_doubts(handshakes: list[Handshake]) -> list[str]:
    """Call this after `count`."""
    if not (sure := [size for h in handshakes if (size := h.sure_content_bytes) is not None]):
        return []
    sizes = f"{min(sure)} to {max(sure)}" if min(sure) < max(sure) else sure[0]
    return [
        "handshakes whose session tickets cannot be told from data without --keylog, and whose "
        f"content is sure only up to Finished ({sizes} bytes): {len(sure)}"
    ]


def _lacks_early_answer(handshake: Handshake) -> bool:
    """Call this before `count`."""
    names = joined_names(message.name for message in handshake.messages).split(" + ")
    return (
        EARLY_DATA in names
        and EARLY_ANSWER not in names
        and any(m.is_data and m.direction == "responder" for m in handshake.messages)
    )


def _doubts(handshakes: list[Handshake], sent: list[mac.Transmission]) -> list[str]:
    doubts = Counter(h.doubt for h in handshakes if h.doubt and not h.reason)
    doubts.update(_LATE_EARLY_ANSWER for h in handshakes if _lacks_early_answer(h))
    lines = [f"handshakes {doubt}: {count}" for doubt, count in doubts.items()]
    if len(sent) > 3 and sum(each.retries > 0 for each in sent) > _DOUBLED_SHARE * len(sent):
        lines.append(
            "nearly every frame was heard more than once, and is counted as retried; if the file "
            "joins several sniffers' captures, join them with `mergecap -I none` instead"
        )
    return lines
