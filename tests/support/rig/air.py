"""What the scripted boards send: an EDHOC exchange whose message_2 takes three fragments."""

import struct

_ADDRESSES = {"initiator": 0x0268736200000001, "responder": 0x0268736200000002}
_FRAGMENT_BYTES = 80
_UNCOMPRESSED_HEADERS_BYTES = 48


def handshake(number):
    """(sender, datagram) for RFC 9528's forward flow over CoAP, with made-up ciphertext."""

    def coap(first_byte, code, message_id, rest=b""):
        return struct.pack(">BBHH", first_byte, code, message_id, message_id) + rest

    def post(message_id, payload):
        return coap(0x42, 0x02, message_id, b"\xbb.well-known\x05edhoc\x11\x41\xff" + payload)

    key = bytes([number]) * 32
    return [
        ("initiator", post(2 * number, b"\xf5\x03\x02\x58\x20" + key + b"\x37")),
        ("responder", coap(0x62, 0x44, 2 * number, b"\xc1\x40\xff\x58\xc8" + key + bytes(168))),
        ("initiator", post(2 * number + 1, b"\x27\x52" + key[:18])),
        ("responder", coap(0x62, 0x44, 2 * number + 1)),
    ]


class Air:
    """IEEE 802.15.4 data frames with RFC 6282 compression and RFC 4944 fragments."""

    def __init__(self):
        self._sequence = dict.fromkeys(_ADDRESSES, 0)

    def frames(self, sender, datagram):
        compressed = b"\x7e\x33\xf0" + struct.pack(">HHH", 5683, 5683, 0xBEEF)
        if len(datagram) <= _FRAGMENT_BYTES:
            return [self._frame(sender, compressed + datagram)]
        size, tag = _UNCOMPRESSED_HEADERS_BYTES + len(datagram), self._sequence[sender]
        payloads = []
        for start in range(0, len(datagram), _FRAGMENT_BYTES):
            offset = (_UNCOMPRESSED_HEADERS_BYTES + start) // 8
            first = struct.pack(">HH", 0xC000 | size, tag) + compressed
            header = struct.pack(">HHB", 0xE000 | size, tag, offset) if start else first
            payloads.append(header + datagram[start : start + _FRAGMENT_BYTES])
        return [self._frame(sender, payload) for payload in payloads]

    def _frame(self, sender, payload):
        self._sequence[sender] = sequence = (self._sequence[sender] + 1) % 256
        (receiver,) = set(_ADDRESSES) - {sender}
        addresses = _ADDRESSES[receiver], _ADDRESSES[sender]
        return struct.pack("<HBHQQ", 0xDC61, sequence, 0x0023, *addresses) + payload
