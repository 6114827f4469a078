"""An nRF52840-DK: a debug probe to flash it and a serial console."""

from collections.abc import Callable
from pathlib import Path

from hsbench.errors import ToolError
from hsbench.harness.drivers.flasher import Flasher
from hsbench.harness.drivers.nrfutil import NrfutilFlasher
from hsbench.harness.drivers.openocd import OpenocdFlasher
from hsbench.harness.drivers.pyocd import PyocdFlasher
from hsbench.harness.drivers.serial_port import SerialPort
from hsbench.harness.drivers.spec import BoardSpec
from hsbench.roles import Role
from hsbench.terminal import warn

_FLASHERS: dict[str, type[Flasher]] = {
    "pyocd": PyocdFlasher,
    "nrfutil": NrfutilFlasher,
    "openocd": OpenocdFlasher,
}


class DkBoard:
    """`power_cycle` is given for the board that a meter supplies."""

    def __init__(
        self, role: Role, spec: BoardSpec, power_cycle: Callable[[], None] | None = None
    ) -> None:
        self.console = SerialPort(f"the {role}'s console", spec.port)
        self.flasher = _FLASHERS[spec.flasher](spec)
        self.chip_recoveries = 0
        self._name = f"the {role} (probe {spec.probe})"
        self._power_cycle = power_cycle
        self._elf: Path | None = None
        self._unread = bytearray()

    def flash(self, elf: Path) -> None:
        self._elf = elf
        self.flasher.path()
        try:
            self.flasher.flash(elf, recover=False)
        except ToolError:
            # Chips of revision F and later lock themselves at every power-up.
            warn(f"{self._name} refused the image; erasing the chip, which unlocks it")
            self.chip_recoveries += 1
            try:
                self.flasher.flash(elf, recover=True)
            except ToolError as error:
                raise ToolError(f"cannot flash {self._name}: {error}") from error

    def reset(self) -> None:
        if self._power_cycle is not None:
            # A probe would leave the chip in debug mode, in which it draws more.
            self._power_cycle()
            return
        try:
            self.flasher.reset()
        except ToolError as error:
            if self._elf is None:
                raise ToolError(f"cannot reset {self._name}: {error}") from error
            self.flash(self._elf)

    def write(self, data: bytes) -> None:
        self.console.write(data)

    def poll(self) -> None:
        """Move what has arrived out of the kernel's small buffer."""
        self._unread += self.console.read()

    def read(self) -> bytes:
        self.poll()
        data, self._unread = bytes(self._unread), bytearray()
        return data
