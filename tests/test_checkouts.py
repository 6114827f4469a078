"""`--wolfssl`: a change in a user's own tree reaches the image, and the gate sees it."""

import json
import shutil

import pytest

from hsbench.harness.build.sources import C_SOURCES, crate_dir

BALLAST = """
static const volatile unsigned char ballast[8000] = {1};
int wolfSSL_Init(void) { return unchanged_Init() * ballast[0]; }
"""


@pytest.mark.matrix
def test_a_library_that_grows_trips_the_gate(hsbench, tmp_path):
    tree = tmp_path / "my wolfssl"
    for part in ("src", "wolfssl", "wolfcrypt"):
        shutil.copytree(crate_dir(C_SOURCES, "wolfssl-sys") / "wolfssl-src" / part, tree / part)
    source = tree / "src" / "ssl.c"
    renamed = source.read_text().replace(
        "int wolfSSL_Init(void)", "static int unchanged_Init(void)"
    )
    source.write_text(renamed + BALLAST)

    assert hsbench("run", "dtls-rpk", "-n", 3, "--out", tmp_path / "base").returncode == 0
    done = hsbench("run", "dtls-rpk", "-n", 3, "--out", tmp_path / "new", "--wolfssl", tree)
    assert done.returncode == 0, done.stderr
    base, new = (
        json.loads(next(tmp_path.glob(f"{out}/*/*/summary.json")).read_text())["memory"][
            "initiator"
        ]
        for out in ("base", "new")
    )
    assert new["flash"] - base["flash"] == pytest.approx(8000, abs=100)
    gate = hsbench("compare", tmp_path / "base", tmp_path / "new", "--fail-over", 5)
    assert gate.returncode == 1
    assert "+checkout." in gate.stdout
