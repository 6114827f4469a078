"""Infer the names of a version 1.3 flight's encrypted records from their sizes and order.

Sizes here are of the plaintext without the message header, so they hold for TLS and DTLS alike.
Finished has the size of the hash, and CertificateVerify that of a signature.
"""

from collections.abc import Sequence
from typing import NamedTuple

from hsbench.roles import Role
from hsbench.sniffer.session import missing
from hsbench.sniffer.tls import CERTIFICATE, CERTIFICATE_REQUEST, CERTIFICATE_VERIFY, FINISHED

EXTENSIONS = "EncryptedExtensions"
PACKED = "EncryptedHandshake"

_SIGNATURE_BYTES = (
    range(68, 73),  # P-256
    range(100, 105),  # P-384
    range(135, 140),  # P-521
    (64, 114, 128, 256, 384, 512),  # Ed25519, Ed448, RSA
)
_VERIFY_BYTES = frozenset(4 + size for sizes in _SIGNATURE_BYTES for size in sizes)
_EMPTY_CERTIFICATE_BYTES = 4
SHORT_BYTES = 50
"""No certificate or raw key is this short; extensions and requests for a certificate mostly are."""
_LONGEST_EXTENSIONS_BYTES = 90
_LONGEST_REQUEST_BYTES = 200


class Flight(NamedTuple):
    names: list[str]
    problem: str | None


def is_signature(size: int) -> bool:
    return size in _VERIFY_BYTES


def _authentication(role: Role, sizes: Sequence[int], *, is_finished: bool) -> Flight:
    """Name the records of Certificate and CertificateVerify."""
    if role == "initiator" and list(sizes) == [_EMPTY_CERTIFICATE_BYTES]:
        return Flight([CERTIFICATE], None)
    names = [CERTIFICATE] * len(sizes)
    if sizes and is_signature(sizes[-1]) and (is_finished or len(sizes) > 1):
        names[-1] = CERTIFICATE_VERIFY
    lacking = next((name for name in (CERTIFICATE, CERTIFICATE_VERIFY) if name not in names), None)
    return Flight(names, missing(role, lacking) if lacking else None)


def _flight(role: Role, names: list[str], problem: str | None, *, is_finished: bool) -> Flight:
    if is_finished:
        return Flight([*names, FINISHED], problem)
    return Flight(names, problem or missing(role, FINISHED))


def server_flight(
    sizes: Sequence[int], *, is_finished: bool, uses_psk: bool, client_authenticates: bool
) -> Flight:
    """`sizes` are those of the distinct records before Finished."""
    rest, names, problem = list(sizes), [], None
    if rest and (uses_psk or rest[0] <= _LONGEST_EXTENSIONS_BYTES):
        names.append(EXTENSIONS)
        del rest[0]
    else:
        problem = missing("responder", EXTENSIONS)
    if uses_psk:
        names += [EXTENSIONS] * len(rest)
        return _flight("responder", names, problem, is_finished=is_finished)
    is_certain = client_authenticates and len(rest) > 2
    if rest and rest[0] <= (_LONGEST_REQUEST_BYTES if is_certain else SHORT_BYTES):
        names.append(CERTIFICATE_REQUEST)
        del rest[0]
    elif client_authenticates:
        problem = problem or missing("responder", f"{EXTENSIONS} or {CERTIFICATE_REQUEST}")
    proof = _authentication("responder", rest, is_finished=is_finished)
    return _flight(
        "responder", names + proof.names, problem or proof.problem, is_finished=is_finished
    )


def client_flight(sizes: Sequence[int], *, is_finished: bool, is_requested: bool) -> Flight:
    """`sizes` are those of the distinct records before Finished."""
    if not sizes and not is_requested:
        return _flight("initiator", [], None, is_finished=is_finished)
    proof = _authentication("initiator", sizes, is_finished=is_finished)
    return _flight("initiator", *proof, is_finished=is_finished)


def is_packed(sizes: Sequence[int]) -> bool:
    """Whether a server's flight without a Finished of its own holds several messages a record."""
    return bool(sizes) and sizes[0] > _LONGEST_EXTENSIONS_BYTES and not is_signature(sizes[-1])
