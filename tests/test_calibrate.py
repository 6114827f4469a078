"""`hsbench calibrate`, given a run whose true constants are known."""

import json
import tomllib

import pytest

TRUE = {"mips": 36.0, "voltage": 3.3, "listen_ma": 7.9, "transmit_ma": 11.0, "cpu_ma": 2.8}


def test_the_fit_finds_the_constants_of_the_run(hsbench, tmp_path):
    bench, fitted = tmp_path / "true.toml", tmp_path / "fitted.toml"
    bench.write_text("[emulator]\n" + "".join(f"{key} = {value}\n" for key, value in TRUE.items()))
    made = hsbench("run", "dtls-rpk", "-n", 6, "--bench", bench, "--seed", 9, "--out", tmp_path)
    assert made.returncode == 0, made.stderr
    (run,) = tmp_path.glob("dtls-rpk/*")

    done = hsbench("calibrate", run, "-n", 6, "--out", fitted, "--json")
    assert done.returncode == 0, done.stderr
    assert "fits the model to a model" in done.stderr
    assert tomllib.loads(fitted.read_text())["emulator"] == pytest.approx(TRUE, rel=0.04)
    energy = {r["quantity"]: r for r in json.loads(done.stdout)["residuals"]}["energy_mj"]
    assert abs(energy["error_percent"]) < 4
    assert energy["before"] < 0.8 * energy["run"]

    assert hsbench("calibrate", run, "--out", fitted).returncode == 2
