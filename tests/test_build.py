"""The build cache."""

import shutil

import pytest
from support.echo import ECHO, echo_image

from hsbench.errors import ToolError


def test_an_image_follows_the_content_of_its_sources(tmp_path):
    folder = tmp_path / "a $folder #1"
    folder.mkdir()
    header, source = folder / "extra.h", folder / "echo.c"
    source.write_text('#include "extra.h"\n' + ECHO.read_text().replace("5683", "PORT"))

    def image_with(text):
        header.write_text(text)
        return echo_image("initiator", source=source).image_id

    original = echo_image("initiator").image_id
    assert image_with("#define PORT 5683 /* a comment changes nothing */") == original
    assert image_with("#define PORT 5684") != original
    assert image_with("#define PORT 5683") == original


def test_a_warning_in_our_code_stops_the_build(tmp_path):
    source = shutil.copy(ECHO, tmp_path / "echo.c")
    source.write_text(source.read_text() + "static int unused;\n")
    with pytest.raises(ToolError, match="unused"):
        echo_image("initiator", source=source)


def test_a_folder_that_is_not_wolfssl_is_refused(hsbench, tmp_path):
    done = hsbench("build", "dtls-rpk", "--wolfssl", tmp_path)
    assert done.returncode == 2
    assert f"{tmp_path}: not a wolfSSL source tree" in done.stderr
