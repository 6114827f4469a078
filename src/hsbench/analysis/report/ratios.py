"""One configuration's cost as a multiple of another's."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from hsbench.analysis.readings import sample
from hsbench.analysis.report import bars, style
from hsbench.analysis.report.items import NOTE, WHO, Chart, Column, Items, Omission, Table
from hsbench.analysis.report.paper import BYTES, DURATION, ENERGY, FLASH, RAM
from hsbench.analysis.report.study import PAPER, PAPER_HANDSHAKES, Row, Study, records
from hsbench.analysis.stats import Interval, ratio_interval, ratio_margin

SETTING = ("source", "loss", "measured")
"""Only runs that agree in these are set against each other."""

_SAMPLED = {"bytes": "Bytes", "duration_ms": "Time", "energy_mj": "Energy"}
_INTERVALS = "± is the wider side of the 95 % interval."
# EDHOC first; the last EDHOC row that ran is the one that the others are divided by.
_LIKE_FOR_LIKE = {
    "Raw public keys": (
        ("edhoc-rpk-mutual", "edhoc-sig-rpk"),
        ("dtls-rpk-mutual", "dtls-rpk-mutual-tuned"),
    ),
    "Certificates": (
        ("edhoc-dh-cert", "edhoc-sig-cert"),
        ("dtls-cert-mutual", "dtls-cert-mutual-tuned"),
    ),
    "Small certificates": (("edhoc-sig-cert-small",), ("dtls-cert-mutual-tuned",)),
}


def _interval(study: Study, row: Row, base: Row, key: str) -> Interval | None:
    if study.runs:
        return ratio_interval(*(sample(study.runs[r["label"]], key) for r in (row, base)))
    margin = ratio_margin(*((r[key], r[f"{key}_sd"], PAPER_HANDSHAKES) for r in (row, base)))
    return row[key] / base[key] - margin, row[key] / base[key] + margin


def _with_ratios(study: Study, row: Row, base: Row) -> Row:
    ratios: Row = {"against": base["label"], "heading": f"Against {base['label']}"}
    for key in (*_SAMPLED, "flash", "ram"):
        known = base[key] > 0 and row[key] >= 0
        sampled = known and key in _SAMPLED and row["label"] != base["label"]
        low, high = (_interval(study, row, base, key) if sampled else None) or (math.nan, math.nan)
        ratios[f"{key}_ratio"] = row[key] / base[key] if known else math.nan
        ratios |= {f"{key}_ratio_low": low, f"{key}_ratio_high": high}
    return row | ratios


def _settings(study: Study) -> Iterator[list[Row]]:
    for _, rows in study.results.groupby(list(SETTING), sort=False):
        yield records(rows[rows["protocol"] != "coap"])


def _ratio_rows(study: Study) -> Iterator[Row]:
    for rows in _settings(study):
        edhoc = [row for row in rows if row["protocol"] == "edhoc" and row["ok"]]
        if base := min(edhoc, key=lambda row: row["config"] != PAPER[0], default=None):
            yield from (_with_ratios(study, row, base) for row in rows if row is not base)


def _figure(rows: pd.DataFrame) -> Figure:
    with style.new_figure(style.PAGE_IN, bars.height_in(rows), rows["source"]) as figure:
        panels = figure.subplots(1, len(_SAMPLED), sharey=True)
        for axes, (key, name) in zip(panels, _SAMPLED.items(), strict=True):
            bars.plain_bars(axes, rows, f"{key}_ratio")
            bars.finish_rows(axes, rows, f"{key}_ratio", f"{name} (× EDHOC's)", 2)
            axes.axvline(1, color=style.INK, lw=0.7, ls="--")
        bars.name_rows(panels[0], rows)
    return figure


def ratios_to_edhoc(study: Study) -> Items:
    rows = pd.DataFrame(_ratio_rows(study))
    if rows.empty:
        yield Omission("Ratios to EDHOC", "they need EDHOC and another run, on one bench and loss")
        return
    columns = (
        *WHO,
        *(Column(f"{key}_ratio", name, 2, interval=True) for key, name in _SAMPLED.items()),
        *(Column("flash_ratio", "Flash", 2), Column("ram_ratio", "RAM", 2)),
    )
    caption = f"Ratios of means. {_INTERVALS}"
    yield Table("ratios", "Ratios to EDHOC", caption, rows, columns, group_by="heading")
    shown = rows[rows["label"].isin(study.focus["label"])]
    if len(shown):
        against = " or ".join(dict.fromkeys(shown["against"]))
        caption = f"The dashed line is {against}. Error bars are 95 % intervals."
        yield Chart("ratios", "Ratios to EDHOC", caption, partial(_figure, shown))


def _credential(study: Study, row: Row) -> str:
    proof = "static DH" if row["config"] in (PAPER[0], "edhoc-dh-cert") else "signature"
    if "cert" in row["config"]:
        extra = study.runs[row["label"]].manifest.config.model_extra or {} if study.runs else {}
        return f"{proof}, {extra.get('certificate_bytes', 852)}-byte certificate"
    return f"{proof}, key {'ID' if row['protocol'] == 'edhoc' else 'sent'}"


def _like_rows(study: Study) -> Iterator[Row]:
    for rows in _settings(study):
        for kind, sides in _LIKE_FOR_LIKE.items():
            edhoc, dtls = ([r for n in names for r in rows if r["config"] == n] for names in sides)
            if edhoc and dtls:
                heading = f"{kind}, against {edhoc[-1]['label']}"
                for row in (*edhoc, *dtls):
                    facts = {"kind": heading, "credential": _credential(study, row)}
                    yield _with_ratios(study, row, edhoc[-1]) | facts


def like_for_like(study: Study) -> Items:
    rows, title = pd.DataFrame(_like_rows(study)), "Like for like"
    if rows.empty:
        pairs = "edhoc-sig-rpk with dtls-rpk-mutual, or edhoc-sig-cert with dtls-cert-mutual"
        yield Omission(title, f"it needs {pairs}")
        return
    columns = [*WHO, Column("credential", "Authentication")]
    for column in (BYTES, DURATION, ENERGY):
        columns += [column, Column(f"{column.key}_ratio", "×", 2)]
    caption = (
        "Both ends authenticate, with the same kind of credential. × is the ratio to the EDHOC "
        "row that the heading names. Where certificates differ in size, so does what each must "
        f"carry. {_INTERVALS}"
    )
    yield Table(
        "like-for-like", title, caption, rows, (*columns, FLASH, RAM, NOTE), group_by="kind"
    )
