"""The `[edhoc]` table of a configuration."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, field_validator

from hsbench.roles import ROLES, Role
from hsbench.settings import Settings

if TYPE_CHECKING:
    from hsbench.harness.config.experiment import Config

CredentialKind = Literal["kid", "value", "x5t", "x5chain", "c509"]
"""A raw public key (a CCS) by a one-byte reference or whole; an X.509 certificate by its hash or
whole; a natively signed C509 certificate, whole."""

_RAW_KEYS = ("kid", "value")
_SUITES = (0, 2)
# The combined request is one datagram. This leaves room for the rest of message_3 (83 bytes with
# a signature), CoAP and the OSCORE request.
_MAX_COMBINED_CERTIFICATE_BYTES = 1100


class EdhocSettings(Settings):
    """With `[traffic]`, the transactions run under OSCORE, keyed from the handshake."""

    implementation: Literal["lakers", "native"] = "lakers"
    method: int = Field(3, ge=0, le=3)
    """Who signs: 0 both, 1 the initiator, 2 the responder, 3 neither. The others use static DH."""
    credentials: CredentialKind = "kid"
    responder_credentials: CredentialKind | None = None
    """If they differ from the initiator's."""
    suites: tuple[int, ...] = (2,)
    """The most preferred first: 2 is P-256 and ES256, 0 is X25519 and EdDSA."""
    responder_suites: tuple[int, ...] | None = None
    """If they differ from the initiator's."""
    message_4: bool = False
    """The responder confirms the key in the last acknowledgement."""
    combined_request: bool = False
    """message_3 travels with the first OSCORE request (RFC 9668)."""

    @field_validator("suites", "responder_suites", mode="before")
    @classmethod
    def _known_suites(cls, written: object) -> object:
        if written is None:
            return None
        suites = list(written) if isinstance(written, list | tuple) else [written]
        known = all(type(suite) is int and suite in _SUITES for suite in suites)
        if not (suites and known and len(set(suites)) == len(suites)):
            raise ValueError("takes 2 (P-256), 0 (X25519), or a list of both, preferred one first")
        return suites

    def signs(self, role: Role) -> bool:
        return self.method in (0, 1 if role == "initiator" else 2)

    def credentials_of(self, role: Role) -> CredentialKind:
        return (self.responder_credentials if role == "responder" else None) or self.credentials

    def suites_of(self, role: Role) -> tuple[int, ...]:
        return (self.responder_suites if role == "responder" else None) or self.suites

    @property
    def label(self) -> str:
        return self.implementation

    @property
    def priming_handshakes(self) -> int:
        return 0

    def check(self, config: "Config") -> None:
        """Raise `ValueError`, with the reason, for an impossible combination."""
        if self.implementation == "lakers":
            self._check_lakers()
        if self.combined_request:
            self._check_combined_request(config)
        if not set(self.suites) & set(self.suites_of("responder")):
            raise ValueError("suites and responder_suites have no cipher suite in common")
        if config.crypto == "cryptocell" and any(0 in self.suites_of(role) for role in ROLES):
            raise ValueError("the CryptoCell's times are known only for P-256, not for suite 0")
        if config.crypto == "asm-small" and not any(2 in self.suites_of(role) for role in ROLES):
            raise ValueError('suite 0 has one assembly, so crypto = "asm-small" has no effect')
        raw_key = self.credentials_of(config.faulty_role) in _RAW_KEYS
        if config.fault == "untrusted-certificate" and raw_key:
            raise ValueError(
                f'the {config.faulty_role} has no certificate; use fault = "wrong-peer-key"'
            )

    def _check_lakers(self) -> None:
        kinds = {self.credentials_of(role) for role in ROLES}
        lacks = {
            "signatures (methods 0 to 2)": self.method != 3,
            "certificates": not kinds <= set(_RAW_KEYS),
            "suite 0": any(0 in self.suites_of(role) for role in ROLES),
            "credentials that differ by role here": len(kinds) > 1,
        }
        for feature, wanted in lacks.items():
            if wanted:
                raise ValueError(f'lakers has no {feature}; use implementation = "native"')

    def _check_combined_request(self, config: "Config") -> None:
        if self.message_4:
            raise ValueError(
                "combined_request excludes message_4: the OSCORE response takes its place"
            )
        if config.traffic is None:
            raise ValueError("combined_request carries an OSCORE request, so it needs [traffic]")
        too_large = config.certificate_bytes > _MAX_COMBINED_CERTIFICATE_BYTES
        if self.credentials == "x5chain" and too_large:
            raise ValueError(
                "combined_request must fit one datagram, so certificate_bytes can be "
                f"{_MAX_COMBINED_CERTIFICATE_BYTES} at most"
            )
