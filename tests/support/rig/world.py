"""What the stand-in instruments observe and operate."""

from hsbench.roles import ROLES

RATE_HZ = 4000


class World:
    """Two boards and the air. A subclass makes time pass in `step`, and fills these in."""

    def __init__(self, measured="initiator"):
        self.measured = measured
        self.samples_ma = []  # the measured board's current, at RATE_HZ from time 0
        self.edges = []  # its marker, as (time_s, high)
        self.frames = []  # (time_s, frame without FCS)
        self.printed = {role: bytearray() for role in ROLES}
        self.powered = dict.fromkeys(ROLES, True)
        self.channel = None

    @property
    def marker_high(self):
        return bool(self.edges) and self.edges[-1][1]

    def step(self):
        raise NotImplementedError

    def flash(self, role, elf):
        raise NotImplementedError

    def reset(self, role):
        raise NotImplementedError

    def type(self, role, data):
        raise NotImplementedError

    def trigger(self):
        raise NotImplementedError

    def supply(self, on):
        was_on, self.powered[self.measured] = self.powered[self.measured], on
        if on and not was_on:
            self.reset(self.measured)
