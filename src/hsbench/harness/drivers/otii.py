"""Qoitech's Otii Arc and Ace, through the Otii application's TCP server."""

import time
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from otii_tcp_client.arc import Arc
from otii_tcp_client.otii import Otii, OtiiException
from otii_tcp_client.project import Project
from otii_tcp_client.recording import CHUNK_SIZE, Recording

from hsbench.errors import ToolError
from hsbench.harness.drivers.meter import SupplyMeter
from hsbench.harness.drivers.otii_licence import OtiiLicence
from hsbench.harness.drivers.otii_link import Message, OtiiLink, RefusedError
from hsbench.harness.drivers.spec import MeterSpec
from hsbench.roles import Role

ARC_RATE_HZ = 4000
_CURRENT = "mc"
_VOLTAGE = "mv"
_VOLTAGE_TOLERANCE = 0.03
_RECONNECT_PAUSE_S = 0.2


class OtiiMeter(SupplyMeter):
    _arc: Arc
    _project: Project
    _recording: Recording

    def __init__(self, spec: MeterSpec, role: Role) -> None:
        super().__init__(f"the Otii ({spec.host}:{spec.tcp_port})", spec, role)
        self._link = OtiiLink(spec.host, spec.tcp_port, spec.timeout_s)
        self._otii = Otii(self._link)
        self._licence = OtiiLicence(self._link)
        self._marker_pin = int(spec.marker_input[-1])
        self._marker_channel = f"i{self._marker_pin}"
        self._identity: dict[str, object] = {}
        self._fetched: dict[str, int] = {}
        self._may_supply = False
        self._may_record = False

    @property
    def sample_rate_hz(self) -> float:
        return float(self._spec.sample_rate_hz or ARC_RATE_HZ)

    def trigger(self) -> None:
        self._set_trigger(high=True)
        self._set_trigger(high=False)

    def describe(self) -> dict[str, object]:
        return super().describe() | self._identity | {"max_current_ma": self._spec.max_current_ma}

    def _open(self) -> None:
        greeting = self._link.connect()
        with self._link.replies():
            self._licence.acquire()
            self._arc = self._choose_device()
            try:
                self._project = self._otii.get_active_project()
            except OtiiException:
                self._project = self._otii.create_project()
            self._configure()
            version = self._arc.get_version()
            self._identity = {
                "model": f"Otii {self._arc.type}",
                "device_id": self._arc.id,
                "hardware_version": version.get("hw_version"),
                "firmware_version": version.get("fw_version"),
                "server_version": greeting.get("data", {}).get("otii_version"),
            }
        self._switch_supply(on=True)

    def _choose_device(self) -> Arc:
        # The server's "Simulator" device measures nothing.
        search_s = max(1, round(self._spec.timeout_s))
        found = self._otii.get_devices(search_s, ["Arc", "Ace"])
        wanted = self._spec.device
        chosen = [arc for arc in found if wanted in (None, arc.name, arc.id)]
        if len(chosen) == 1:
            return chosen[0]
        if not found:
            raise ToolError(f"{self._link.name} sees no Otii Arc or Ace; check its USB cable")
        names = ", ".join(f'"{arc.name}" ({arc.id})' for arc in found)
        raise ToolError(f"{self._link.name} has {names}; set `device` in [meter] to one of them")

    def _configure(self) -> None:
        arc, spec = self._arc, self._spec
        if arc.type == "Arc" and self.sample_rate_hz != ARC_RATE_HZ:
            raise ToolError(f"an Otii Arc samples at {ARC_RATE_HZ} Hz only; remove sample_rate_hz")
        self._may_supply = True
        self._stop_recording()  # a run that was killed leaves one going
        with suppress(RefusedError):  # servers before 3.5.2 neither know nor need it
            arc.add_to_project()
        arc.set_main(False)
        arc.set_main_voltage(spec.voltage)
        arc.set_max_current(spec.max_current_ma / 1000)
        arc.set_exp_voltage(spec.voltage)
        arc.enable_exp_port(True)
        self._set_trigger(high=False)
        for channel in (_CURRENT, _VOLTAGE, self._marker_channel):
            arc.enable_channel(channel, True)
        if arc.type == "Ace":
            arc.set_channel_samplerate(_CURRENT, round(self.sample_rate_hz))

    def _close(self) -> None:
        """Supply off and licence back, over a new connection if the old one fails."""
        deadline_s = time.monotonic() + self._spec.timeout_s
        retried = False
        try:
            while self._may_supply or self._licence.held:
                try:
                    self._release()
                except ToolError as error:
                    if retried and time.monotonic() > deadline_s:
                        raise ToolError(f"{error}\n{self._left_behind()}") from error
                    retried = True
                    self._link.close_connection()
                    time.sleep(_RECONNECT_PAUSE_S)
        except ToolError:
            with suppress(ToolError), self._link.replies():
                self._licence.release()  # even though the supply cannot be reached
            raise
        finally:
            self._link.close_connection()

    def _release(self) -> None:
        with self._link.replies():
            if not self._link.connected:
                self._link.connect()
                if self._may_supply:
                    self._licence.acquire()
            if self._may_supply:
                self._arc.set_main(False)
                self._set_trigger(high=False)  # a high pin would feed the unpowered chip
                if self._may_record:
                    self._stop_recording()
                self._may_supply = False
            self._licence.release()

    def _left_behind(self) -> str:
        supply = "its supply may still be on, and " if self._may_supply else ""
        return f"{self.name}: {supply}its licence may still be reserved; check both in Otii"

    def _switch_supply(self, *, on: bool) -> None:
        self._arc.set_main(on)

    def _set_trigger(self, *, high: bool) -> None:
        if self.can_trigger:
            self._arc.set_gpo(int(self._spec.trigger_output[-1]), high)

    def _stop_recording(self) -> None:
        with suppress(RefusedError):  # none is going
            self._project.stop_recording()
        self._may_record = False

    def _start(self) -> None:
        self._fetched = {_CURRENT: 0, self._marker_channel: 0}
        self._may_record = True
        with self._link.replies():
            # A recording may list only the changes of an input, not the level that it began with.
            high = bool(self._arc.get_gpi(self._marker_pin))
            self._project.start_recording()
            recording = self._project.get_last_recording()
        if recording is None:
            raise ToolError(f"{self.name} did not start a recording; restart its server")
        self._recording = recording
        self.trace.add_levels(np.zeros(1), np.array([high]))

    def _collect(self) -> None:
        with self._link.replies():
            for page in self._new_pages(_CURRENT):
                current_a = np.array(page["values"], dtype=float)
                time_s = page["timestamp"] + page["interval"] * np.arange(len(current_a))
                self.trace.add_samples(time_s, current_a * 1000)
            for page in self._new_pages(self._marker_channel):
                time_s = np.array([entry["timestamp"] for entry in page["values"]], dtype=float)
                high = np.array([entry["value"] for entry in page["values"]], dtype=bool)
                self.trace.add_levels(time_s, high)

    def _new_pages(self, channel: str) -> Iterator[Message]:
        """Pages here, because the client would skip what a short page leaves out."""
        count = self._recording.get_channel_data_count(self._arc.id, channel)
        while (index := self._fetched[channel]) < count:
            wanted = min(count - index, CHUNK_SIZE)
            page = self._recording.get_channel_data(self._arc.id, channel, index, wanted)
            if not page["values"]:
                return
            self._fetched[channel] += len(page["values"])
            yield page

    def _check_health(self) -> None:
        with self._link.replies():
            supplying = self._arc.get_main()
        if not supplying:
            raise ToolError(
                f"{self.name} has cut its supply, as it does above max_current_ma = "
                f"{self._spec.max_current_ma:g}; look for a short, or raise the limit"
            )

    def _voltage_fault(self) -> str | None:
        with self._link.replies():
            measured_v = float(self._arc.get_value(_VOLTAGE))
        if abs(measured_v / self.voltage_v - 1) <= _VOLTAGE_TOLERANCE:
            return None
        return (
            f"the supply is at {measured_v:.2f} V instead of {self.voltage_v:g} V; "
            "in Otii, make it a power box with constant voltage"
        )

    def _stop(self) -> None:
        if not (self._link.connected and self._may_record and self.trace.samples):
            return  # the failure has been reported, and closing ends the recording
        self._project.stop_recording()
        self._may_record = False
        self._collect()
        with suppress(RefusedError):  # the run folder has it now, and the server's disk would fill
            self._recording.delete()
