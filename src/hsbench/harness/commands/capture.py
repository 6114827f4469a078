"""`hsbench capture`: bytes by message and layer, from any capture."""

import gc
import json
from collections import Counter
from pathlib import Path
from typing import get_args

import click

from hsbench.harness.commands.common import finish, json_option
from hsbench.sniffer.findings import Findings, Handshake, Message, Totals
from hsbench.sniffer.handshakes import analyse_capture
from hsbench.sniffer.trailers import FcsMode
from hsbench.terminal import print_json, print_table, printable

_DETAILED_BY_DEFAULT = 3
_LISTED_BY_DEFAULT = 50
_LAYERS = ("Frames", "MAC", "6LoWPAN", "CoAP", "Content", "Total", "On air", "Retries")

fcs_option = click.option(
    "--fcs",
    type=click.Choice(get_args(FcsMode)),
    default="auto",
    show_default=True,
    help="Where the file promises an FCS: check it (or TI's trailer), drop those two bytes "
    "unchecked, or take them as payload because the sniffer left the FCS out.",
)


@click.command("capture")
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--all", "show_all", is_flag=True, help="Show the messages of every handshake.")
@fcs_option
@json_option
def command(file: Path, show_all: bool, fcs: FcsMode, as_json: bool) -> None:
    """Count the bytes of each handshake in a pcap or pcapng FILE, by message and layer."""
    gc.disable()  # a long capture is millions of objects, none of which becomes garbage
    findings, is_whole = analyse_capture(file, fcs)
    gc.freeze()  # nor need they be searched for cycles when the program ends
    if as_json and len(findings.handshakes) > _LISTED_BY_DEFAULT:
        print(json.dumps(findings.to_json()))  # indenting would take as long as the analysis
    elif as_json:
        print_json(findings.to_json())
    else:
        _print(findings, show_all=show_all)
    finish(ok=is_whole, warnings=findings.warnings + findings.incomplete())


def _layers(counted: Message | Totals) -> list[int]:
    return [
        *(counted.frames, counted.mac_bytes, counted.sixlowpan_bytes, counted.coap_bytes),
        *(counted.content_bytes, counted.total_bytes, counted.air_bytes, counted.retries),
    ]


def _print(findings: Findings, *, show_all: bool) -> None:
    handshakes = findings.handshakes
    is_few = len(handshakes) <= _DETAILED_BY_DEFAULT
    for number, handshake in enumerate(handshakes if show_all or is_few else handshakes[:1], 1):
        _print_messages(number, handshake)
    listed = handshakes if show_all else handshakes[:_LISTED_BY_DEFAULT]
    if len(handshakes) > 1:
        rows = [
            [
                *(number, h.protocol, "yes" if h.complete else "NO", h.totals.messages),
                *(*_layers(h.totals), h.retransmissions),
            ]
            for number, h in enumerate(listed, 1)
        ]
        header = ["#", "Protocol", "Complete", "Messages", *_LAYERS, "Retransmissions"]
        print_table("Handshakes", header, rows, text_columns=3)
    if not (show_all or is_few):
        print("--all shows every handshake with its messages.")
    complete = Counter(handshake.complete for handshake in handshakes)
    print(
        f"Handshakes: {complete[True]} complete, {complete[False]} incomplete. "
        f"Other frames: {findings.other_frames}."
    )


def _print_messages(number: int, handshake: Handshake) -> None:
    totals = handshake.totals
    rows: list[list[object]] = [
        [
            message.name + "*" * message.name_inferred + " (again)" * message.retransmission,
            message.direction,
            *_layers(message),
        ]
        for message in handshake.messages
    ]
    label = f"{totals.messages} messages" + ("" if handshake.complete else ", INCOMPLETE")
    rows.append([label, "", *_layers(totals)])
    title = (
        f"Handshake {number}: {handshake.protocol}, "
        f"{handshake.initiator} to {handshake.responder} (bytes)"
    )
    print_table(title, ["Message", "From", *_LAYERS], rows, text_columns=2)
    print(printable("".join(f"{note}\n" for note in _notes(handshake))))


def _notes(handshake: Handshake) -> list[str]:
    totals, data = handshake.totals, Totals.of(handshake.data_messages)
    notes = [f"Incomplete: {handshake.reason}."] if handshake.reason else []
    if any(message.name_inferred for message in handshake.messages):
        notes.append("* Encrypted: the name is inferred from epoch, direction, size and order.")
    if totals.retransmissions:
        notes.append(f"Retransmissions, counted only on air: {totals.retransmissions}.")
    if totals.air_bytes:
        kind = "seen" if totals.acks == totals.acks_seen else "implied, none captured"
        notes.append(f"On air: {totals.air_time_ms:.3f} ms, with {totals.acks} ACKs ({kind}).")
    else:
        notes.append("A plain IP capture: only CoAP and content are counted.")
    if data.messages:
        notes.append(f"Data afterwards: {data.messages} messages, {data.total_bytes} bytes.")
    return notes
