"""DTLS, and TLS over CoAP: our session code, its credentials, and one library's engine."""

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from hsbench.harness.build import credentials, mbedtls, wolfssl
from hsbench.harness.build.coap import COAP
from hsbench.harness.build.recipe import CLibrary, Recipe, Target, c_bytes
from hsbench.harness.config.dtls import DtlsSettings
from hsbench.harness.config.experiment import Config
from hsbench.paths import FIRMWARE
from hsbench.roles import Role

_FOLDER = FIRMWARE / "dtls"
_MAX_DATAGRAM_BYTES = 1232
_PSK_IDENTITY = "I"  # one byte, as EDHOC's key identifiers
_PEERS: dict[Role, Role] = {"initiator": "responder", "responder": "initiator"}


def recipe(target: Target) -> Recipe:
    config = target.config
    carrier = "datagrams.c" if config.protocol == "dtls" else "posts.c"
    engine = wolfssl.recipe if config.dtls.library == "wolfssl" else mbedtls.recipe
    session = Recipe(
        libraries=(CLibrary("app", (_FOLDER / "session.c", _FOLDER / carrier)),),
        defines=_macros(config, target.role),
        include_dirs=(_FOLDER,),
        headers={"tls_credentials.h": _credentials(config, target.role)},
    )
    return COAP + session + engine(target)


def _macros(config: Config, role: Role) -> dict[str, str | int]:
    settings = config.dtls
    switches = {
        "TLS_DATAGRAMS": config.protocol == "dtls",
        "TLS_13": settings.version == "1.3",
        "TLS_X509": settings.authentication == "certificate",
        "TLS_RPK": settings.authentication == "rpk",
        "TLS_PSK": settings.uses_psk,
        "TLS_PSK_ECDHE": "psk-ecdhe" in (settings.authentication, settings.resumption),
        "TLS_MUTUAL": settings.mutual,
        "TLS_PRESENTS": _presents(settings, role),
        "TLS_VERIFIES": _presents(settings, _PEERS[role]),
        "TLS_COOKIE": settings.cookie and config.protocol == "dtls",
        "TLS_PACK_RECORDS": settings.pack_records and config.protocol == "dtls",
        "TLS_RESUMPTION": settings.resumes,
        "TLS_EARLY_DATA": settings.early_data,
    }
    return {
        **{name: int(on) for name, on in switches.items()},
        "TLS_CID_BYTES": settings.connection_id_bytes,
        "TLS_RETRANSMIT_INITIAL_MS": settings.retransmit_initial_ms,
        "TLS_RETRANSMIT_MAX_MS": settings.retransmit_max_ms,
        "TLS_POST_BYTES": _post_bytes(config),
        "TLS_PEER_NAME": f'"{_PEERS[role]}"',
        "TLS_PSK_IDENTITY": f'"{_PSK_IDENTITY}"',
    }


def _presents(settings: DtlsSettings, role: Role) -> bool:
    """Whether `role` proves itself with a certificate or a raw public key."""
    return not settings.uses_psk and (settings.mutual or role == "responder")


def _post_bytes(config: Config) -> int:
    """Room for a whole flight in one CoAP message, as far as a datagram allows."""
    if not config.dtls.uses_psk:
        return _MAX_DATAGRAM_BYTES
    flight_bytes = 448 if config.dtls.uses_curve else 256
    return min(
        flight_bytes + (config.traffic.response_bytes if config.traffic else 0), _MAX_DATAGRAM_BYTES
    )


def _credentials(config: Config, role: Role) -> str:
    """The arrays of a header: `psk`, or those of `own_key`, `own_credential` and `trusted`."""
    settings, peer = config.dtls, _PEERS[role]
    held = credentials.key_name(config, role)
    arrays = {}
    if settings.uses_psk:
        length = 32 if settings.cipher == "aes-256-gcm" else 16
        arrays["psk"] = credentials.secret_bytes("PSK" if held == role else held, length)
    raw = settings.authentication == "rpk"
    if _presents(settings, role):
        arrays["own_key"] = credentials.private_der(credentials.private_key(held, settings.curve))
        arrays["own_credential"] = (
            _raw_public_key(held, settings)
            if raw
            else credentials.presented_certificate(config, role, settings.curve)
        )
    if _presents(settings, peer):
        arrays["trusted"] = (
            _raw_public_key(peer, settings) if raw else credentials.trust_anchor(settings.curve)
        )
    return "".join(c_bytes(name, data) for name, data in arrays.items())


def _raw_public_key(name: str, settings: DtlsSettings) -> bytes:
    key = credentials.private_key(name, settings.curve)
    info = credentials.public_der(key)
    if not settings.compressed_keys:
        return info
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
    # RFC 5480: SEQUENCE { the same algorithm, BIT STRING point }. Every length fits one byte.
    start = info.index(b"\x30", 2)
    body = info[start : start + 2 + info[start + 1]] + bytes([3, len(point) + 1, 0]) + point
    return bytes([0x30, len(body)]) + body
