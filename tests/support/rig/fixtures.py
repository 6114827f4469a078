"""Importing `rack_factory` gives a test module the fixture `make_rack`."""

import contextlib
import resource

import pytest
from support.rig.rack import Rack
from support.rig.scripted import ScriptedWorld


@pytest.fixture(name="make_rack")
def rack_factory(tmp_path, monkeypatch):
    """Builds a rack, of scripted boards unless given a world, and sets the environment for it."""
    with contextlib.ExitStack() as racks:

        def make(world=None, measured="initiator", **devices):
            (tmp_path / "rack").mkdir()
            rack = Rack(tmp_path / "rack", world or ScriptedWorld(measured), **devices)
            racks.callback(rack.close)
            for name, value in rack.environment.items():
                monkeypatch.setenv(name, value)
            return rack

        yield make


@contextlib.contextmanager
def files_limited_to(size_bytes):
    """Writing past the limit fails as it does on a full disk: part way through."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
