"""Name DTLS 1.3's encrypted records exactly, with a key log."""

from collections.abc import Sequence
from dataclasses import replace

from hsbench.roles import ROLES, Role
from hsbench.sniffer import tls
from hsbench.sniffer.dtls13_sizes import ACK_NAME
from hsbench.sniffer.dtls_records import ACK, UNIFIED, Record, message_records
from hsbench.sniffer.findings import APPLICATION_DATA, missing

_EARLY, _HANDSHAKE, _LAST = 1, 2, 3


def decrypted(
    records: Sequence[Record], hellos: dict[Role, tls.Hello], key_log: tls.KeyLog
) -> list[Record] | None:
    """The records with their true types. None unless the keys open the handshake and its ACK.

    A record that was not captured whole stays as it is, and so does data after a KeyUpdate.
    """
    from hsbench.sniffer.keys import keys_by_epoch  # its libraries are slow to load

    keys = {role: keys_by_epoch(key_log, hellos, role, datagram=True) for role in ROLES}
    if _LAST not in keys["responder"]:
        return None
    result, epochs = [], set()
    for record in records:
        own = keys[record.sender].get(record.epoch) if record.content_type == UNIFIED else None
        inner = own.open_datagram(record.header, record.body) if own else None
        if inner is None:
            is_whole = record.content_type == UNIFIED and not record.datagram.gap
            if is_whole and record.epoch == _HANDSHAKE and (record.sender, _LAST) not in epochs:
                return None
            result.append(record)
            continue
        epochs.add((record.sender, record.epoch))
        if inner[0] == tls.HANDSHAKE:
            added_bytes = record.wire_bytes - len(inner[1])
            result += message_records(
                record.datagram, record.sender, record.epoch, inner[1], added_bytes
            )
        else:
            result.append(replace(record, content_type=inner[0], body=inner[1]))
    return result


def name_decrypted(records: Sequence[Record]) -> str | None:
    """Name the records that are not handshake messages, and say what the handshake lacks."""
    finished: set[Role] = set()
    unanswered: set[bytes] = set()  # early data, which the client sends again if it is lost
    has_early_data = has_sent_data = has_ticket = is_acknowledged = False
    for record in records:
        sender, kind = record.sender, record.content_type
        if record.fragment or not (record.epoch or kind == UNIFIED):
            finished |= {sender} if record.name == tls.FINISHED else set()
            has_ticket |= record.name == tls.TICKET
            record.is_data = record.epoch == _LAST and record.name != tls.TICKET
        elif kind == ACK:
            is_due = has_ticket if sender == "initiator" else "initiator" in finished
            record.name, record.key, record.is_data = ACK_NAME, (sender, ACK_NAME), False
            record.is_recovery = not (is_due and record.epoch == _LAST)
            is_acknowledged |= sender == "responder" and not record.is_recovery
        elif kind == tls.ALERT:
            record.name, record.is_data = tls.ALERT_NAME, is_acknowledged
        elif record.epoch == _HANDSHAKE and not has_sent_data:
            record.is_recovery = True  # cut short; the message numbers show if it was resent
        elif (record.epoch == _EARLY and "initiator" not in finished) or (
            sender == "initiator" and record.body in unanswered and not has_sent_data
        ):
            unanswered.add(record.body)
            record.name, record.key = tls.EARLY_DATA, (tls.EARLY_DATA, record.body)
            record.is_data, has_early_data = False, True
        elif has_early_data and sender == "responder" and not has_sent_data:
            record.name, record.key, record.is_data = tls.EARLY_ANSWER, tls.EARLY_ANSWER, False
            unanswered.clear()
        else:
            record.name, record.is_data, record.key = APPLICATION_DATA, True, record
            has_sent_data |= sender == "initiator"
    for role in reversed(ROLES):
        if role not in finished:
            return missing(role, tls.FINISHED)
    return None if is_acknowledged else missing("responder", "closing ACK")
