"""The two ends of a handshake."""

from typing import Literal

Role = Literal["initiator", "responder"]
ROLES: tuple[Role, Role] = ("initiator", "responder")


def peer(role: Role) -> Role:
    return "responder" if role == "initiator" else "initiator"
