"""The `[dtls]` table of a configuration. The defaults are the paper's mutual certificates."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from hsbench.settings import Settings

if TYPE_CHECKING:
    from hsbench.harness.config.experiment import Config

Cipher = Literal["aes-128-ccm", "aes-128-ccm-8", "aes-128-gcm", "aes-256-gcm"]
Conflicts = Iterator[tuple[bool, str]]
"""Whether a rule is broken, and the reason to give."""


class DtlsSettings(Settings):
    library: Literal["wolfssl", "mbedtls"] = "wolfssl"
    version: Literal["1.3", "1.2"] = "1.3"
    authentication: Literal["certificate", "rpk", "psk", "psk-ecdhe"] = "certificate"
    mutual: bool = True
    cipher: Cipher = "aes-128-ccm"
    curve: Literal["P-256", "P-521"] = "P-256"
    cookie: bool = True
    pack_records: bool = False
    """A flight's records share datagrams."""
    minimal_extensions: bool = False
    """Leave out the extensions that this handshake can do without."""
    compressed_keys: bool = False
    """Raw public keys are sent as compressed points."""
    connection_id_bytes: int = Field(0, ge=0, le=8)
    resumption: Literal["none", "psk", "psk-ecdhe"] = "none"
    """The key exchange of handshakes that resume the first one's session."""
    early_data: bool = False
    """The first transaction is sent as 0-RTT data."""
    retransmit_initial_ms: int = Field(1000, ge=10, le=60_000)
    retransmit_max_ms: int = Field(60_000, ge=10, le=600_000)
    """The timer doubles up to this. Both defaults are RFC 9147's."""

    @property
    def label(self) -> str:
        return "wolfSSL" if self.library == "wolfssl" else "Mbed TLS (own crypto)"

    @property
    def priming_handshakes(self) -> int:
        return int(self.resumes)

    @property
    def resumes(self) -> bool:
        return self.resumption != "none"

    @property
    def uses_psk(self) -> bool:
        return self.authentication in ("psk", "psk-ecdhe")

    @property
    def uses_curve(self) -> bool:
        return self.authentication != "psk"

    def check(self, config: "Config") -> None:
        """Raise `ValueError`, with the reason, for an impossible combination."""
        rules = [*self._protocol_conflicts(config), *self._credential_conflicts(config)]
        rules += self._wolfssl_conflicts(config) if self.library == "wolfssl" else []
        rules += self._mbedtls_conflicts(config) if self.library == "mbedtls" else []
        if reasons := [reason for broken, reason in rules if broken]:
            raise ValueError("; ".join(reasons))

    def _protocol_conflicts(self, config: "Config") -> Conflicts:
        tls = config.protocol == "tls"
        timers = ("retransmit_initial_ms", "retransmit_max_ms")
        yield (
            self.retransmit_max_ms < self.retransmit_initial_ms,
            "retransmit_max_ms is below retransmit_initial_ms",
        )
        yield (
            tls and any(getattr(self, t) != DtlsSettings.model_fields[t].default for t in timers),
            "TLS has no retransmission timer; set those of [coap], which carries it",
        )
        yield (
            not tls and config.traffic is None and config.coap != type(config.coap)(),
            "DTLS without [traffic] sends no CoAP, so [coap] has no effect; "
            "its own timer is retransmit_initial_ms",
        )
        yield tls and self.connection_id_bytes > 0, "only DTLS has connection IDs"
        yield self.resumes and self.version == "1.2", 'resumption is built for version = "1.3" only'
        if self.early_data:
            yield self.version == "1.2", "version 1.2 has no early_data"
            yield not (self.uses_psk or self.resumes), "early_data needs a PSK or resumption"
            yield config.traffic is None, "early_data needs [traffic], whose first request it sends"
            yield (
                self.cookie and not tls,
                "early_data needs cookie = false, since a HelloRetryRequest rejects it",
            )

    def _credential_conflicts(self, config: "Config") -> Conflicts:
        yield self.uses_psk and not self.mutual, "a PSK always authenticates both ends"
        yield self.uses_psk and self.resumes, "resumption saves nothing over a PSK handshake"
        yield not self.uses_curve and self.curve != "P-256", "a PSK without ECDHE uses no curve"
        yield (
            self.compressed_keys and self.authentication != "rpk",
            'compressed_keys needs authentication = "rpk"',
        )
        yield (
            config.fault == "untrusted-certificate" and self.authentication != "certificate",
            'fault = "untrusted-certificate" needs authentication = "certificate"',
        )
        yield (
            config.fault != "none" and config.faulty_role == "initiator" and not self.mutual,
            "with mutual = false the initiator has no credentials that could be faulty",
        )

    def _wolfssl_conflicts(self, config: "Config") -> Conflicts:
        if self.version == "1.2":
            yield (
                config.protocol == "dtls" and not self.cookie,
                "wolfSSL's DTLS 1.2 server always asks for a cookie",
            )
            yield (
                self.authentication == "psk-ecdhe" and self.cipher != "aes-128-gcm",
                'wolfSSL has PSK with ECDHE in version 1.2 only with cipher = "aes-128-gcm"',
            )
        yield (
            config.crypto in ("c", "asm-small") and not self.uses_curve,
            f'a PSK without ECDHE uses no curve, so crypto = "{config.crypto}" has no effect',
        )
        yield (
            config.crypto == "asm-ecb" and self.cipher == "aes-256-gcm",
            "the ECB peripheral has only AES-128",
        )
        yield (
            config.crypto == "cryptocell" and self.uses_curve and self.curve != "P-256",
            "the CryptoCell's times are known only for P-256",
        )

    def _mbedtls_conflicts(self, config: "Config") -> Conflicts:
        yield (
            config.protocol == "dtls" and self.version == "1.3",
            'Mbed TLS has no DTLS 1.3; use version = "1.2" or protocol = "tls"',
        )
        yield self.authentication == "rpk", "Mbed TLS has no raw public keys"
        yield (
            self.authentication == "psk-ecdhe" and self.version == "1.2",
            "Mbed TLS has no AEAD suite for PSK with ECDHE in version 1.2",
        )
        yield (
            self.resumes or self.early_data,
            "resumption and early_data are built for wolfSSL only",
        )
        yield config.crypto != "asm", "Mbed TLS uses its own crypto, so `crypto` has no effect"
