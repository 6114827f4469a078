"""The two images of a configuration."""

from collections.abc import Mapping

from hsbench.harness.build.image import Image, build_image
from hsbench.harness.build.recipe import Checkouts, Port, Target
from hsbench.harness.config.experiment import Config
from hsbench.roles import ROLES, Role
from hsbench.terminal import progress

Pair = Mapping[Role, Image]


def obstacle(config: Config, port: Port, *, emulated: bool = False) -> str | None:
    """Why the configuration cannot be built for this port or run on this bench, if it cannot."""
    if config.crypto == "cryptocell" and emulated:
        return "the emulated bench has no CryptoCell"
    if config.crypto == "cryptocell" and port != "riot":
        return "the CryptoCell's library comes with RIOT; set RIOTBASE and use --os riot"
    if config.crypto == "cryptocell" and not _uses_curve(config):
        return "only P-256 runs on the CryptoCell, and this configuration uses no curve"
    if config.crypto == "asm-ecb" and port == "host":
        return "a host has no ECB peripheral"
    return None


def _uses_curve(config: Config) -> bool:
    return config.protocol == "edhoc" or (config.protocol != "coap" and config.dtls.uses_curve)


def build_pair(config: Config, port: Port, checkouts: Checkouts) -> Pair:
    progress(f"{config.name}: building")
    return {role: build_image(Target(config, role, port, checkouts)) for role in ROLES}
