"""Every constant of the time and current model, with its source."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Constant:
    value: float
    source: str


_DATASHEET = "nRF52840 Product Specification, 3 V, second-hand"

MIPS = Constant(50, "provisional")
VOLTAGE_V = Constant(3.0, "the supply at which the datasheet states its currents")
RADIO_OFF_MA = Constant(0.646, f"{_DATASHEET}: crystal and one 1 MHz timer (ITIMER2)")
LISTEN_MA = Constant(6.26, f"{_DATASHEET}: RX at 1 Mbit/s with the crystal, DC/DC")
TRANSMIT_MA = Constant(6.40, f"{_DATASHEET}: TX at 0 dBm, 1 Mbit/s, with the crystal, DC/DC")
CPU_MA = Constant(3.3, f"{_DATASHEET}: CPU at 64 MHz from flash, DC/DC (ICPU0)")
