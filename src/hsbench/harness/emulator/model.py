"""Every constant of the time and current model, with its source."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Constant:
    value: float
    source: str


_DATASHEET = "nRF52840 Product Specification, 3 V, second-hand"

MIPS = Constant(
    46.0,
    "P256-Cortex-M4's published cycle counts on an nRF52840 at 64 MHz, against its instructions"
    " here (benchmarks/emulator_calibration.py)",
)
VOLTAGE_V = Constant(3.0, "the supply at which the datasheet states its currents")
RADIO_OFF_MA = Constant(0.646, f"{_DATASHEET}: crystal and one 1 MHz timer (ITIMER2)")
LISTEN_MA = Constant(6.26, f"{_DATASHEET}: RX at 1 Mbit/s with the crystal, DC/DC")
TRANSMIT_MA = Constant(6.40, f"{_DATASHEET}: TX at 0 dBm, 1 Mbit/s, with the crystal, DC/DC")
CPU_MA = Constant(3.3, f"{_DATASHEET}: CPU at 64 MHz from flash, DC/DC (ICPU0)")

_BABBLESIM = "Nordic's model of the nRF52833 for BabbleSim (ext_nRF_hw_models)"
_WOLFSSL = "wolfSSL 3.15.7 on the nRF52840's CryptoCell 310 (IDE/CRYPTOCELL/README.md)"

SAMPLE_RATE_HZ = Constant(4000, "the Otii Arc's")

TIMINGS_US = {
    "air_byte": Constant(32, "IEEE 802.15.4 at 2.4 GHz: two symbols of 16 µs"),
    "cca": Constant(128, "IEEE 802.15.4: eight symbols"),
    "fast_ramp_up": Constant(40, _BABBLESIM),
    "ramp_up": Constant(130, _BABBLESIM),
    "tx_disable": Constant(21, _BABBLESIM),
    "rng_start": Constant(128, _BABBLESIM),
    "rng_byte": Constant(120, f"{_BABBLESIM}: with bias correction"),
    "ecb_block": Constant(7.2, _BABBLESIM),
}

CRYPTOCELL_MS = {
    "keygen": Constant(18.5, _WOLFSSL),
    "ecdh": Constant(18.2, _WOLFSSL),
    "sign": Constant(20.1, _WOLFSSL),
    "verify": Constant(21.4, _WOLFSSL),
}
"""By phase; `phases.h` gives each the first letter of its name."""

_ADJUSTABLE = {
    "mips": MIPS,
    "voltage": VOLTAGE_V,
    "radio_off_ma": RADIO_OFF_MA,
    "listen_ma": LISTEN_MA,
    "transmit_ma": TRANSMIT_MA,
    "cpu_ma": CPU_MA,
}


def describe(settings: Mapping[str, Any]) -> dict[str, dict[str, object]]:
    """The value and source of each constant that is in force under an `[emulator]` table."""
    constants = {
        name: default if settings[name] == default.value else Constant(settings[name], "bench file")
        for name, default in _ADJUSTABLE.items()
    }
    constants["sample_rate_hz"] = SAMPLE_RATE_HZ
    constants |= {f"{name}_us": timing for name, timing in TIMINGS_US.items()}
    if settings["p256"] == "cryptocell":
        constants |= {f"cryptocell_{name}_ms": time for name, time in CRYPTOCELL_MS.items()}
    return {name: asdict(constant) for name, constant in constants.items()}
