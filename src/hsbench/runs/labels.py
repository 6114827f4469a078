"""Names for the runs of one table: each configuration's label, and what sets the run apart.

In `dtls-rpk (ble, seed 2)`, `ble` and `seed 2` are called marks.
"""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hsbench.runs.comparability import changed_settings, conditions, differing, settings, unlike
from hsbench.runs.manifest import Manifest
from hsbench.runs.places import place_name
from hsbench.runs.setup import Setup, follows

_MAX_MARKS = 2
_DECIDE_THE_PORT = {"chip", "responder_chip", "link"}
_Marker = Callable[[Manifest, Sequence[Manifest]], list[str]]


def shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)


def where(setup: Setup) -> str:
    chip, responder, link = map(place_name, (setup.chip, setup.responder_chip, setup.link))
    peer = f" (responder: {responder})" if responder != chip else ""
    return f"chip {chip}{peer}, link {link}"


def against(setup: Setup) -> str:
    """A sentence that says which server was the responder."""
    version = f" ({setup.server_version})" if setup.server_version else ""
    reply = setup.server_reply_ms
    timing = "" if reply is None else f", taken to answer in {reply:g} ms"
    return f"Against the server {setup.server}{version}{timing}"


def _condition_marks(
    run: Manifest, others: Sequence[Manifest], without: Sequence[str]
) -> Iterator[tuple[str, str]]:
    found = [unlike(run, other).keys() for other in others]
    # The port follows from the chip and the link, so it is not named when they differ.
    varied = {
        key for keys in found for key in keys - ({"os"} if keys & _DECIDE_THE_PORT else set())
    }
    setup = run.setup
    for key in ("source", "chip", "link", "os"):
        if key in varied:
            yield key, conditions(run)[key]
    if setup.responder_chip != setup.chip and varied & {"chip", "responder_chip"}:
        yield "responder_chip", f"to {setup.responder_chip}"
    if setup.server and "server" not in without:
        yield "server", f"server {setup.server}"
        # Its details are named only where they tell it from a server of the same name.
        twins = [other for other in others if other.setup.server == setup.server]
        for key in ("server_version", "server_address", "server_reply_ms"):
            if (value := conditions(run)[key]) and any(key in unlike(run, t) for t in twins):
                yield key, f"replies in {value:g} ms" if isinstance(value, float) else value
    if setup.loss:
        yield "loss", f"{setup.loss * 100:g} % loss"
    if setup.measured == "responder":
        yield "measured", "responder"


def _model_marks(run: Manifest, others: Sequence[Manifest]) -> list[str]:
    """The constants in which it differs from runs that are otherwise alike."""
    ours = run.bench.constants
    peers = [other.bench.constants for other in others if set(unlike(run, other)) == {"model"}]
    found = [differing(ours, theirs, ours | theirs) for theirs in peers]
    keys = sorted(
        {name for names in found for name in names if not any(follows(name, key) for key in names)}
    )
    if len(keys) > _MAX_MARKS:
        return [f"model {(run.setup.model or 'none')[:6]}"]
    return [f"{key}={shown(ours[key])}" for key in keys if key in ours]


def _setting_marks(run: Manifest, twins: Sequence[Manifest]) -> list[str]:
    ours = settings(run)
    keys = sorted({key for twin in twins for key in changed_settings(ours, settings(twin))})
    return [f"{key}={shown(ours[key])}" for key in keys if ours.get(key) is not None]


def _version_marks(run: Manifest, twins: Sequence[Manifest]) -> list[str]:
    return [
        f"{name} {version}"
        for name, version in run.versions.items()
        if any(twin.versions.get(name, version) != version for twin in twins)
    ]


def _if_it_differs(text: Callable[[Manifest], str]) -> _Marker:
    return lambda run, twins: [text(run)] * any(text(twin) != text(run) for twin in twins)


_TIE_BREAKS = (_if_it_differs(lambda run: run.config.name), _setting_marks, _version_marks)
_REPEAT_MARKS = (
    _if_it_differs(lambda run: f"seed {run.seed}"),
    _if_it_differs(lambda run: f"commit {(run.commit or 'unknown')[:7]}"),
    _if_it_differs(lambda run: run.created[:19].replace("T", " ")),
)


def labels(
    runs: Sequence[Manifest], *, without: Sequence[str] = (), repeats_apart: bool = True
) -> list[str]:
    """A different label for each run. `without` names conditions that the reader sees elsewhere,
    such as the chip in a table by chip; runs that differ only in those share their label.
    So do repeats of one experiment, unless `repeats_apart`."""
    kinds = list({json.dumps(conditions(run)): run for run in runs}.values())
    marks = [
        [text for key, text in _condition_marks(run, kinds, without) if key not in without]
        + _model_marks(run, kinds)
        for run in runs
    ]

    def texts() -> list[str]:
        return [
            (run.config.label or run.config.name) + (f" ({', '.join(own)})" if own else "")
            for run, own in zip(runs, marks, strict=True)
        ]

    def places() -> list[tuple[object, ...]]:
        seen = ([conditions(run)[key] for key in without] for run in runs)
        return [(text, *rest) for text, rest in zip(texts(), seen, strict=True)]

    for marker in _TIE_BREAKS + _REPEAT_MARKS * repeats_apart:
        twins: dict[object, list[Manifest]] = {}
        for run, place in zip(runs, now := places(), strict=True):
            twins.setdefault(place, []).append(run)
        for run, own, place in zip(runs, marks, now, strict=True):
            if len(twins[place]) > 1:
                own.extend(marker(run, twins[place])[:_MAX_MARKS])
    if not repeats_apart:
        return texts()
    repeats: Counter[object] = Counter()
    numbered = []
    for text, place in zip(texts(), places(), strict=True):
        repeats[place] += 1
        numbered.append(f"{text} #{repeats[place]}" if repeats[place] > 1 else text)
    return numbered
