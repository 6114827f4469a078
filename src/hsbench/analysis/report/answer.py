"""The few paragraphs that open a report's page with its findings."""

from collections.abc import Iterator

import pandas as pd

from hsbench.analysis.lifetime_range import life_in_words
from hsbench.analysis.markup import from_to
from hsbench.analysis.report import scenarios
from hsbench.analysis.report.battery import CELL, life_rows
from hsbench.analysis.report.names import listed, on, shown_label
from hsbench.analysis.report.study import Row, Study, records
from hsbench.analysis.report.style import doubts_of
from hsbench.runs.labels import labels
from hsbench.runs.places import place_name

_MAX_SETUPS = 6
"""No more than these get a paragraph each. The others share one for each link."""
_COSTS = {"bytes": ("bytes", 0), "duration_ms": ("ms", 0), "energy_mj": ("mJ", 1)}
_MULTIPLES = {
    "bytes": "the bytes",
    "duration_ms": "the time",
    "energy_mj": "the energy",
    "flash_with_crypto": "the flash, crypto included",
}


def _span(values: "pd.Series[float]") -> str:
    """The range as "low to high". Small values get two decimals, or 0.97 would read as 1.0."""
    ends = (f"{value:.{2 if value < 1.1 else 1}f}" for value in (values.min(), values.max()))
    return from_to(ends)


def _against(base: Row, others: pd.DataFrame) -> Iterator[str]:
    multiples = [
        f"{_span(others[key] / base[key])} times {words}"
        for key, words in _MULTIPLES.items()
        if base[key] > 0 and others[key].notna().all()
    ]
    if len(others) and multiples:
        one = len(others) == 1
        who = f"{others['label'].iloc[0]} takes" if one else f"The other {len(others)} take"
        yield f"{who} {listed(multiples)}."


def findings(study: Study) -> Iterator[str]:
    """Paragraphs that between them cover every set-up."""
    if len(study.results):
        yield from _of_handshakes(study)
    yield from scenarios.findings(study)


def answer(study: Study) -> Iterator[str]:
    """The findings, and then the doubts about the runs."""
    yield from findings(study)
    yield from doubts_of(study.everything)


def _compared(study: Study, here: pd.DataFrame) -> pd.DataFrame:
    """A set-up's runs that can be compared: first the baseline, or else the fewest bytes."""
    rows = here[here["ok"] > 0]
    rows = rows if rows["key_update"].all() else rows[~rows["key_update"]]
    rows = rows[rows["fits"]] if rows["fits"].any() else rows
    chosen = study.baseline_among(records(rows)) or {}
    rows = rows.assign(later=rows["label"] != chosen.get("label"))
    rows = rows.sort_values(["later", "bytes", "duration_ms"], kind="stable")
    return rows.assign(label=rows["name"].map(shown_label), key=rows["label"])


def _what(row: Row) -> str:
    return "key update" if row["key_update"] else "handshake"


def _of_setup(rows: pd.DataFrame) -> Iterator[str]:
    base = records(rows)[0]
    costs = [f"{base[k]:,.{n}f} {unit}" for k, (unit, n) in _COSTS.items() if pd.notna(base[k])]
    is_least = len(rows) > 1 and 0 < base["bytes"] <= rows["bytes"].min()
    least = f", the fewest bytes of {len(rows)} runs" if is_least else ""
    takes = f"takes {listed(costs)}{least}" if costs else "has no figures"
    yield f"{on(base['chip'], base['link'])}, a {_what(base)} of {base['label']} {takes}."
    yield from _against(base, rows.iloc[1:])


def _of_battery(study: Study, rows: pd.DataFrame) -> Iterator[str]:
    lived = pd.DataFrame(life_rows(study, rows.assign(label=rows["key"])))
    if len(lived) and len(lived := lived.dropna(subset="day_years")):
        years = lived[["day_years", "day_years_low", "day_years_high"]]
        life = life_in_words(years, CELL, (need.peak_ma for need in lived["demand"]))
        yield (
            f"With one {_what(records(rows)[0])} a day and sleep in between, a "
            f"{CELL.name.upper()} cell is calculated to last {life}."
        )


def _range(values: "pd.Series[float]", form: str) -> str:
    return from_to(format(end, form) for end in (values.min(), values.max()))


def _more_setups(rows: pd.DataFrame) -> str:
    """Names the set-ups of these runs, which have one link, to begin a sentence."""
    count, chips = rows["setup"].nunique(), listed(map(place_name, rows["chip"]))
    loss = f" with {_range(100 * rows['loss'], 'g')} % loss" * bool(rows["loss"].any())
    return f"{on(chips, rows['link'].iloc[0])}, in {count} more set-up{'s' * (count > 1)}{loss}"


def _of_the_rest(rows: pd.DataFrame) -> str:
    """The range of each cost, over set-ups that get no paragraph of their own."""
    spans = [
        f"{_range(rows[key], f',.{digits}f')} {unit}"
        for key, (unit, digits) in _COSTS.items()
        if rows[key].notna().any()
    ]
    takes = f"take {listed(spans)}" if spans else "have no figures"
    return f"{_more_setups(rows)}, the runs {takes}."


def _of_handshakes(study: Study) -> Iterator[str]:
    """Describe each set-up. Ratios never mix them."""
    runs = study.secured
    if not (runs["ok"] > 0).any():
        yield "No run in this report completed a handshake."
        return
    manifests = [study.runs[label].manifest for label in runs["label"]] if study.runs else []
    runs = runs.assign(name=labels(manifests, without=("chip", "link")) or runs["label"])
    good = pd.concat(_compared(study, here) for _, here in runs.groupby("setup"))
    # Each chip and link has its turn before any has a second, so that a sweep hides none.
    turn = good.groupby(["chip", "link"])["setup"].rank(method="dense")
    order = good.assign(turn=turn).sort_values(["fits", "turn"], ascending=[False, True])
    told = [good[good["setup"] == setup] for setup in order["setup"].unique()[:_MAX_SETUPS]]
    yield " ".join([*_of_setup(told[0]), *_of_battery(study, told[0])])
    yield from (" ".join(_of_setup(rows)) for rows in told[1:])
    rest = good[~good["setup"].isin(pd.concat(told)["setup"])]
    yield from (_of_the_rest(rows) for _, rows in rest.groupby("link", sort=False))
    for _, rows in runs[~runs["setup"].isin(good["setup"])].groupby("link", sort=False):
        yield f"{_more_setups(rows)}, no handshake succeeded."
    if any(len(rows) > 1 for rows in told):
        yield "Multiples are ratios of means, between configurations whose credentials may differ."
