"""What the capture says about one attempt, checked against the boards' counters."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hsbench.analysis.run.manifest import Attempt, Manifest
from hsbench.analysis.run.tables import LAYERS
from hsbench.roles import ROLES
from hsbench.sniffer.findings import Findings, Message, Totals
from hsbench.sniffer.frame import Frame
from hsbench.sniffer.handshakes import find_handshakes

REQUEST_BYTES = 7
"""The unprotected GET of a transaction."""


@dataclass
class AirEvidence:
    messages: list[Message] = field(default_factory=list)
    data_messages: list[Message] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)
    """Columns of `handshakes.csv`; none if there is a problem."""
    problem: str | None = None

    @property
    def last_message(self) -> str | None:
        seen = sorted(self.messages + self.data_messages, key=lambda m: m.first_frame)
        return seen[-1].name if seen else None


def _against_counters(findings: Findings, air: AirEvidence, attempt: Attempt) -> str | None:
    for role, result in attempt.results.items():
        if result.frames_sent is None:
            continue
        senders = {m.sender for m in air.messages + air.data_messages if m.direction == role}
        heard = sum(findings.senders[sender].frames for sender in senders)
        if heard != result.frames_sent:
            return f"the {role} sent {result.frames_sent} frames, but the capture holds {heard}"
    return None


def _handshake_figures(totals: Totals) -> dict[str, float]:
    same = ("messages", "frames", *LAYERS, "air_bytes", "air_time_ms", "retries")
    return {**{name: getattr(totals, name) for name in same}, "bytes": totals.total_bytes}


def _traffic_figures(data: Sequence[Message], count: int, response_bytes: int) -> dict[str, float]:
    """Of the last `count` requests and responses, since earlier data rode with the handshake.

    An encrypted request that is sent again cannot be told from a new one, so sizes are taken
    for one message of each end, and only the air total holds the repeats.
    """
    fresh = {
        role: [m for m in data if m.direction == role and not m.retransmission][-count:]
        for role in ROLES
    }
    if any(len(messages) < count for messages in fresh.values()):
        return {}
    begins = fresh["initiator"][0].first_frame
    request, response = (Totals.of(fresh[role]) for role in ROLES)

    def payload_bytes(totals: Totals) -> float:
        return (totals.coap_bytes + totals.content_bytes) / count

    return {
        "transaction_bytes": (request.total_bytes + response.total_bytes) / count,
        "transaction_air_bytes": sum(m.air_bytes for m in data if m.first_frame >= begins) / count,
        "request_overhead_bytes": payload_bytes(request) - REQUEST_BYTES,
        "response_overhead_bytes": payload_bytes(response) - response_bytes,
    }


def read_air(frames: Sequence[Frame], attempt: Attempt, manifest: Manifest) -> AirEvidence:
    first, end = attempt.frames or (0, 0)
    findings = find_handshakes(frames[first:end])
    handshakes = findings.handshakes
    air = AirEvidence(
        messages=[message for handshake in handshakes for message in handshake.messages],
        data_messages=[message for handshake in handshakes for message in handshake.data_messages],
    )
    if manifest.config.protocol == "coap":
        air.data_messages = findings.plain_messages
    elif not handshakes:
        air.problem = "the capture holds no handshake"
    elif not handshakes[-1].complete:
        air.problem = f"the capture is incomplete: {handshakes[-1].reason}"
    if end > len(frames):
        air.problem = "the capture ends before this handshake does"
    air.problem = air.problem or _against_counters(findings, air, attempt)
    if air.problem is None:
        air.figures = _handshake_figures(Totals.of(air.messages))
        if traffic := manifest.config.traffic:
            figures = _traffic_figures(
                air.data_messages, traffic.transactions, traffic.response_bytes
            )
            air.figures |= figures
            air.problem = None if figures else "the capture lacks some of the transactions"
    return air
