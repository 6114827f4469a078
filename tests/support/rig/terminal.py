"""The device's end of a serial port."""

import os
import tty


class Terminal:
    """A pseudo-terminal behind a symbolic link, like those in /dev/serial/by-id."""

    def __init__(self, link):
        self.path = link
        self._device, self._host = os.openpty()
        tty.setraw(self._host)
        os.set_blocking(self._device, False)
        link.symlink_to(os.ttyname(self._host))
        self._unsent = bytearray()
        self._partial = b""

    def read(self):
        try:
            return os.read(self._device, 4096) if self._device is not None else b""
        except BlockingIOError:
            return b""

    def read_lines(self):
        *lines, self._partial = (self._partial + self.read()).split(b"\n")
        return [line.decode().strip() for line in lines]

    def write(self, data):
        self._unsent += data

    def flush(self, limit=1 << 20):
        """Sends at most `limit` bytes, which splits lines as a slow port does."""
        try:
            while self._unsent and limit > 0 and self._device is not None:
                sent = os.write(self._device, self._unsent[: min(limit, 1 << 16)])
                del self._unsent[:sent]
                limit -= sent
        except BlockingIOError:
            pass

    def unplug(self):
        if self._device is not None:
            device, self._device = self._device, None
            self.path.unlink()
            os.close(device)
            os.close(self._host)
