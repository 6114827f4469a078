"""TLS over TCP from Python's OpenSSL, and key logs for TLS and DTLS."""

import contextlib
import json
import ssl
import struct
import subprocess
from itertools import groupby

import pytest
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, aead, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDFExpand
from support import wire
from support.exchanges import CCM_8, Dtls, Tls, packed
from support.openssl import server_context
from support.wire import I, Link, R, dissected, names, only_handshake, write_pcap, write_pcapng

from hsbench.errors import InputError
from hsbench.sniffer.handshakes import analyse_capture, find_handshakes
from hsbench.sniffer.keys import read_key_log
from hsbench.sniffer.known import Known

FIN, SYN, ACK = 0x01, 0x02, 0x10
SERVER_FLIGHT = ["ServerHello", "ChangeCipherSpec", "EncryptedExtensions", "Certificate"]
TLS_1_3 = [
    "ClientHello",
    *SERVER_FLIGHT,
    "CertificateVerify",
    "Finished",
    "ChangeCipherSpec",
    "Finished",
    "NewSessionTicket",
]


def conversation(folder, version=ssl.TLSVersion.TLSv1_3):
    """What each side writes in turn: the handshake, and then a request and a response."""
    client = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    client.check_hostname, client.verify_mode = False, ssl.CERT_NONE
    client.maximum_version, client.keylog_filename = version, folder / "keys"
    inputs, output = {I: ssl.MemoryBIO(), R: ssl.MemoryBIO()}, ssl.MemoryBIO()
    ends = {
        I: client.wrap_bio(inputs[I], output),
        R: server_context(folder).wrap_bio(inputs[R], output, server_side=True),
    }
    written = []
    for step in range(4):
        for sender, receiver in ((I, R), (R, I)):
            with contextlib.suppress(ssl.SSLWantReadError):
                ends[sender].write(b"some data") if step == 3 else ends[sender].do_handshake()
            if data := output.read():
                written.append((sender, data))
                inputs[receiver].write(data)
    return written[:-2], written[-2:]


def segments(written, size=400):
    """The client's sequence numbers wrap round."""
    sequences, result = {I: 2**32 - 50, R: 7}, []
    for sender, data in written:
        for start in range(0, len(data), size):
            ports = (40000, 443) if sender == I else (443, 40000)
            header = struct.pack(">HHIIBB6x", *ports, sequences[sender] % 2**32, 0, 0x50, 0x18)
            result.append((sender, header + data[start : start + size]))
            sequences[sender] += len(result[-1][1]) - len(header)
    return result


def packets(some):
    return [wire.ipv4(6, body, *((1, 2) if sender == I else (2, 1))) for sender, body in some]


def message_names(handshake):
    """In order, whichever segments they shared."""
    listed = [name for message in names(handshake) for name in message.split(" + ")]
    return [name for index, name in enumerate(listed) if listed[index - 1 : index] != [name]]


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_tls_over_tcp_with_a_repeat_and_out_of_order(version, tmp_path):
    handshake, data = conversation(tmp_path, version)
    sent = segments(handshake + data, size=300)
    reply = next(index for index, (sender, _) in enumerate(sent) if sender == R)
    sent[reply : reply + 2] = [sent[reply + 1], sent[reply], sent[reply]]
    findings, is_whole = analyse_capture(write_pcap(tmp_path / "c", packets(sent), 101))
    (found,) = findings.handshakes
    assert (is_whole, found.totals.retransmissions) == (True, 1)
    has_encrypted_tickets = version == ssl.TLSVersion.TLSv1_3
    assert ["tickets" in line for line in findings.warnings] == [True] * has_encrypted_tickets
    assert found.protocol == version.name.replace("TLSv1_", "tls1.")
    assert found.totals.content_bytes == sum(len(written) for _, written in handshake)
    assert [m.content_bytes for m in found.data_messages] == [len(each) for _, each in data]


def bare(sender, flags, acknowledged=0):
    ports, sequence = ((40000, 443), 2**32 - 51) if sender == I else ((443, 40000), 6)
    return sender, struct.pack(">HHIIBB6x", *ports, sequence, acknowledged, 0x50, flags)


def test_a_segment_without_data_counts_for_its_own_connections_handshake_or_data(tmp_path):
    sent, sizes = [], []
    for _ in range(2):  # both on the same ports
        handshake, data = conversation(tmp_path)
        *records, request, response = segments(handshake + data, size=4000)
        opening = [bare(I, SYN), bare(I, SYN), bare(R, SYN | ACK), bare(I, ACK, 7)]
        sent += [*opening, *records, bare(I, ACK, 8), request, response, bare(I, FIN | ACK, 9)]
        sizes.append(sum(len(each) for _, each in handshake) + 40 * (len(records) + 5))
    findings, is_whole = analyse_capture(write_pcap(tmp_path / "c", packets(sent), 101))
    assert (is_whole, findings.other_frames) == (True, 0)
    assert [found.totals.air_bytes for found in findings.handshakes] == sizes
    for found in findings.handshakes:
        names = [message.name for message in found.messages]
        assert names[:5] == ["TCP SYN", "TCP SYN", "TCP SYN-ACK", "TCP ACK", "ClientHello"]
        assert (names[-1], found.data_messages[-1].name) == ("TCP ACK", "TCP FIN-ACK")
        assert found.totals.retransmissions == 1


def test_a_client_hello_may_ride_in_the_syn(tmp_path):
    handshake, _ = conversation(tmp_path, ssl.TLSVersion.TLSv1_2)
    sent = segments(handshake, size=4000)
    sent[0] = (I, bare(I, SYN)[1] + handshake[0][1])
    (found,) = analyse_capture(write_pcap(tmp_path / "c", packets(sent), 101))[0].handshakes
    assert (found.reason, found.totals.content_bytes) == (None, sum(len(w) for _, w in handshake))


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_with_a_key_log_the_version_and_the_names_are_tsharks(version, tmp_path):
    handshake, data = conversation(tmp_path, version)
    path, keys = (
        write_pcap(tmp_path / "c", packets(segments(handshake + data, size=4000)), 101),
        tmp_path / "keys",
    )
    command = ["tshark", "-r", path, f"-otls.keylog_file:{keys}", "-Ytls.record", "-Tfields"]
    command += ["-otcp.analyze_sequence_numbers:FALSE", "-e_ws.col.Protocol", "-e_ws.col.Info"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60).stdout
    rows = [line.split("\t") for line in printed.splitlines()]
    listed = [name.replace(" ", "") for _, info in rows for name in info.split(", ")]
    (found,) = analyse_capture(path, key_log=keys)[0].handshakes
    assert found.protocol == rows[-1][0].replace("TLSv", "tls")
    assert message_names(found) == [name for name, _ in groupby(listed[: -len(data)])]


def over_6lowpan(some, key_log=None):
    link = Link()
    frames = [link.frame(sender, b"\x7a\x33\x06" + body) for sender, body in some]
    return find_handshakes(dissected(frames), Known(key_log)).handshakes


def test_tls_over_tcp_over_6lowpan_needs_every_segment(tmp_path):
    written = conversation(tmp_path)[0]
    (handshake,) = over_6lowpan(segments(written, size=80))
    assert (handshake.reason, message_names(handshake)) == (None, TLS_1_3)
    sent = segments(written[:3], size=80)
    for lost in range(1, len(sent)):
        assert not over_6lowpan(sent[:lost] + sent[lost + 1 :])[0].complete, lost


def test_tls_records_straight_in_datagrams(tmp_path):
    handshake, data = conversation(tmp_path, ssl.TLSVersion.TLSv1_2)
    found = only_handshake([handshake[0], *handshake, *data])
    assert (found.protocol, found.reason, found.totals.retransmissions) == ("tls1.2", None, 1)
    assert (found.totals.messages, len(found.data_messages)) == (4, 2)


def test_a_tls_flight_in_one_record_is_complete_under_a_general_name():
    tls = Tls()
    written = [(I, tls.hello(I)), (R, tls.hello(R) + tls.sealed(900)), (I, tls.sealed(36, 7))]
    (handshake,) = over_6lowpan(segments(written, size=80))
    assert handshake.complete
    assert message_names(handshake)[2:4] == ["EncryptedHandshake", "Finished"]


@pytest.mark.parametrize("where", ["file", "embedded"])
def test_a_key_log_makes_the_names_exact(where, hsbench, tmp_path):
    handshake, data = conversation(tmp_path)
    path = write_pcapng(tmp_path / "c", packets(segments(handshake + data, size=100)), 101)
    options, log = ["--keylog", tmp_path / "keys"], (tmp_path / "keys").read_bytes()
    if where == "embedded":
        body = struct.pack("<II", 0x544C534B, len(log)) + log + bytes(-len(log) % 4)
        size = struct.pack("<I", len(body) + 12)
        options = []
        path.write_bytes(path.read_bytes() + struct.pack("<I", 10) + size + body + size)
    done = hsbench("capture", path, "--json", *options)
    (found,) = json.loads(done.stdout)["handshakes"]
    assert (done.returncode, done.stderr, found["data"]["messages"]) == (0, "", 2)
    assert not any(message["name_inferred"] for message in found["message_list"])
    listed = {name for message in found["message_list"] for name in message["name"].split(" + ")}
    assert listed == set(TLS_1_3)


def test_other_keys_leave_the_names_inferred_and_other_text_is_refused(tmp_path):
    written = conversation(tmp_path)[0]
    log = (tmp_path / "keys").read_text().splitlines()
    wrong = read_key_log(None, "\n".join(line[:-4] + "0000" for line in log).encode())
    findings = find_handshakes(dissected(Link().all_frames(written)), Known(wrong))
    assert findings.handshakes[0].complete
    assert "key log does not open" in findings.warnings[0]
    with pytest.raises(InputError, match="pem: no key log"):
        read_key_log(tmp_path / "pem", b"")


class KeyedDtls(Dtls):
    """Really encrypted, with AES-128-CCM-8 as RFC 9147 has it."""

    def __init__(self):
        super().__init__(suite=CCM_8)
        self.secrets = {(sender, epoch): self.bytes(32) for sender in (I, R) for epoch in (2, 3)}
        self.secrets[I, 1] = self.bytes(32)
        self.numbers = dict.fromkeys(self.secrets, 0)

    def key_log(self):
        labels = {1: "EARLY_TRAFFIC_SECRET", 2: "HANDSHAKE_TRAFFIC_SECRET", 3: "TRAFFIC_SECRET_0"}
        return "".join(
            f"{'CLIENT' if sender == I else 'SERVER'}_{labels[epoch]} "
            f"{self.randoms[I].hex()} {secret.hex()}\r\n"
            for (sender, epoch), secret in self.secrets.items()
        ).encode()

    def encrypted(self, sender, epoch, content_type, content):
        def expand(label, size):
            info = struct.pack(">HB", size, 6 + len(label)) + b"dtls13" + label + b"\0"
            return HKDFExpand(hashes.SHA256(), size, info).derive(self.secrets[sender, epoch])

        number, inner = self.numbers[sender, epoch], content + bytes([content_type]) + bytes(7)
        self.numbers[sender, epoch] += 1
        header = struct.pack(">BHH", 0x2C | epoch, number, len(inner) + 8)
        nonce = (int.from_bytes(expand(b"iv", 12)) ^ number).to_bytes(12)
        body = aead.AESCCM(expand(b"key", 16), 8).encrypt(nonce, inner, header)
        mask = Cipher(algorithms.AES(expand(b"sn", 16)), modes.ECB()).encryptor().update(body[:16])
        return sender, header[:1] + (number ^ int.from_bytes(mask[:2])).to_bytes(2) + header[
            3:
        ] + body

    def part(self, sender, kind, sequence, size, part=slice(0, None)):
        return self.encrypted(sender, 2, 22, self.plaintext(kind, sequence, bytes(size), part)[13:])


@pytest.mark.parametrize("order", ["ESrFA", "SErFA", "ESFAqr", "SEFAqqr"])
def test_with_keys_early_data_counts_once_with_its_response(order):
    """It (E) may cross the server's flight (S), or be lost and sent again as a request (q)."""
    dtls = KeyedDtls()
    kinds = {
        "E": lambda: dtls.encrypted(I, 1, 23, b"first"),
        "S": lambda: packed([dtls.hello(R, 0), dtls.part(R, 8, 1, 2), dtls.part(R, 20, 2, 32)]),
        "F": lambda: dtls.part(I, 20, 1, 32),
        "A": lambda: dtls.encrypted(R, 3, 26, bytes(18)),
        "q": lambda: dtls.encrypted(I, 3, 23, b"first"),
        "r": lambda: dtls.encrypted(R, 3, 23, b"its answer"),
    }
    hello, sent = dtls.hello(I, 0), [kinds[kind]() for kind in order]
    frames = dissected(Link().all_frames([hello, *sent, kinds["q"](), kinds["r"]()]))
    findings = find_handshakes(frames, Known(read_key_log(None, dtls.key_log())))
    (found,) = findings.handshakes
    once = [hello, *(each for kind, each in zip(order, sent, strict=True) if kind != "q")]
    assert found.totals.content_bytes == sum(len(payload) for _, payload in once)
    assert (found.totals.retransmissions, len(found.data_messages)) == (order.count("q"), 2)
    assert (found.reason, findings.warnings) == (None, [])


def test_with_keys_dtls_tells_a_repeat_with_other_boundaries_and_any_missing_part():
    dtls = KeyedDtls()
    thirds = [dtls.part(R, 11, 2, 900, slice(start, start + 300)) for start in (0, 300, 600)]
    halves = [dtls.part(R, 11, 2, 900, slice(start, start + 450)) for start in (0, 450)]
    start = [dtls.hello(I, 0), dtls.hello(R, 0), dtls.part(R, 8, 1, 2)]
    end = [dtls.part(R, 15, 3, 333), dtls.part(R, 20, 4, 32), dtls.part(I, 20, 1, 32)]
    end += [dtls.encrypted(R, 3, 26, bytes(18)), *(dtls.encrypted(I, 3, 23, b"hi") for _ in "12")]

    def read(certificate):
        frames = dissected(Link().all_frames(start + certificate + end))
        return find_handshakes(frames, Known(read_key_log(None, dtls.key_log()))).handshakes[0]

    mixed = read([packed(thirds[:2]), packed(thirds[1:])])
    assert mixed.totals.content_bytes == sum(len(p) for _, p in start + thirds + end[:-2])
    handshake = read(thirds + halves)
    assert (handshake.reason, handshake.totals.retransmissions) == (None, 2)
    assert names(handshake)[2:] == [
        "EncryptedExtensions",
        *["Certificate"] * 3,
        "CertificateVerify",
        "Finished",
        "Finished",
        "ACK",
    ]
    assert [message.retransmission for message in handshake.data_messages] == [False, False]
    assert read(thirds[::2]).reason == "a part of the responder's Certificate is missing"


def test_the_illustrated_dtls_connection_with_its_keys(shared_data, tmp_path):
    """The secrets follow from the private keys that its author publishes."""
    secrets = {
        "CLIENT_HANDSHAKE_TRAFFIC_SECRET": (
            "33e472fb8d821b0193314626bebee307ccbd1aeb3d3a17ba468888ffc5246da1"
        ),
        "SERVER_HANDSHAKE_TRAFFIC_SECRET": (
            "8ad7990b9d249bcbaa0805d8d3f3ad2259e75f3a42c5d84db3ea3c6ee57b3d38"
        ),
        "SERVER_TRAFFIC_SECRET_0": (
            "4ab12ae4022fc013eca21abb071e13aa24a150e3876c660fe0ed10a8eebd8f17"
        ),
    }
    random = bytes(range(0xE0, 0x100)).hex()
    (tmp_path / "keys").write_text("".join(f"{k} {random} {v}\n" for k, v in secrets.items()))
    path = shared_data / "captures" / "dtls13-illustrated.pcap"
    findings, is_whole = analyse_capture(path, key_log=tmp_path / "keys")
    (handshake,) = findings.handshakes
    assert (is_whole, findings.warnings) == (True, [])
    assert not any(message.name_inferred for message in handshake.messages)
    assert names(handshake)[3:] == ["Certificate", "CertificateVerify", *["Finished"] * 2, "ACK"]
    assert [m.name for m in handshake.data_messages] == [*["ApplicationData"] * 2, "Alert"]
