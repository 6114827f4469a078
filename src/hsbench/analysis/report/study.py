"""The runs of a report, or the paper's figures in their place, as one table."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hsbench.analysis import published
from hsbench.analysis.readings import fault, memory_bytes
from hsbench.analysis.run.folder import Run
from hsbench.analysis.run.summary import counted
from hsbench.analysis.run.tables import LAYERS, METRICS
from hsbench.analysis.stats import t_margin
from hsbench.errors import InputError
from hsbench.settings import nearest

Row = dict[str, Any]

PAPER = ("edhoc-rpk-mutual", "dtls-rpk", "dtls-rpk-mutual", "dtls-cert", "dtls-cert-mutual")
PAPER_HANDSHAKES = 20
PAPER_IDLE_MW = 26.0
"""Read off the plots of the authors' notebook."""
CR2032_J = 2322.0
"""As Hristozov et al. count it."""
RAM_PARTS = ("static_ram", "peak_stack", "peak_heap")
MEMORY = ("flash", *RAM_PARTS, "image_flash", "image_static_ram")

_GROUPS = (
    *("Paper", "Tuned DTLS", "PSK and resumption", "Versions and stacks", "Ciphers"),
    *("EDHOC variants", "EDHOC signatures and certificates", "Crypto back ends", "Traffic"),
)
_MAX_FOCUS = 8
_TEXT = ("label", "config", "group", "protocol", "implementation", "source", "measured", "note")
_NUMBERS = (
    *("loss", "requested", "ok", "failed", "outliers", "warmup"),
    *(metric + suffix for metric in METRICS for suffix in ("", "_low", "_high", "_sd")),
    *("duration_median_ms", "duration_p95_ms", "success_rate", "energy_per_success_mj"),
    *(*MEMORY, "response_bytes", "early_transactions"),
)


@dataclass(frozen=True, eq=False)
class Study:
    results: pd.DataFrame
    """One row a run, with a unique `label`. A mean `x` has its interval in `x_low` and `x_high`."""
    runs: dict[str, Run]
    """By label; empty if the results are the published ones."""
    detailed: list[str]
    """The labels whose single handshakes are drawn."""

    @property
    def focus(self) -> pd.DataFrame:
        return _focus(self.results)

    def typical_handshake(self, label: str) -> Row | None:
        """The good handshake of median duration. Of a run in rounds it is from the first round,
        whose trace is in the run's folder."""
        run = self.runs[label]
        good = counted(run.handshakes)
        first_round = good[~(good["start_s"].diff() < 0).cummax()]
        ranked = first_round.sort_values("duration_ms", kind="stable")
        return records(ranked.iloc[[(len(ranked) - 1) // 2]])[0] if len(ranked) else None

    def messages(self, label: str) -> pd.DataFrame:
        """The messages of the typical handshake."""
        if not self.runs:
            table = published.paper_messages()
            return table[table["config"] == label].assign(name_inferred=False, retransmission=False)
        table, typical = self.runs[label].messages, self.typical_handshake(label)
        number = math.nan if typical is None else typical["handshake"]
        table = table[(table["handshake"] == number) & (table["kind"] == "handshake")]
        return table.assign(bytes=table[list(LAYERS)].sum(axis=1), message=range(1, len(table) + 1))


def records(table: pd.DataFrame) -> list[Row]:
    return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]


def _focus(results: pd.DataFrame) -> pd.DataFrame:
    """The rows of the paper's figures: all of a few runs, and the paper's own of many."""
    handshakes = results[results["protocol"] != "coap"]
    paper = handshakes[handshakes["group"] == _GROUPS[0]]
    return paper if len(handshakes) > _MAX_FOCUS and len(paper) > 1 else handshakes


def _rank(word: str, known: Sequence[str]) -> int:
    return known.index(word) if word in known else len(known)


def _order(run: Run) -> tuple[object, ...]:
    config, manifest = run.manifest.config, run.manifest
    place = (_rank(config.group, _GROUPS), config.group, _rank(run.name, PAPER))
    kind = (config.protocol != "edhoc", "cert" in run.name)
    return (*place, *kind, run.name, manifest.loss, manifest.source)


def _labelled(runs: Sequence[Run]) -> dict[str, Run]:
    """A label is the configuration's name, and what else sets the run apart."""
    mixed = len({run.manifest.source for run in runs}) > 1
    labelled: dict[str, Run] = {}
    for run in sorted(runs, key=_order):
        manifest = run.manifest
        marks = [manifest.source] * mixed + [f"{manifest.loss * 100:g} % loss"] * (
            manifest.loss > 0
        )
        marks += ["responder"] * (manifest.bench.measured == "responder")
        label = stem = run.name + (f" ({', '.join(marks)})" if marks else "")
        repeat = 1
        while label in labelled:
            repeat += 1
            label = f"{stem} #{repeat}"
        labelled[label] = run
    return labelled


def _note(run: Run) -> str:
    bench = run.manifest.bench
    notes = [
        fault(run),
        bench.voltage_v is None and "no meter, so time is the board's own",
        not bench.sniffer and "no sniffer",
    ]
    return "; ".join(note for note in notes if note)


def _run_row(label: str, run: Run) -> Row:
    summary, traffic = run.summary, run.manifest.config.traffic
    row = {**summary, **summary["handshakes"], "label": label, "note": _note(run)}
    for metric in METRICS:
        described = summary[metric] or {}
        row[metric], row[f"{metric}_sd"] = described.get("mean"), described.get("sd")
        row[f"{metric}_low"], row[f"{metric}_high"] = described.get("ci95") or (None, None)
    row["duration_median_ms"] = (summary["duration_ms"] or {}).get("median")
    row["response_bytes"] = traffic.response_bytes if traffic else None
    row["early_transactions"] = counted(run.handshakes)["early_transactions"].mean()
    return row | {name: memory_bytes(run, "initiator", name) for name in MEMORY}


def _paper_row(row: Row) -> Row:
    protocol = row["config"].split("-")[0]
    row |= {"label": row["config"], "group": _GROUPS[0], "protocol": protocol, "note": ""}
    row |= {"implementation": "lakers" if protocol == "edhoc" else "wolfSSL", "loss": 0.0}
    row |= {"source": "published", "measured": "initiator", "ok": PAPER_HANDSHAKES}
    for metric, sd in (("duration_ms", row["duration_sd_ms"]), ("energy_mj", row["energy_sd_mj"])):
        margin = t_margin((sd**2, PAPER_HANDSHAKES))
        row |= {f"{metric}_low": row[metric] - margin, f"{metric}_high": row[metric] + margin}
        row[f"{metric}_sd"] = sd
    row["above_idle_mj"] = row["energy_mj"] - PAPER_IDLE_MW * row["duration_ms"] / 1000
    return row


def _results(rows: Iterable[Row]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=[*_TEXT, *_NUMBERS])
    table = table.astype(dict.fromkeys(_NUMBERS, "float64"))
    derived = {"ram": table[list(RAM_PARTS)].sum(axis=1, skipna=False)}
    for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
        energy_mj = table[f"energy_mj{opposite}"]
        derived[f"per_cr2032{end}"] = CR2032_J * 1000 / energy_mj.where(energy_mj > 0)
    return pd.concat([table, pd.DataFrame(derived)], axis=1).copy()  # as one block, for speed


def paper_results() -> pd.DataFrame:
    """The paper's figures, in the columns of `Study.results`."""
    return _results(map(_paper_row, records(published.paper_results())))


def make_study(runs: Sequence[Run], detail: Sequence[str] = ()) -> Study:
    """`detail` names the configurations whose single handshakes are drawn, or is ["all"]."""
    labelled = _labelled(list({run.folder.resolve(): run for run in runs}.values()))
    results = _results(_run_row(*pair) for pair in labelled.items()) if runs else paper_results()
    known = {"all", *results["config"]}
    for name in sorted(set(detail) - known):
        raise InputError(f'no run of "{name}" to show in detail; {nearest(name, known)}')
    chosen = results[results["config"].isin(detail) | ("all" in detail)]
    chosen = chosen if detail else _focus(results).head(_MAX_FOCUS)
    return Study(results, labelled, list(chosen.loc[chosen["protocol"] != "coap", "label"]))
