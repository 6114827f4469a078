"""The `[dtls]` table of a configuration."""

from typing import TYPE_CHECKING

from hsbench.settings import Settings

if TYPE_CHECKING:
    from hsbench.harness.config.experiment import Config


class DtlsSettings(Settings):
    @property
    def label(self) -> str:
        return "wolfSSL"

    @property
    def priming_handshakes(self) -> int:
        return 0

    def check(self, config: "Config") -> None:
        """Raise `ValueError`, with the reason, for an impossible combination."""
