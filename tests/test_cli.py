"""What every command shares: exit statuses, and output in any locale."""

import os

from support.runs import write_run


def test_a_name_that_the_locale_cannot_spell_is_printed(hsbench, tmp_path):
    folder = write_run(tmp_path, "dtls-zoë")
    done = hsbench("compare", folder, folder, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0 and "dtls-zo\\xeb" in done.stdout


def test_an_impossible_path_is_bad_input(hsbench):
    done = hsbench("energy", "a" * 300)
    assert done.returncode == 2 and "File name too long" in done.stderr


def test_a_cache_that_cannot_be_made_names_the_variable(hsbench, tmp_path):
    (tmp_path / "file").touch()
    done = hsbench("setup", env=os.environ | {"HSBENCH_CACHE": str(tmp_path / "file")})
    assert done.returncode == 2 and "set HSBENCH_CACHE" in done.stderr
