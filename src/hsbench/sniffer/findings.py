"""What a capture holds: handshakes, their messages, and all that belongs to none."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from hsbench.roles import Role
from hsbench.sniffer.datagrams import Datagram

Protocol = Literal["edhoc", "dtls1.3", "dtls1.2", "tls1.3", "tls1.2"]


@dataclass(slots=True)
class Message:
    """A UDP datagram or TCP segment. Frames and layers count each data frame of one hop once."""

    name: str
    name_inferred: bool
    """It is encrypted, so the name comes from its epoch, direction, size and place."""
    direction: Role
    """Who sent it."""
    sender: str
    """The MAC address, or the IP address in a plain IP capture."""
    frames: int
    mac_bytes: int
    sixlowpan_bytes: int
    """With the compressed IPv6 and UDP headers."""
    coap_bytes: int
    content_bytes: int
    air_bytes: int
    """Every attempt and ACK on every hop, with PHY header and FCS."""
    air_us: float
    initiator_air_us: float
    """The part of `air_us` for which the initiator's radio was sending."""
    hops: int
    acks: int
    """Seen or implied."""
    acks_seen: int
    retries: int
    retransmission: bool
    """Sent only because of loss: a repeat, an abandoned copy, or an ACK that asks for a repeat."""
    datagram: Datagram
    first_frame: int
    time_s: float
    end_time_s: float
    """The sniffer's timestamps are for drawing only: they are not durations."""

    @property
    def total_bytes(self) -> int:
        return self.mac_bytes + self.sixlowpan_bytes + self.coap_bytes + self.content_bytes


@dataclass(slots=True)
class Totals:
    """Messages, frames and layers leave retransmissions out; the other figures take them in."""

    messages: int = 0
    frames: int = 0
    mac_bytes: int = 0
    sixlowpan_bytes: int = 0
    coap_bytes: int = 0
    content_bytes: int = 0
    total_bytes: int = 0
    air_bytes: int = 0
    air_time_ms: float = 0
    acks: int = 0
    acks_seen: int = 0
    retries: int = 0
    retransmissions: int = 0
    retransmitted_frames: int = 0

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Totals":
        totals, air_us = cls(), 0.0
        for message in messages:
            air_us += message.air_us
            totals.air_bytes += message.air_bytes
            totals.acks += message.acks
            totals.acks_seen += message.acks_seen
            totals.retries += message.retries
            if message.retransmission:
                totals.retransmissions += 1
                totals.retransmitted_frames += message.frames
            else:
                totals.messages += 1
                totals.frames += message.frames
                totals.mac_bytes += message.mac_bytes
                totals.sixlowpan_bytes += message.sixlowpan_bytes
                totals.coap_bytes += message.coap_bytes
                totals.content_bytes += message.content_bytes
                totals.total_bytes += message.total_bytes
        totals.air_time_ms = air_us / 1000
        return totals

    def to_json(self) -> dict[str, Any]:
        return {
            "messages": self.messages,
            "frames": self.frames,
            "bytes": _layers_json(self),
            "air": {
                "bytes": self.air_bytes,
                "time_ms": self.air_time_ms,
                "acks": self.acks,
                "acks_seen": self.acks_seen,
                "retries": self.retries,
            },
            "retransmissions": self.retransmissions,
            "retransmitted_frames": self.retransmitted_frames,
        }


def _layers_json(counted: Message | Totals) -> dict[str, int]:
    return {
        "mac": counted.mac_bytes,
        "sixlowpan": counted.sixlowpan_bytes,
        "coap": counted.coap_bytes,
        "content": counted.content_bytes,
        "total": counted.total_bytes,
    }


def _message_json(message: Message) -> dict[str, Any]:
    return {
        "name": message.name,
        "name_inferred": message.name_inferred,
        "direction": message.direction,
        "first_frame": message.first_frame,
        "frames": message.frames,
        "bytes": _layers_json(message),
        "air_bytes": message.air_bytes,
        "hops": message.hops,
        "retries": message.retries,
        "retransmission": message.retransmission,
    }


@dataclass(frozen=True, slots=True)
class Handshake:
    protocol: Protocol
    reason: str | None
    """Why it is incomplete."""
    initiator: str
    """Address and UDP port."""
    responder: str
    messages: list[Message]
    """In order, with retransmissions."""
    data_messages: list[Message]
    """What the same flow carried afterwards."""
    totals: Totals
    """Of `messages`."""

    @property
    def complete(self) -> bool:
        return self.reason is None

    @property
    def retransmissions(self) -> int:
        return self.totals.retransmissions

    def to_json(self) -> dict[str, Any]:
        return {
            "protocol": self.protocol,
            "complete": self.complete,
            "reason": self.reason,
            "initiator": self.initiator,
            "responder": self.responder,
            **self.totals.to_json(),
            "message_list": [_message_json(message) for message in self.messages],
            "data": Totals.of(self.data_messages).to_json(),
        }


class SenderCount(NamedTuple):
    """What a radio's own counters should say."""

    frames: int
    """Distinct data frames, whatever they carry."""
    retries: int


@dataclass(frozen=True, slots=True)
class Findings:
    handshakes: list[Handshake]
    """In the order of their first frames."""
    plain_messages: list[Message]
    """Unprotected CoAP outside any handshake; the client counts as the initiator."""
    strays: list[Message]
    """Every datagram outside any handshake, CoAP or not. Who spoke first counts as initiator."""
    senders: dict[str, SenderCount]
    """By `Message.sender`."""
    copies: int
    """Packets that are a second sniffer's report of the same frame."""
    other_frames: int
    """Packets of no handshake and of no handshake's data. Plain CoAP is among them."""
    warnings: list[str]

    def incomplete(self, limit: int = 10) -> list[str]:
        """A line for each of the first incomplete handshakes."""
        lines = [
            f"handshake {number} is incomplete: {handshake.reason}"
            for number, handshake in enumerate(self.handshakes, 1)
            if handshake.reason
        ]
        more = [f"{len(lines) - limit} more handshakes are incomplete"] * (len(lines) > limit)
        return lines[:limit] + more

    def to_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "handshakes": [handshake.to_json() for handshake in self.handshakes],
            "copies": self.copies,
            "other_frames": self.other_frames,
            "warnings": self.warnings,
        }
