"""What the capture says about one attempt, checked against the boards' counters."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from hsbench.analysis.energy import Window
from hsbench.analysis.run import boundary, by_datagram
from hsbench.analysis.run.nat import as_one_flow
from hsbench.analysis.run.windows import Windows
from hsbench.roles import ROLES, Role
from hsbench.runs.facts import TLS, over_tcp
from hsbench.runs.manifest import Attempt, Manifest, Result, TrafficRecord
from hsbench.runs.tables import LAYERS
from hsbench.sniffer.findings import UNNAMED, Findings, Message, SenderCount, Totals
from hsbench.sniffer.frame import Frame
from hsbench.sniffer.handshakes import find_handshakes
from hsbench.sniffer.ieee802154 import MAX_FRAME_RETRIES
from hsbench.sniffer.known import OF_A_RUN
from hsbench.sniffer.tcp import is_bare

_REPEATS_UNKNOWN = (
    "repeated datagrams cannot be told from new ones, so only the air's figures are given"
)
_MISSED_RETRIES = "the sniffer missed retries that a board counted, so the air has no figures"
_EARLY_UNKNOWN = "the early transaction cannot be told from other datagrams, so there are no bytes"
_UNASKED = "the server sent more than its responses, perhaps a late ticket, so there are no bytes"
_EARLY_TIMEOUTS = (
    "timers fired in the traffic, on a link that lost nothing; its figures include the repeats"
)


@dataclass
class AirEvidence:
    messages: list[Message] = field(default_factory=list)
    data_messages: list[Message] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    """Columns of `handshakes.csv`; none if there is a problem."""
    problem: str | None = None
    doubt: str | None = None
    """Why some figures are left out, although the attempt counts."""
    findings: Findings | None = None

    def upkeep_figures(self, windows: Windows, traffic: TrafficRecord | None) -> dict[str, float]:
        """Thread's polls and MLE in each window, which must be on the sniffer's clock. Without a
        window, they are counted from the first frame of its messages to the last."""
        if self.findings is None:
            return {}
        figures: dict[str, float] = {}
        figures |= self.findings.upkeep_during(self.messages, _span_s(windows.handshake))
        if traffic:
            later = self.findings.upkeep_during(self.data_messages, _span_s(windows.traffic))
            figures |= {f"transaction_{k}": v / traffic.transactions for k, v in later.items()}
        return figures

    @property
    def last_message(self) -> str | None:
        seen = sorted(self.messages + self.data_messages, key=lambda m: m.datagram.place)
        return seen[-1].name if seen else None


def _span_s(window: Window | None) -> tuple[float, float] | None:
    return (window.start_s, window.start_s + (window.duration_ms or 0) / 1e3) if window else None


def _captured_from(findings: Findings, air: AirEvidence, role: Role) -> SenderCount:
    senders = {m.sender for m in air.messages + air.data_messages if m.direction == role}
    counts = [findings.senders[sender] for sender in senders]
    return SenderCount(sum(c.frames for c in counts), sum(c.retries for c in counts))


def _frame_count_problem(findings: Findings, air: AirEvidence, attempt: Attempt) -> str | None:
    for role, result in attempt.results.items():
        heard = _captured_from(findings, air, role).frames
        if result.frames_sent not in (None, heard):
            return f"the {role} sent {result.frames_sent} frames, but the capture holds {heard}"
    return None


def _missed_retries(findings: Findings, air: AirEvidence, attempt: Attempt) -> bool:
    return any(
        (result.retries or 0) > _captured_from(findings, air, role).retries
        for role, result in attempt.results.items()
    )


def _handshake_figures(messages: Sequence[Message], *, is_certain: bool) -> dict[str, float]:
    totals = Totals.of(messages)
    figures = {name: getattr(totals, name) for name in ("air_bytes", "air_time_ms", "retries")}
    figures["initiator_air_ms"] = sum(message.initiator_air_us for message in messages) / 1000
    if is_certain:
        figures |= {name: getattr(totals, name) for name in ("messages", "frames", *LAYERS)}
        figures["bytes"] = totals.total_bytes
    return figures


def _traffic_figures(
    data: Sequence[Message],
    traffic: TrafficRecord,
    result: Result | None,
    *,
    is_all_new: bool,
    is_all_traffic: bool,
    is_lossless: bool,
) -> dict[str, float]:
    """The figures of the last requests and responses. Earlier data was part of the handshake.

    An encrypted request that is sent again cannot be told from a new one, so sizes are taken
    for one message of each end, and only the air totals hold the repeats. Where all the data is
    known to be new, a transaction may be any number of datagrams.
    """
    count = traffic.transactions
    new = [m for m in data if not m.retransmission]
    fresh = {role: [m for m in new if m.direction == role and not is_bare(m)] for role in ROLES}
    if any(len(messages) < count for messages in fresh.values()):
        return {}
    is_even = all(len({m.datagram.size_bytes for m in fresh[r][-count:]}) == 1 for r in ROLES)
    has_sizes = is_all_new or is_even or all(message.name != UNNAMED for message in data)
    if result and result.long_transactions:
        sent = [m for m in data if m.direction == "initiator"]
        start = sent[(result.handshake_datagrams or 0) - (result.datagrams_sent or 0) :][0]
        fresh = {
            r: [m for m in fresh[r] if m.datagram.place >= start.datagram.place] for r in ROLES
        }
        has_sizes = is_lossless or all(message.coap_bytes for message in data)
    elif not is_all_new:
        fresh = {role: messages[-count:] for role, messages in fresh.items()}
    first = data[0] if is_all_traffic else fresh["initiator"][0]
    window = [m for m in data if m.datagram.place >= first.datagram.place]
    request, response = (Totals.of(fresh[role]) for role in ROLES)

    def payload_bytes(totals: Totals) -> float:
        return (totals.coap_bytes + totals.content_bytes) / count

    figures = {
        "transaction_air_bytes": sum(m.air_bytes for m in window) / count,
        "transaction_initiator_air_ms": sum(m.initiator_air_us for m in window) / 1000 / count,
    }
    if has_sizes:
        ack_bytes = Totals.of(filter(is_bare, window)).total_bytes
        whole_bytes = request.total_bytes + response.total_bytes + ack_bytes
        figures["transaction_bytes"] = whole_bytes / count
        request_bytes, response_bytes = traffic.unprotected_bytes(result)
        figures["request_overhead_bytes"] = payload_bytes(request) - request_bytes
        figures["response_overhead_bytes"] = payload_bytes(response) - response_bytes
    return figures


def _by_message_names(findings: Findings, attempt: Attempt) -> AirEvidence:
    """The attempt as the capture alone shows it."""
    handshakes, initiator = findings.handshakes, attempt.results.get("initiator")
    air = AirEvidence(
        messages=[message for handshake in handshakes for message in handshake.messages],
        data_messages=[message for handshake in handshakes for message in handshake.data_messages],
    )
    if not handshakes and findings.plain_messages and not (initiator and initiator.duration_us):
        air.data_messages = findings.plain_messages  # the baseline, which has no handshake
    elif not handshakes:
        air.problem = "the capture holds no handshake"
    elif not handshakes[-1].complete:
        air.problem = f"the capture is incomplete: {handshakes[-1].reason}"
    return air


def _by_datagram(
    findings: Findings, named: AirEvidence, results: by_datagram.Results
) -> AirEvidence | None:
    """Split the capture by the boards' datagram counts. Returns None if `named` should be used
    instead, whose `problem` may then have been set."""
    flow = by_datagram.own_flow(findings, results)
    disagreement = by_datagram.disagreement(flow, results)
    known = {message.datagram for message in named.messages + named.data_messages}
    if not named.problem and all(message.datagram in known for message in flow):
        # After a loss, a datagram may still be queued, or be dropped without going on the air.
        named.problem = None if by_datagram.was_lossy(results) else disagreement
        return None
    if findings.handshakes and named.problem and disagreement:
        return None  # the handshake's reader has named what is missing
    messages, data, is_certain = by_datagram.count(flow, results)
    gaps = (m.datagram.gap for m in messages if m.datagram.gap and not m.retransmission)
    problem = disagreement or next((f"the capture is incomplete: {gap}" for gap in gaps), None)
    return AirEvidence(
        messages, data, problem=problem, doubt=None if is_certain else _REPEATS_UNKNOWN
    )


def traffic_retransmissions(attempt: Attempt, manifest: Manifest, air: AirEvidence | None) -> int:
    """How many of the timeouts that the boards counted came after the handshake. Only the
    initiator has a timer then, and each time it sends one request again."""
    result = attempt.results.get("initiator")
    if result is None or not result.traffic_us:
        return 0
    if air and over_tcp(manifest.config):  # there, the responder has a timer too
        repeats = sum(m.retransmission and not is_bare(m) for m in air.data_messages)
        return min(repeats, sum(each.retransmissions for each in attempt.results.values()))
    requests = [m for m in air.data_messages if m.direction == "initiator"] if air else []
    begun = result.transactions + (not result.ok)
    if air and manifest.config.protocol == TLS:  # a long response takes a request for each block
        repeats = sum(message.retransmission for message in requests)
    elif result.datagrams_sent is None or result.handshake_datagrams is None:
        repeats = len(requests) - result.early_transactions - begun
    else:
        repeats = result.datagrams_sent - result.handshake_datagrams - begun
    return min(max(repeats, 0), result.retransmissions)


def read_air(frames: Sequence[Frame], attempt: Attempt, manifest: Manifest) -> AirEvidence:
    first, end = attempt.frames or (0, 0)
    # Only the emulated bench injects loss, and there a missing ACK is one that was never sent.
    max_retries = 0 if manifest.loss else MAX_FRAME_RETRIES
    results, traffic, known = attempt.results, manifest.config.traffic, OF_A_RUN
    initiator = results.get("initiator")
    if traffic and initiator and initiator.transactions:
        mean_bytes = traffic.unprotected_bytes(initiator)[1]
        known = known._replace(responses=initiator.transactions, mean_response_bytes=mean_bytes)
    findings = find_handshakes(as_one_flow(frames[first:end], manifest), known, max_retries)
    air, counted = _by_message_names(findings, attempt), None
    if by_datagram.has_counters(results):
        air = (counted := _by_datagram(findings, air, results)) or air
    if air.problem and any(frame.kind == "secured" for frame in frames[first:end]):
        air.problem += "; it has secured frames, and the run has no network key for them"
    if end > len(frames):
        air.problem = "the capture ends before this handshake does"
    air.problem = air.problem or _frame_count_problem(findings, air, attempt)
    if air.problem or (counted and not all(result.ok for result in results.values())):
        return air
    protocol = findings.handshakes[-1].protocol if findings.handshakes and not counted else None
    is_all_traffic = protocol in ("dtls1.3", "dtls1.2")
    if traffic and initiator and initiator.datagrams_sent:
        messages, data = air.messages, air.data_messages
        if protocol == "tls1.3" and boundary.has_unasked_bytes(data, initiator, traffic):
            return replace(air, doubt=_UNASKED)
        if protocol == "dtls1.3" and initiator.early_transactions:
            if not (split := boundary.with_early_transaction(messages, data, initiator)):
                return replace(air, doubt=_EARLY_UNKNOWN)
            air.messages, air.data_messages = split
    air.findings = findings
    air.figures = _handshake_figures(air.messages, is_certain=not air.doubt)
    if traffic:
        is_lossless = not by_datagram.was_lossy(results)
        is_all_new = counted is not None and is_lossless
        figures = _traffic_figures(
            air.data_messages,
            traffic,
            initiator,
            is_all_new=is_all_new,
            is_all_traffic=is_all_traffic,
            is_lossless=is_lossless,
        )
        air.figures |= figures
        air.problem = None if figures else "the capture lacks some of the transactions"
    if Totals.of(air.messages + air.data_messages).lacks_air_time:
        air.figures = {k: v for k, v in air.figures.items() if not k.endswith("_ms")}
    if _missed_retries(findings, air, attempt):
        air.doubt = air.doubt or _MISSED_RETRIES
        air.figures = {k: v for k, v in air.figures.items() if "air_" not in k and k != "retries"}
    is_clean = manifest.source == "emulated" and not manifest.loss
    if is_clean and traffic_retransmissions(attempt, manifest, air):
        air.doubt = air.doubt or _EARLY_TIMEOUTS
    return air
