"""One end of a UDP flow."""

from typing import NamedTuple


class Endpoint(NamedTuple):
    address: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.address}]" if ":" in self.address else self.address
        return f"{host}:{self.port}"
