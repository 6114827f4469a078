"""The device tables of a bench file. Nothing here opens a device or imports a driver."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from hsbench.settings import Settings


def _plain_serial(value: object) -> object:
    """A J-Link's number may be written without quotes, or padded to twelve digits as USB does."""
    if type(value) is int or (isinstance(value, str) and re.fullmatch(r"\s*[0-9]{12}\s*", value)):
        return str(int(value))
    return value


Name = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=1024, pattern=r"^[^\x00-\x1f]+$")
]
Serial = Annotated[
    str,
    # It becomes an argument of the flasher, and part of a Tcl command for OpenOCD.
    StringConstraints(strip_whitespace=True, pattern=r"^[0-9A-Za-z][0-9A-Za-z_.-]{0,63}$"),
    BeforeValidator(_plain_serial),
]
Seconds = Annotated[float, Field(gt=0, le=3600)]

OTII_PORT = 1905


class BoardSpec(Settings):
    probe: Serial
    """The serial number of the debug probe."""
    port: Name
    """The console's serial device."""
    flasher: Literal["pyocd", "nrfutil", "openocd"] = "pyocd"
    flash_timeout_s: Seconds = 120


class MeterSpec(Settings):
    kind: Literal["otii", "ppk2"]
    host: Name = "127.0.0.1"
    port: int | Name | None = None
    """The Otii server's TCP port, or the PPK2's serial device."""
    device: Name | None = None
    """The name or identifier of the Otii, where the server has several."""
    voltage: float = Field(3.3, ge=1.7, le=3.6)
    """The limits are those of the nRF52840's VDD."""
    max_current_ma: float = Field(100, ge=20, le=500)
    sample_rate_hz: int | None = Field(None, ge=1000, le=100_000)
    marker: Literal["gpi1", "gpi2", "d0", "d1", "d2", "d3", "d4", "d5", "d6", "d7"] | None = None
    trigger: Literal["gpo1", "gpo2", "console"] | None = None
    idle_min_ma: float = Field(2.0, ge=0)
    idle_max_ma: float = Field(20.0, gt=0)
    """A listening nRF52840 draws about 6 mA through its DC/DC converter and 11 mA without."""
    power_off_s: Seconds = 0.5
    latency_s: Seconds = 0.25
    """The longest that a sample takes to reach this program."""
    timeout_s: Seconds = 10

    @property
    def tcp_port(self) -> int:
        return int(self.port or OTII_PORT)

    @property
    def marker_input(self) -> str:
        return self.marker or ("gpi1" if self.kind == "otii" else "d0")

    @property
    def trigger_output(self) -> str:
        return self.trigger or ("gpo1" if self.kind == "otii" else "console")

    @model_validator(mode="after")
    def _fits_the_kind(self) -> Self:
        if self.idle_min_ma >= self.idle_max_ma:
            raise ValueError("idle_min_ma must be below idle_max_ma")
        if self.kind == "otii":
            self._check_otii()
        else:
            self._check_ppk2()
        return self

    def _check_otii(self) -> None:
        port = str(OTII_PORT if self.port is None else self.port)
        if not (port.isdecimal() and 0 < int(port) < 65536):
            raise ValueError(f"an Otii's port is its server's TCP port, such as {OTII_PORT}")
        if not self.marker_input.startswith("gpi"):
            raise ValueError('an Otii\'s marker is "gpi1" or "gpi2"')

    def _check_ppk2(self) -> None:
        if not isinstance(self.port, str):
            raise ValueError('a PPK2\'s port is its serial device, such as "/dev/ttyACM6"')
        if self.marker_input.startswith("gpi"):
            raise ValueError('a PPK2\'s marker is one of "d0" to "d7"')
        if self.trigger_output != "console":
            raise ValueError('a PPK2 has no output, so its trigger is "console"')
        if self.sample_rate_hz not in (None, 100_000):
            raise ValueError("a PPK2 always samples at 100000 Hz")
        if unused := sorted(self.model_fields_set & {"host", "device", "max_current_ma"}):
            raise ValueError(f"a PPK2 takes no {' or '.join(unused)}")


class SnifferSpec(Settings):
    kind: Literal["nrf", "riot"]
    port: Name
    baud: int = Field(115200, ge=9600, le=4_000_000)
    timeout_s: Seconds = 5
