"""The `[edhoc]` table of a configuration."""

from typing import TYPE_CHECKING, Literal

from hsbench.settings import Settings

if TYPE_CHECKING:
    from hsbench.harness.config.experiment import Config


class EdhocSettings(Settings):
    """With `[traffic]`, the transactions run under OSCORE, keyed from the handshake."""

    implementation: Literal["lakers", "native"] = "lakers"
    credentials: Literal["kid", "value"] = "kid"
    """How a raw public key is presented: by a one-byte reference, or whole (a CCS in `kccs`)."""
    message_4: bool = False
    """The responder confirms the key in the last acknowledgement."""
    combined_request: bool = False
    """message_3 travels with the first OSCORE request (RFC 9668)."""

    @property
    def label(self) -> str:
        return self.implementation

    @property
    def priming_handshakes(self) -> int:
        return 0

    def check(self, config: "Config") -> None:
        """Raise `ValueError`, with the reason, for an impossible combination."""
        if self.combined_request and self.message_4:
            raise ValueError(
                "combined_request excludes message_4: the OSCORE response takes its place"
            )
        if self.combined_request and config.traffic is None:
            raise ValueError("combined_request carries an OSCORE request, so it needs [traffic]")
        if self.implementation == "lakers" and config.fault == "untrusted-certificate":
            raise ValueError('lakers has no certificates; use fault = "wrong-peer-key"')
