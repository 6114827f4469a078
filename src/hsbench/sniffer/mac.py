"""Group the attempts at each data frame, and give every ACK to the frame that it answers."""

from collections.abc import Iterable
from dataclasses import dataclass

from hsbench.sniffer.frame import ACK_AIR_BYTES, Frame

_ACK_WINDOW_FRAMES = 8
"""An ACK follows its frame at once, but a distant node's frames may be recorded in between."""


@dataclass(slots=True)
class Transmission:
    """A distinct data frame, with all that was sent on its account."""

    frame: Frame
    last_attempt: Frame
    air_bytes: int
    acks: int
    """Seen or implied."""
    acks_seen: int = 0
    retries: int = 0


def _is_retry(frame: Frame, earlier: Frame) -> bool:
    return frame.sequence == earlier.sequence and frame.payload == earlier.payload


def transmissions(frames: Iterable[Frame]) -> list[Transmission]:
    """The distinct data frames (and plain UDP packets), in the order of their first attempts."""
    found = []
    latest: dict[tuple[str, str], Transmission] = {}
    unanswered: dict[int | None, Transmission] = {}
    for frame in frames:
        if frame.kind == "udp":
            found.append(Transmission(frame, frame, air_bytes=0, acks=0))
        elif frame.kind == "data":
            sent = latest.get((frame.source, frame.destination))
            if sent and _is_retry(frame, sent.frame):
                sent.retries += 1
                sent.last_attempt = frame
            else:
                acks = int(frame.ack_implied)
                sent = Transmission(frame, frame, air_bytes=acks * ACK_AIR_BYTES, acks=acks)
                latest[frame.source, frame.destination] = sent
                found.append(sent)
            sent.air_bytes += frame.air_bytes
            if frame.wants_ack:
                unanswered[frame.sequence] = sent
        elif frame.kind == "ack":
            sent = unanswered.pop(frame.sequence, None)
            if sent and frame.number - sent.last_attempt.number <= _ACK_WINDOW_FRAMES:
                sent.acks += 1
                sent.acks_seen += 1
                sent.air_bytes += frame.air_bytes
    return found
