"""The runs of a report, or the paper's figures in their place, as one table."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hsbench.analysis import published
from hsbench.analysis.accuracy import sentences
from hsbench.analysis.lifetime import CELLS
from hsbench.analysis.report.names import shown_label, shown_name
from hsbench.analysis.report.style import colours
from hsbench.analysis.run.doubts import doubts, note
from hsbench.analysis.run.folder import Run, load_runs
from hsbench.analysis.stats import t_margin
from hsbench.errors import InputError
from hsbench.runs import facts
from hsbench.runs.comparability import alike, changed_settings, classes, settings
from hsbench.runs.labels import labels
from hsbench.runs.manifest import Manifest, read_attempts
from hsbench.runs.setup import Setup
from hsbench.runs.summary import METRICS, statistics
from hsbench.runs.tables import LAYERS, counted
from hsbench.settings import nearest

Row = dict[str, Any]

PAPER_HANDSHAKES = 20
PAPER_IDLE_MW = 26.0
"""Read off the plots of the authors' notebook."""
CR2032_J = CELLS["cr2032"].capacity_mah * 3.0 * 3.6  # at 3 V; a mWh is 3.6 J
RAM_PARTS = ("static_ram", "peak_stack", "peak_heap")
MEMORY = ("flash", "flash_with_crypto", *RAM_PARTS, "image_flash", "image_static_ram")

_GROUPS = (
    "Paper",
    "Tuned DTLS",
    "PSK and resumption",
    "Versions and stacks",
    "Ciphers",
    "EDHOC variants",
    "EDHOC signatures and certificates",
    "Crypto back ends",
    "Traffic",
)
_MAX_FOCUS = 8
_TEXT = ("label", "config", "group", "protocol", "implementation", "source", "measured")
_NAMING = (
    "label",
    "config",
    "implementation",
    "source",
    "chip",
    "link",
    "accuracy",
    "note",
    "doubts",
)
_FACTS = ("series", "colour", "setup", "chip", "link", "secured", "is_edhoc", "as_paper", "fits")
_CONDITIONS = ("source", "chip", "responder_chip", "link", "os", "loss", "measured", "server")
_PLACE = ("link", "chip", "responder_chip", "measured", "os")
_COUNTS = ("requested", "ok", "failed", "outliers", "warmup")
_MEANS = tuple(metric + suffix for metric in METRICS for suffix in ("", "_low", "_high", "_sd"))
_UNDER_LOSS = ("duration_median_ms", "duration_p95_ms", "success_rate", "energy_per_success_mj")
_TRAFFIC = ("request_bytes", "response_bytes", "early_transactions")
_NUMBERS = ("loss", *_COUNTS, *_MEANS, *_UNDER_LOSS, *MEMORY, *_TRAFFIC)


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    results: pd.DataFrame
    """One row per run, with a unique `label`. The interval of a mean `x` is `x_low` to `x_high`.
    Runs with the same `setup` can be compared. Those of one `series` share a configuration."""
    runs: dict[str, Run]
    """By label; empty if the results are the published ones."""
    detailed: list[str]
    """The labels whose single handshakes are drawn."""
    scenarios: dict[str, Run] = field(default_factory=dict)
    """The runs of a `[scenario]`, by label. They are in neither `results` nor `runs`."""
    timelines: Sequence[str] = ()
    """The labels of those that `detail` named."""
    baselines: Sequence[str] = ()
    """The labels of the runs that ratios divide by, the likeliest first. If empty, EDHOC's."""

    def baseline_among(self, rows: Sequence[Row]) -> Row | None:
        by_label = {row["label"]: row for row in rows if row["ok"]}
        return next((by_label[label] for label in self.baselines if label in by_label), None)

    def __repr__(self) -> str:
        rows = self.everything
        counts = {"run": len(rows), "configuration": rows["config"].nunique()}
        counts |= {key: rows[key].nunique() for key in ("chip", "link")}
        parts = ", ".join(f"{count} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
        return f"<Study: {parts}; {', '.join(rows['source'].unique())}>"

    def where(self, wanted: Mapping[str, Any]) -> "Study":
        """The runs that have this value, or one of these values, in each column that is named.
        A value may be written as the report shows it. The runs keep their labels and colours."""
        rows = pd.concat([t for t in (self.results, self.lives) if len(t)], ignore_index=True)
        kept = set(rows["label"])
        for key, value in wanted.items():
            if key not in rows:
                raise InputError(f'cannot filter by "{key}"; {nearest(key, list(rows.columns))}')
            values = list(value) if pd.api.types.is_list_like(value) else [value]
            shown = rows[key].map(partial(shown_name, key))
            for each in (each for each in values if each not in {*rows[key], *shown}):
                hint = nearest(str(each), {str(known) for known in rows[key]})
                raise InputError(f"no run has {key} {each!r}; {hint}")
            kept &= set(rows.loc[rows[key].isin(values) | shown.isin(values), "label"])
        if not kept:
            raise InputError(f"no run has all of {dict(wanted)}")
        results = self.results[self.results["label"].isin(kept)].reset_index(drop=True)
        detailed = [label for label in self.detailed if label in kept]
        return replace(
            self,
            results=results,
            runs={label: run for label, run in self.runs.items() if label in kept},
            detailed=detailed or list(_focus(results)["label"].head(_MAX_FOCUS)),
            scenarios={label: run for label, run in self.scenarios.items() if label in kept},
            timelines=[label for label in self.timelines if label in kept],
        )

    @property
    def lives(self) -> pd.DataFrame:
        """A row for each scenario, with the columns that name a run and its doubts."""
        rows = (_named(label, run) for label, run in self.scenarios.items())
        return pd.DataFrame(rows, columns=list(_NAMING))

    @property
    def everything(self) -> pd.DataFrame:
        """Those columns for the runs of both kinds."""
        parts = [table[list(_NAMING)] for table in (self.results, self.lives) if len(table)]
        return pd.concat(parts, ignore_index=True)

    @property
    def focus(self) -> pd.DataFrame:
        return _focus(self.results)

    @property
    def secured(self) -> pd.DataFrame:
        """The runs that have a handshake, which plain CoAP does not."""
        return self.results[self.results["secured"]]

    def typical_handshake(self, label: str) -> Row | None:
        """The good handshake of median duration. If the run had several rounds, it is taken from
        the first, since only that round's trace is in `run.folder`."""
        run = self.runs[label]
        good = counted(run.handshakes)
        first_round = good[~(good["start_s"].diff() < 0).cummax()]
        ranked = first_round.sort_values("duration_ms", kind="stable")
        return records(ranked.iloc[[(len(ranked) - 1) // 2]])[0] if len(ranked) else None

    def messages(self, label: str) -> pd.DataFrame:
        """The messages of the typical handshake."""
        if not self.runs:
            table = published.table("paper-messages")
            return table[table["config"] == label].assign(name_inferred=False, retransmission=False)
        table, typical = self.runs[label].messages, self.typical_handshake(label)
        number = math.nan if typical is None else typical["handshake"]
        table = table[(table["handshake"] == number) & (table["kind"] == "handshake")]
        return table.assign(bytes=table[list(LAYERS)].sum(axis=1), message=range(1, len(table) + 1))


def records(table: pd.DataFrame) -> list[Row]:
    return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]


def _focus(results: pd.DataFrame) -> pd.DataFrame:
    """The runs that the bar charts show. If there are too many, keep the first set-up. If that
    still has too many, keep the paper's configurations."""
    rows = results[results["secured"]]
    if len(rows) > _MAX_FOCUS:
        rows = rows[rows["setup"] == rows["setup"].min()].drop_duplicates("series")
    paper = rows[rows["group"] == _GROUPS[0]]
    return paper if len(rows) > _MAX_FOCUS and len(paper) > 1 else rows


def _rank(word: str, known: Sequence[str]) -> int:
    return known.index(word) if word in known else len(known)


def _setup_order(manifest: Manifest) -> tuple[object, ...]:
    """A sort key that puts the lowest loss first, and then the default link and chip."""
    setup, usual = manifest.setup, Setup()
    places = [(getattr(setup, key) != getattr(usual, key), getattr(setup, key)) for key in _PLACE]
    return (setup.loss, setup.server or "", *places, manifest.source)


def _order(run: Run) -> tuple[object, ...]:
    config = run.manifest.config
    place = (_rank(config.group, _GROUPS), config.group, _rank(run.name, list(published.PAPER)))
    proof = facts.authentication(config)
    kind = (facts.protocol(config) != facts.EDHOC, bool(proof and proof.kind == facts.CERTIFICATES))
    return (*place, *kind, run.name, *_setup_order(run.manifest), run.manifest.created)


def _transaction_sizes(run: Run) -> tuple[float | None, float | None]:
    """The unprotected request and response. A real server's response has the size that it had."""
    traffic = run.manifest.config.traffic
    if traffic is None:
        return None, None
    attempts = read_attempts(run.folder) if run.manifest.setup.server else []
    results = [result for a in attempts if (result := a.results.get("initiator")) and result.ok]
    sizes = [traffic.unprotected_bytes(result)[1] for result in results] or [traffic.response_bytes]
    return traffic.request_bytes, round(sum(sizes) / len(sizes))


def _named(label: str, run: Run) -> Row:
    row: Row = {**run.summary, "label": label, "doubts": doubts(run), "note": note(doubts(run))}
    row["accuracy"] = "".join(sentences([run.manifest]))
    return row | {"chip": run.manifest.setup.chip, "link": run.manifest.setup.link}


def _run_row(label: str, run: Run) -> Row:
    summary, config = run.summary, run.manifest.config
    row = _named(label, run)
    row.update(summary["handshakes"].items())
    for metric in METRICS:
        described = statistics(summary, metric)
        row[metric] = described and described["mean"]
        row[f"{metric}_sd"] = described and described["sd"]
        interval = described["ci95"] if described else None
        row[f"{metric}_low"], row[f"{metric}_high"] = interval or (None, None)
    row["duration_median_ms"] = summary["duration_ms"] and summary["duration_ms"]["median"]
    row["request_bytes"], row["response_bytes"] = _transaction_sizes(run)
    row["early_transactions"] = counted(run.handshakes)["early_transactions"].mean()
    row |= {"protocol": facts.protocol(config), "secured": facts.has_handshake(config)}
    row |= {"as_paper": published.repeated(run.manifest) or ""}
    row |= {"fits": not summary["does_not_fit"], "key_update": config.key_update}
    return row | {name: run.memory_bytes("initiator", name) for name in MEMORY}


def _of_any_size(manifest: Manifest) -> Manifest:
    """Runs that differ only in their certificates' size share a curve, and so a colour."""
    config = manifest.config.model_copy(update={"certificate_bytes": None})
    return manifest.model_copy(update={"config": config})


def _run_rows(runs: Mapping[str, Run]) -> Iterator[Row]:
    manifests = [run.manifest for run in runs.values()]
    setups = [group[0] for group in classes(sorted(manifests, key=_setup_order), alike)]
    series = labels(manifests, without=_CONDITIONS, repeats_apart=False)
    curves = labels([*map(_of_any_size, manifests)], without=_CONDITIONS, repeats_apart=False)
    palette = colours(curves)
    for (label, run), name, curve in zip(runs.items(), series, curves, strict=True):
        setup = next(index for index, other in enumerate(setups) if alike(run.manifest, other))
        yield _run_row(label, run) | {"series": name, "setup": setup, "colour": palette[curve]}


def _paper_row(row: Row) -> Row:
    name, usual = row["config"], Setup()
    protocol = name.partition("-")[0]
    row |= {"label": name, "series": name, "group": _GROUPS[0], "protocol": protocol, "doubts": ()}
    row |= {"accuracy": "", "colour": colours([name])[name]}
    row |= {"implementation": "lakers" if protocol == facts.EDHOC else "wolfSSL", "loss": 0.0}
    row |= {"setup": 0, "chip": usual.chip, "link": usual.link}
    row |= {"secured": True, "as_paper": name, "fits": True, "key_update": False}
    row |= {"source": "published", "measured": "initiator", "ok": PAPER_HANDSHAKES}
    for metric, sd in (("duration_ms", row["duration_sd_ms"]), ("energy_mj", row["energy_sd_mj"])):
        margin = t_margin((sd**2, PAPER_HANDSHAKES))
        row |= {f"{metric}_low": row[metric] - margin, f"{metric}_high": row[metric] + margin}
        row[f"{metric}_sd"] = sd
    row["above_idle_mj"] = row["energy_mj"] - PAPER_IDLE_MW * row["duration_ms"] / 1000
    return row


def _results(rows: Iterable[Row]) -> pd.DataFrame:
    table = pd.DataFrame(
        list(rows), columns=[*_TEXT, "note", "accuracy", *_FACTS, *_NUMBERS, "doubts", "key_update"]
    )
    table = table.astype({"secured": bool, "key_update": bool})
    table["note"] = table["doubts"].map(note)
    table["is_edhoc"] = table["protocol"] == facts.EDHOC
    table = table.astype(dict.fromkeys(_NUMBERS, "float64"))
    derived = {"ram": table[list(RAM_PARTS)].sum(axis=1, skipna=False)}
    for end, opposite in (("", ""), ("_low", "_high"), ("_high", "_low")):
        energy_mj = table[f"energy_mj{opposite}"]
        derived[f"per_cr2032{end}"] = CR2032_J * 1000 / energy_mj.where(energy_mj > 0)
    return pd.concat([table, pd.DataFrame(derived)], axis=1).copy()  # as one block, for speed


def paper_results() -> pd.DataFrame:
    """The paper's figures, in the columns of `Study.results`."""
    return _results(map(_paper_row, records(published.paper_results())))


def _named_runs(secured: pd.DataFrame, name: str) -> pd.DataFrame:
    """The runs of that label or else that configuration, in any case of letters if need be."""
    spellings = [secured["label"], secured["label"].map(shown_label), secured["series"]]
    spellings.append(secured["config"])
    for spelled in (str, str.casefold):
        for names in spellings:
            if (matches := names.map(spelled) == spelled(name.strip())).any():
                return secured[matches]
    known = {*spellings[1], *secured["config"]}
    hint = nearest(name, known) if known else "there is none"
    raise InputError(f'no run of a handshake is called "{name}"; {hint}')


def _baselines(study: Study, name: str) -> list[str]:
    """The runs of that name, and then their like in the other set-ups."""
    secured = study.secured
    named = _named_runs(secured, name)
    for _, rivals in named.groupby("setup"):
        if rivals["series"].nunique() > 1:
            choices = " or ".join(f'"{series}"' for series in rivals["series"].unique())
            raise InputError(f'several runs are called "{name}"; the baseline can be {choices}')
    if not named["ok"].any():
        raise InputError(f'"{name}" has no good handshake, so it cannot be the baseline')
    if not study.runs:
        return list(named["label"])
    first = study.runs[named["label"].iloc[0]]
    twins = [
        label
        for label in secured.loc[secured["config"] == first.name, "label"]
        if not changed_settings(settings(first.manifest), settings(study.runs[label].manifest))
    ]
    return [*named["label"], *twins, *secured.loc[secured["series"].isin(named["series"]), "label"]]


def load_study(paths: Sequence[Path], detail: Sequence[str], baseline: str | None = None) -> Study:
    study = make_study(load_runs(paths), detail)
    return replace(study, baselines=_baselines(study, baseline)) if baseline else study


def make_study(runs: Sequence[Run], detail: Sequence[str] = ()) -> Study:
    """`detail` names the configurations whose single handshakes are drawn, or is ["all"]."""
    ordered = sorted({run.folder.resolve(): run for run in runs}.values(), key=_order)
    labelled = dict(zip(labels([run.manifest for run in ordered]), ordered, strict=True))
    lived = {
        label: labelled.pop(label) for label, run in [*labelled.items()] if run.manifest.scenario
    }
    results = _results(_run_rows(labelled)) if runs else paper_results()
    known = {"all", *results["config"], *(run.name for run in lived.values())}
    for name in sorted(set(detail) - known):
        raise InputError(f'no run of "{name}" to show in detail; {nearest(name, known)}')
    chosen = results[results["config"].isin(detail) | ("all" in detail)]
    chosen = chosen if detail else _focus(results).head(_MAX_FOCUS)
    drawn = [label for label, run in lived.items() if {run.name, "all"} & {*detail}]
    return Study(results, labelled, list(chosen.loc[chosen["secured"], "label"]), lived, drawn)
