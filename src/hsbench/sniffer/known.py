"""What a reader is told beside the packets."""

from typing import NamedTuple

from hsbench.sniffer.tls import KeyLog


class Known(NamedTuple):
    key_log: KeyLog | None = None
    server_only_answers: bool = False
    """The server sends no data unasked, so any other record after its Finished is a ticket."""
    counts_datagrams: bool = False
    """The caller needs one message for each datagram, so a shared one is not divided."""
    responses: int = 0
    mean_response_bytes: float = 0
    """How many responses the client took after the handshake, and their unprotected size."""


OF_A_RUN = Known(server_only_answers=True, counts_datagrams=True)
"""A run's server answers CoAP requests, and the boards count whole datagrams."""
