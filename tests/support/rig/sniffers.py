"""The shells of Nordic's and RIOT's sniffers, after their sources."""

BYTES_PER_STEP = 700


class Sniffer:
    def __init__(self, world, terminal):
        self._world, self.terminal = world, terminal
        self.channel = 11
        self.listening = False
        self.misses = lambda frame: False
        self._heard = 0

    def step(self):
        for line in self.terminal.read_lines():
            self.terminal.write(self.obey(line).encode())
        frames, self._heard = self._world.frames[self._heard :], len(self._world.frames)
        for time_s, frame in frames:
            if self.listening and self.channel == self._world.channel and not self.misses(frame):
                self.terminal.write(self.show(round(time_s * 1e6), frame).encode())
        self.terminal.flush(BYTES_PER_STEP)


class NrfSniffer(Sniffer):
    """Zephyr's shell wipes its coloured prompt to print a frame, and then draws it again."""

    PROMPT = "\x1b[1;32muart:~$ \x1b[m"
    echo = True

    def obey(self, line):
        answer = f"{line}\r\n" if self.echo else "\r\n"
        match line.split():
            case ["sleep" | "receive" as command]:
                self.listening = command == "receive"
            case ["shell", "echo", "off"]:
                self.echo = False
            case ["channel", number]:
                self.channel = int(number)
            case ["channel"]:
                answer += f"{self.channel}\r\n"
            case [command, *_]:
                answer += f"\x1b[1;31m{command}: command not found\x1b[m\r\n"
        return answer + self.PROMPT

    def show(self, time_us, frame):
        line = f"received: {frame.hex()}c4ff power: -41 lqi: 204 time: {time_us}"
        return f"\x1b[8D\x1b[J{line}\r\n{self.PROMPT}"


class RiotSniffer(Sniffer):
    def __init__(self, world, terminal):
        super().__init__(world, terminal)
        self._flags = set()

    def obey(self, line):
        match line.split():
            case []:
                answer = ""
            case ["ifconfig"]:
                answer = f"Iface  4  HWaddr: 2C:1E  Channel: {self.channel}  NID: 0x23\n\n"
            case ["ifconfig", "4", "set", "chan", number]:
                self.channel = int(number)
                answer = f"success: set channel on interface 4 to {number}\n"
            case ["ifconfig", "4", "raw" | "promisc" as flag]:
                self._flags.add(flag)
                self.listening = len(self._flags) == 2
                answer = "success: set option\n"
            case [command, *_]:
                answer = f"shell: command not found: {command}\n"
        return f"{line}\r\n{answer}> "

    def show(self, time_us, frame):
        header = f"rftest-rx --- len {len(frame):08X} lqi FF rx_time {time_us:016X}"
        return f"{header}\n{frame.hex(' ').upper()} \n\n"
