"""Traces that invite a wrong guess give the right energy or a refusal, never another number."""

import json

import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from support.traces import (
    EXPECTED,
    analyze,
    assert_expected,
    energy,
    figures,
    table,
)

from hsbench.analysis.energy import text
from hsbench.errors import InputError


@pytest.mark.parametrize(
    ("arguments", "energy_mj", "idle_ma"),
    [
        ("gpi-spike.csv --voltage 3", 6, 1),
        ("thousands.csv --voltage 3 --decimal comma", 7.5, 2),
        ("range-column.csv --voltage 3 --unit mA", 7.5, 2),
        ("voltage-drop.csv", None, 2),
        ("sentinel.csv --voltage 3", None, 2),
        ("plain.csv --marker saleae.csv --voltage 3", 6, 1),
        ("scope-volts.csv --voltage 3 --column 1 --marker 2 --shunt-ohms 1", 6, 1),
        ("scope-sequence.csv --voltage 3 --column CH1 --marker CH2", 6, 1),
        ("joulescope-statistics.csv --marker edges.csv", 6, 1),
    ],
)
def test_faults_seen_in_real_files(shared_data, monkeypatch, arguments, energy_mj, idle_ma):
    monkeypatch.chdir(shared_data / "faults")
    document = json.loads(energy(*arguments.split(), "--json").stdout)
    assert [w["energy_mj"] for w in document["windows"]] == [energy_mj]
    assert document["idle_ma"] == idle_ma


UNITS = {"A": 1e-3, "mA": 1, "µA": 1e3, "nA": 1e6}
DISTRACTIONS = {
    "Range (mA)": lambda ma: 100,
    "Current limit (A)": lambda ma: 0.5,
    "Max current (mA)": lambda ma: 2 * ma,
    "Bereich (mA)": lambda ma: 100,
    "Voltage drop (mV)": lambda ma: 10 * ma,
    "Burden voltage (V)": lambda ma: ma / 8,
    "Voltage (mV)": lambda ma: ma * 100,
    "LED voltage (V)": lambda ma: 1.8,
    "TX power (mW)": lambda ma: 20,
    "Integration time (ms)": lambda ma: 1,
    "Temperature": lambda ma: 21.5,
}


@settings(max_examples=150)
@given(
    name=st.sampled_from(["Current ({})", "I [{}]", "Strom/{}", "Current", "CH1"]),
    unit=st.sampled_from(list(UNITS)),
    time_unit=st.sampled_from([("s", 1), ("ms", 1e3), ("us", 1e6)]),
    delimiter=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    grouped=st.booleans(),
    digits=st.sampled_from([None, 3]),
    extra=st.lists(st.sampled_from(list(DISTRACTIONS)), max_size=3, unique=True),
    supply=st.sampled_from(["given", "recorded", "unknown"]),
    title=st.sampled_from(["", "Board 2\n\n"]),
    order=st.randoms(use_true_random=False),
    told=st.booleans(),
)
def test_any_layout_gives_the_right_energy_or_none(
    tmp_path_factory,
    *,
    name,
    unit,
    time_unit,
    delimiter,
    decimal,
    grouped,
    digits,
    extra,
    supply,
    title,
    order,
    told,
):
    """2 mA, and 12 mA for 200 ms at 3 V. A user who tells everything is never refused."""
    if delimiter == "," and decimal == ",":
        grouped = False  # 12.000 between commas is taken to be twelve

    def cell(value):
        places = digits if digits and round(value, digits) == round(value, 9) else 9
        written = f"{value:{',' * grouped}.{places}f}"
        written = written if places == digits else written.rstrip("0").rstrip(".")
        written = written.translate(str.maketrans(".,", ",.")) if decimal == "," else written
        return f'"{written}"' if delimiter in written else written

    reading = name.format(unit)
    columns = {
        f"Time ({time_unit[0]})": lambda n, ma: n / 100 * time_unit[1],
        reading: lambda n, ma: ma * UNITS[unit],
        "Marker": lambda n, ma: ma > 2,
        **{key: lambda n, ma, key=key: DISTRACTIONS[key](ma) for key in extra},
        **({"Supply (V)": lambda n, ma: 3} if supply == "recorded" else {}),
    }
    header = order.sample(list(columns), len(columns))
    rows = [[cell(columns[h](n, 12 if 10 <= n < 30 else 2)) for h in header] for n in range(40)]
    content = title + "".join(delimiter.join(row) + "\n" for row in [header, *rows])
    options = {"unit": unit if reading == name else None, "voltage_v": None}
    if told:
        options |= {"column": reading, "decimal": decimal}
    if told or supply == "given":
        options["voltage_v"] = 3
    try:
        (window,) = analyze(tmp_path_factory.getbasetemp(), content, **options).windows
    except InputError:
        event("refused")
        assert not told
    else:
        assert window.charge_mc == pytest.approx(2.4)
        assert window.energy_mj == pytest.approx(7.2) or (window.energy_mj is None and not told)


@pytest.mark.parametrize(
    ("content", "doubt", "advice"),
    [
        (
            table("t (ms);I (uA);marker", lambda t, ma, h: f"{t * 1e3:.0f};{ma:.0f},000;{h}"),
            "--decimal point",
            {"decimal": "."},
        ),
        (
            table("t (ms)\tI (mA)\tmarker", lambda t, ma, h: f"{t * 1e3:.0f}\t{ma:.3f}\t{h}"),
            "--decimal point",
            {"decimal": "."},
        ),
        (
            table("time_s,Bereich (mA),CH1,marker", lambda t, ma, h: f"{t},100,{ma},{h}"),
            'never changes.*--column.*"CH1"',
            {"column": "CH1", "unit": "mA"},
        ),
        (
            table("time_s,Set point (mA),CH1,marker", lambda t, ma, h: f"{t},{9 + h},{ma},{h}"),
            "--column",
            {"column": "CH1", "unit": "mA"},
        ),
        (
            table("time_s,Shunt (mV),marker", lambda t, ma, h: f"{t},{ma * 10},{h}"),
            "--shunt-ohms",
            {"shunt_ohms": 10},
        ),
    ],
    ids=["comma", "point", "constant", "set point", "shunt"],
)
def test_a_doubt_is_named_and_its_advice_works(tmp_path, content, doubt, advice):
    with pytest.raises(InputError, match=doubt):
        analyze(tmp_path, content, voltage_v=3)
    assert_expected(analyze(tmp_path, content, voltage_v=3, **advice))


def test_a_doubtful_mark_far_down_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_HEAD_BYTES", 300)
    row = lambda t, ma, h: f"{t * 1e3:.0f};{'11.000' if h else 800};{h}"  # noqa: E731
    with pytest.raises(InputError, match="decimals or thousands"):
        analyze(tmp_path, table("t (ms);I (uA);marker", row), voltage_v=3)


@pytest.mark.parametrize(
    ("name", "volts"),
    [
        ("Voltage (V)", lambda ma: 0.05),
        ("Voltage (V)", lambda ma: ma / 5),
        ("Vsense voltage (V)", lambda ma: 3.3),
        ("LED voltage (V)", lambda ma: 1.8),
        ("Power (mW)", lambda ma: 1),
    ],
)
def test_a_voltage_that_is_not_the_supply(tmp_path, name, volts):
    content = table(
        f"time_s,current_ma,{name},marker", lambda t, ma, h: f"{t},{ma},{volts(ma)},{h}"
    )
    result = analyze(tmp_path, content)
    assert figures(result.windows[0]) == (0.1, 200, None, 2.2, None)
    assert name in result.warnings[0] and "pass --voltage" in result.warnings[-1]
    assert_expected(analyze(tmp_path, content, voltage_v=3))


def test_a_given_voltage_beats_a_column_and_the_difference_is_named(tmp_path):
    content = table("time_s,current_ma,VDD (V),marker", lambda t, ma, h: f"{t},{ma},5,{h}")
    result = analyze(tmp_path, content, voltage_v=3)
    assert_expected(result)
    assert '"VDD (V)" starts at 5.000 V' in result.warnings[0]
    assert analyze(tmp_path, content).columns == {
        **{"time": "time_s", "current": "current_ma", "voltage": "VDD (V)"}
    }


@pytest.mark.parametrize("code", ["9999", "-9999.0", "65535", "999.9", "-32768", "OVLD", "-9.9E37"])
def test_an_overload_code_is_a_lost_sample(tmp_path, code):
    result = analyze(tmp_path, table().replace("0.200,11.0", f"0.200,{code}"), voltage_v=3)
    assert result.windows[0].problem == "lost samples: 1 ms are not known"
    assert figures(result.windows[1]) == pytest.approx(EXPECTED[1])


def test_999_among_its_like_is_a_reading(tmp_path):
    content = table("time_s,current_ua,marker", lambda t, ma, h: f"{t},{999 if h else 700},{h}")
    assert analyze(tmp_path, content, voltage_v=1).windows[0].energy_mj == pytest.approx(0.1998)
