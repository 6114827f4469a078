"""One configuration's cost as a multiple of another's."""

import math
import re
from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis import published
from hsbench.analysis.report import bars, style
from hsbench.analysis.report.items import WHO, Chart, Column, Items, Omission, Table
from hsbench.analysis.report.names import listed, shown_label
from hsbench.analysis.report.paper import BYTES, DURATION, ENERGY, FLASH, RAM, WITH_CRYPTO
from hsbench.analysis.report.study import PAPER_HANDSHAKES, Row, Study, records
from hsbench.analysis.run.doubts import note
from hsbench.analysis.stats import Interval, ratio_interval, ratio_margin
from hsbench.runs import facts
from hsbench.runs.comparability import changed_settings, settings
from hsbench.runs.labels import shown
from hsbench.runs.places import place_name

_SAMPLED = {"bytes": "Bytes", "duration_ms": "Time", "energy_mj": "Energy"}
_INTERVALS = "± is the wider side of the 95 % interval."


def _interval(study: Study, row: Row, base: Row, key: str) -> Interval | None:
    if row["loss"]:  # use the means' intervals, which allow for timeouts that did not occur
        low, high = f"{key}_low", f"{key}_high"
        return (row[low] / base[high], row[high] / base[low]) if base[low] > 0 else None
    if study.runs:
        return ratio_interval(*(study.runs[r["label"]].sample(key) for r in (row, base)))
    margin = ratio_margin(*((r[key], r[f"{key}_sd"], PAPER_HANDSHAKES) for r in (row, base)))
    return row[key] / base[key] - margin, row[key] / base[key] + margin


def _with_ratios(study: Study, row: Row, base: Row) -> Row:
    ratios: Row = {"against": base["series"], "heading": f"Against {base['label']}"}
    for key in (*_SAMPLED, "flash", "flash_with_crypto", "ram"):
        known = base[key] > 0 and row[key] >= 0
        sampled = known and key in _SAMPLED and row["label"] != base["label"]
        low, high = (_interval(study, row, base, key) if sampled else None) or (math.nan, math.nan)
        ratios[f"{key}_ratio"] = row[key] / base[key] if known else math.nan
        ratios |= {f"{key}_ratio_low": low, f"{key}_ratio_high": high}
    name = shown_label(base["label"])
    inherited = (f"{name}: {text}" for text in base["doubts"] if text not in row["doubts"])
    doubts = (*row["doubts"], *inherited)
    return row | ratios | {"doubts": doubts, "note": note(doubts)}


def _edhoc_among(rows: list[Row]) -> Row | None:
    return max(
        sorted((r for r in rows if r["is_edhoc"] and r["ok"]), key=lambda row: row["key_update"]),
        key=lambda row: (row["fits"], row["as_paper"] == row["config"]),
        default=None,
    )


def _ratio_rows(study: Study) -> Iterator[Row]:
    for _, alike in study.secured.groupby("setup"):
        rows = records(alike)
        if base := study.baseline_among(rows) if study.baselines else _edhoc_among(rows):
            yield from (_with_ratios(study, row, base) for row in rows if row is not base)


def _figure(rows: pd.DataFrame) -> Figure:
    with style.new_figure(rows, style.PAGE_IN, bars.height_in(rows, legend_rows=1)) as figure:
        panels = figure.subplots(1, len(_SAMPLED), sharey=True)
        for axes, (key, name) in zip(panels, _SAMPLED.items(), strict=True):
            bars.plain_bars(axes, rows, f"{key}_ratio")
            bars.finish_rows(axes, rows, Column(f"{key}_ratio", f"{name} (× the baseline)", 2))
            line = axes.axvline(1, color=style.INK, lw=0.7, ls="--")
            for value in axes.texts:  # or the line would strike it through
                value.set_bbox({"fc": "white", "lw": 0, "pad": 0.5})
        bars.name_rows(panels[0], rows)
        style.legend_above(figure, [line], [f"Baseline: {' or '.join(rows['against'].unique())}"])
    return figure


def ratios_to_baseline(study: Study) -> Items:
    rows = pd.DataFrame(_ratio_rows(study))
    title = "Ratios to the baseline" if study.baselines else "Ratios to EDHOC"
    if rows.empty:
        needed = "the baseline" if study.baselines else "EDHOC, or a --baseline,"
        yield Omission(title, f"they need {needed} and another run, in one set-up")
        return
    columns = (
        *WHO,
        *(Column(f"{key}_ratio", name, 2, interval=True) for key, name in _SAMPLED.items()),
        Column("flash_ratio", "Flash", 2),
        Column("flash_with_crypto_ratio", "Flash with crypto", 2, optional=True),
        Column("ram_ratio", "RAM", 2),
    )
    caption = (
        "Each run's mean cost of a handshake, divided by that of the run in its heading, "
        f"which had the same set-up. Their credentials may differ. {_INTERVALS}"
    )
    if left_out := records(study.secured[~study.secured["setup"].isin(rows["setup"])]):
        places = listed(f"{place_name(r['chip'])} over {place_name(r['link'])}" for r in left_out)
        caption += f" Set-ups that lack such a pair are left out; they are on {places}."
    yield Table("ratios", title, caption, rows, columns, group_by="heading")
    drawn = rows[rows["label"].isin(study.focus["label"])]
    drawn = drawn if len(drawn) else rows[rows["setup"] == rows["setup"].min()]
    against = " or ".join(dict.fromkeys(drawn["against"]))
    caption = (
        f"Mean cost of a handshake as a multiple of that of {against}, the dashed line. "
        "Error bars are 95 % intervals."
    )
    yield Chart("ratios", title, caption, drawn, _figure)


def _like_rows(study: Study) -> Iterator[Row]:
    groups: dict[object, list[Row]] = {}
    for row in records(study.secured):
        config = study.runs[row["label"]].manifest.config if study.runs else None
        proof = facts.authentication(config) if config else published.PAPER[row["config"]]
        if proof and row["ok"] and not (config and config.traffic):
            key = (row["setup"], proof.kind, proof.certificate_bytes, config and config.crypto)
            known = {"kind": proof.kind, "credential": proof.words, "signs": proof.signs}
            groups.setdefault(key, []).append(row | known)
    for rows in groups.values():
        edhoc = [row for row in rows if row["is_edhoc"]]
        if 0 < len(edhoc) < len(rows):
            base = study.baseline_among(rows) or max(
                edhoc, key=lambda row: (row["fits"], row["signs"], row["as_paper"] == row["config"])
            )
            for row in sorted(rows, key=lambda row: not row["is_edhoc"]):
                heading = f"{row['kind']}, against {base['label']}"
                yield _with_ratios(study, row, base) | {"kind": heading}


def _other_settings(study: Study, row: Row, base: Row) -> list[str]:
    """How the run's settings differ from the other's, apart from the choice of library."""
    ours, theirs = (study.runs[each["label"]].manifest for each in (row, base))
    if ours.config.external or theirs.config.external:
        return ["not known"] * (row is not base)
    changed = changed_settings(settings(ours), settings(theirs))
    chosen = (key for key in sorted(changed) if not key.endswith((".library", ".implementation")))
    return [f"{key}={shown(changed[key][0])}" for key in chosen]


def _library_rows(study: Study) -> Iterator[Row]:
    """Each run against the nearest one of the first library that has the same credentials."""
    groups: dict[object, list[Row]] = {}
    for row in records(study.secured) if study.runs else ():
        config = study.runs[row["label"]].manifest.config
        if row["ok"] and (words := facts.credentials(config)):
            shared = config.model_dump_json(include={"traffic", "credentials"}, exclude_none=True)
            key = (row["setup"], row["protocol"], words, shared)
            library = re.split(r",| \(", row["implementation"])[0]  # as in "wolfSSL, overlapped"
            groups.setdefault(key, []).append(row | {"credential": words, "library": library})
    for rows in groups.values():
        chosen = study.baseline_among(rows)
        library = (chosen or rows[0])["library"]
        bases = [chosen] if chosen else [r for r in rows if r["library"] == library]
        nearest = {
            row["label"]: min(bases, key=lambda base: len(_other_settings(study, row, base)))
            for row in rows
            if row["library"] != library
        }
        for base in bases:
            others = [row for row in rows if nearest.get(row["label"]) is base]
            for row in [base, *others] if others else ():
                known = {"kind": f"Libraries, against {base['label']}"}
                known["differences"] = ", ".join(_other_settings(study, row, base))
                yield _with_ratios(study, row, base) | known


def like_for_like(study: Study) -> Items:
    rows = pd.DataFrame(
        {"differences": ""} | r for r in (*_like_rows(study), *_library_rows(study))
    )
    title = "With the same kind of credential"
    if rows.empty:
        yield Omission(title, "it needs two protocols or two libraries with the same credentials")
        return
    columns = [*WHO, Column("credential", "Authentication")]
    for column in (BYTES, DURATION, ENERGY):
        columns += [column, Column(f"{column.key}_ratio", "×", 2)]
    caption = (
        "Mean cost of a handshake; × is the ratio to the run in the heading. Protocols are "
        "compared where both ends authenticate on P-256, and libraries where they speak one "
        "protocol with the same credentials. Each run is as it was configured, so only a tuned "
        f"one shows the least that its protocol needs. {_INTERVALS}"
    )
    columns += [FLASH, WITH_CRYPTO, RAM, Column("differences", "Other settings")]
    yield Table("like-for-like", title, caption, rows, tuple(columns), group_by="kind")
