"""Read CoAP (RFC 7252), and group datagrams into transfers: a request and its response, with all
their blocks (RFC 7959), empty acknowledgements and retransmissions.

tshark is not asked, because it knows CoAP only by port and cannot read a datagram with a gap.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hsbench.roles import Role
from hsbench.sniffer.cursor import Cursor, TooShort
from hsbench.sniffer.datagrams import Datagram
from hsbench.sniffer.endpoint import Endpoint
from hsbench.sniffer.session import Labelled, missing

OSCORE, URI_PATH, EDHOC, BLOCK2, BLOCK1 = 9, 11, 21, 23, 27
CONFIRMABLE, ACKNOWLEDGEMENT, RESET = 0, 2, 3
EMPTY, POST, CONTINUE = 0, 2, 0x5F

_METHODS = ("GET", "POST", "PUT", "DELETE", "FETCH", "PATCH", "iPATCH")
_PAYLOAD_MARKER = 0xFF


class Block(NamedTuple):
    offset: int
    more: bool


class Coap(NamedTuple):
    type: int
    code: int
    message_id: int
    token: bytes
    options: dict[int, bytes]
    """The last value of each."""
    header_bytes: int
    """With the options and the payload marker."""
    payload: bytes

    @property
    def is_request(self) -> bool:
        return 0 < self.code <= len(_METHODS)

    @property
    def is_error(self) -> bool:
        return self.code >> 5 >= 4 or self.type == RESET

    @property
    def code_text(self) -> str:
        if self.code == EMPTY:
            return {ACKNOWLEDGEMENT: "ACK", RESET: "reset"}.get(self.type, "ping")
        return (
            _METHODS[self.code - 1] if self.is_request else f"{self.code >> 5}.{self.code & 31:02}"
        )

    def block(self, option: int) -> Block:
        value = int.from_bytes(self.options.get(option, b"")[:3])
        return Block((value >> 4) * (16 << min(value & 7, 6)), bool(value & 8))


def _extended(cursor: Cursor, nibble: int) -> int:
    if nibble == 15:
        raise TooShort
    if nibble == 14:
        return 269 + cursor.number(2)
    return 13 + cursor.byte() if nibble == 13 else nibble


def parse(data: bytes) -> Coap | None:
    """None unless the bytes are a well-formed CoAP message."""
    if len(data) < 4 or data[0] >> 6 != 1 or data[0] & 15 > 8:
        return None
    code = data[1]
    if code > len(_METHODS) and code >> 5 not in (2, 4, 5):
        return None
    cursor = Cursor(data, 4)
    options, number = {}, 0
    try:
        token = cursor.take(data[0] & 15)
        while cursor and (first := cursor.byte()) != _PAYLOAD_MARKER:
            number += _extended(cursor, first >> 4)
            options[number] = cursor.take(_extended(cursor, first & 15))
    except TooShort:
        return None
    message_id = int.from_bytes(data[2:4])
    return Coap(data[0] >> 4 & 3, code, message_id, token, options, cursor.position, cursor.rest())


@dataclass(slots=True, eq=False)
class Part:
    """One datagram of a transfer."""

    datagram: Datagram
    coap: Coap
    from_client: bool
    repeat: bool = False

    @property
    def block(self) -> Block:
        return self.coap.block(BLOCK1 if self.from_client else BLOCK2)

    @property
    def plain_name(self) -> str:
        """Its name if it carries nothing of a handshake."""
        coap = self.coap
        if coap.type == ACKNOWLEDGEMENT and coap.code >> 5 == 2 and not coap.payload:
            return "CoAP 2.31" if coap.code == CONTINUE else "CoAP ACK"
        return f"CoAP {coap.code_text}"

    def labelled(self, name: str, *, client: Role = "initiator", is_data: bool = False) -> Labelled:
        direction: Role = (
            "initiator" if self.from_client == (client == "initiator") else "responder"
        )
        header_bytes = self.coap.header_bytes
        return Labelled(self.datagram, direction, name, False, self.repeat, is_data, header_bytes)


@dataclass(slots=True, eq=False)
class Transfer:
    client: Endpoint
    server: Endpoint
    parts: list[Part] = field(default_factory=list)
    request: Coap | None = None
    """The first; None if it was not captured."""
    response: Coap | None = None
    """The last, other than 2.31 Continue."""
    _counted: dict[object, Part] = field(default_factory=dict)

    def carriers(self, from_client: bool) -> list[Part]:
        """The datagrams that make up one side's body."""
        return [
            part
            for part in self.parts
            if part.from_client == from_client and part.coap.payload and not part.repeat
        ]

    def body(self, from_client: bool) -> bytes:
        return b"".join(part.coap.payload for part in self.carriers(from_client))

    def has_option(self, number: int) -> bool:
        return self.request is not None and number in self.request.options

    def gap(self) -> str | None:
        """What is missing of it, other than the final response."""
        if self.request is None:
            return missing("initiator", "CoAP request")
        for from_client in (True, False):
            offset, more = 0, False
            for part in self.carriers(from_client):
                if part.block.offset != offset:
                    more = True
                    break
                offset, more = offset + len(part.coap.payload), part.block.more
            if more:
                return f"a CoAP block is missing after byte {offset}"
        sent = {(part.coap.message_id, part.from_client): part.coap for part in self.parts}
        for (message_id, from_client), coap in sent.items():
            is_answered = (message_id, not from_client) in sent
            if coap.type in (CONFIRMABLE, ACKNOWLEDGEMENT) and not is_answered and self.response:
                return f"half of the CoAP exchange with message ID {message_id} is missing"
        return None

    def add(self, part: Part) -> None:
        """Take a datagram. Of its copies, the first whole one counts."""
        coap = part.coap
        key = (part.from_client, coap.type, coap.code, coap.message_id)
        counted = self._counted.setdefault(key, part)
        if counted.datagram.gap and not part.datagram.gap:
            counted.repeat, self._counted[key] = True, part
        elif counted is not part:
            part.repeat = True
        self.parts.append(part)
        if coap.is_request:
            self.request = self.request or coap
        elif coap.code not in (EMPTY, CONTINUE) or coap.type == RESET:
            self.response = coap


class _Grouper:
    def __init__(self) -> None:
        self.transfers: list[Transfer] = []
        self._latest: dict[tuple[Endpoint, Endpoint], Transfer] = {}
        self._by_id: dict[tuple[Endpoint, Endpoint, int], Transfer] = {}
        self._by_token: dict[tuple[Endpoint, Endpoint, bytes], Transfer] = {}

    def add(self, datagram: Datagram, coap: Coap) -> None:
        source, destination = datagram.source, datagram.destination
        transfer = None
        if coap.is_request:
            transfer = self._continued(source, destination, coap) or self._open(source, destination)
            self._by_token[source, destination, coap.token] = transfer
        elif coap.type >= ACKNOWLEDGEMENT:
            transfer = self._by_id.get((destination, source, coap.message_id))
        elif coap.code != EMPTY:
            transfer = self._by_token.get((destination, source, coap.token))
        if transfer is None:
            transfer = self._unrequested(destination, source, coap)
        if coap.type < ACKNOWLEDGEMENT:
            self._by_id[source, destination, coap.message_id] = transfer
        else:
            self._by_id[destination, source, coap.message_id] = transfer
        transfer.add(Part(datagram, coap, from_client=source == transfer.client))

    def _continued(self, client: Endpoint, server: Endpoint, request: Coap) -> Transfer | None:
        """The transfer that this request repeats, or of which it is a further block."""
        latest = self._latest.get((client, server))
        if request.block(BLOCK1).offset or request.block(BLOCK2).offset:
            return latest
        earlier = self._by_id.get((client, server, request.message_id))
        if earlier is None or (earlier is not latest and earlier.response):
            return None  # message IDs come round again
        first = earlier.request
        if first and not first.payload.startswith(request.payload[: len(first.payload)]):
            return None
        return earlier

    def _unrequested(self, client: Endpoint, server: Endpoint, response: Coap) -> Transfer:
        latest = self._latest.get((client, server))
        is_later_block = response.block(BLOCK1).offset or response.block(BLOCK2).offset
        return latest if latest and is_later_block else self._open(client, server)

    def _open(self, client: Endpoint, server: Endpoint) -> Transfer:
        transfer = self._latest[client, server] = Transfer(client, server)
        self.transfers.append(transfer)
        return transfer


def find_transfers(datagrams: Iterable[Datagram]) -> list[Transfer]:
    """The transfers among these datagrams, in the order of their beginnings."""
    grouper = _Grouper()
    for datagram in datagrams:
        if coap := parse(datagram.payload):
            grouper.add(datagram, coap)
    return grouper.transfers
