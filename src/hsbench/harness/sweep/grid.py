"""The sweep file, and the points that it stands for."""

import itertools
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Annotated

from pydantic import Field, field_validator

from hsbench import settings
from hsbench.errors import InputError
from hsbench.harness import emulator
from hsbench.harness.bench.spec import BenchSpec, load_bench
from hsbench.harness.build.cache import digest, tree_digest
from hsbench.harness.build.pair import build_pair, obstacle
from hsbench.harness.build.recipe import Checkouts
from hsbench.harness.config.experiment import Config
from hsbench.harness.config.loader import is_path, vary
from hsbench.harness.config.selection import select

MAX_POINTS = 10_000


class Grid(settings.Settings):
    """Paths are relative to the sweep file."""

    configs: tuple[str, ...] = Field(min_length=1)
    loss: tuple[Annotated[float, Field(ge=0, le=1)], ...] = Field((0.0,), min_length=1)
    certificate_bytes: tuple[int, ...] = ()
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**32)], ...] = Field((1,), min_length=1)
    handshakes: int = Field(20, ge=1, le=10_000)
    bench: str | None = None

    @field_validator("configs", "loss", "certificate_bytes", "seeds", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        values = value if isinstance(value, list | tuple) else [value]
        if len(values) > MAX_POINTS:
            raise ValueError(f"more than {MAX_POINTS} values")
        return values

    @field_validator("configs", "loss", "certificate_bytes", "seeds")
    @classmethod
    def _each_once(cls, values: tuple[object, ...]) -> tuple[object, ...]:
        return tuple(dict.fromkeys(values))


@dataclass(frozen=True)
class Point:
    config: Config
    certificate_bytes: int | None
    """None where the grid does not vary it, or the configuration has no certificate."""
    loss: float
    seed: int
    handshakes: int
    bench: BenchSpec
    key: str
    """Of all that decides the result, so that a changed point is never taken for a finished one."""

    def __str__(self) -> str:
        size = f", {self.certificate_bytes}-byte certificate" if self.certificate_bytes else ""
        return f"{self.config.name}{size}, loss {self.loss:g}, seed {self.seed}"


def _image_ids(config: Config) -> tuple[str, ...]:
    return tuple(image.image_id for image in build_pair(config, "bare", Checkouts()).values())


def _sized(config: Config, sizes: tuple[int, ...]) -> dict[int | None, Config]:
    """A configuration whose firmware does not change with the size has no certificate."""
    variants: dict[int | None, Config] = {
        size: vary(config, {"certificate_bytes": size}) for size in sizes
    }
    changed = next((size for size in sizes if size != config.certificate_bytes), None)
    if changed is None or _image_ids(variants[changed]) == _image_ids(config):
        return {None: config}
    return variants


def load_points(path: Path) -> list[Point]:
    grid = settings.load(Grid, path)
    bench = load_bench(path.parent / grid.bench if grid.bench else None)
    if bench.emulator is None:
        raise InputError(f"{path}: a sweep needs an emulated bench, and {grid.bench} is hardware")
    words = [str(path.absolute().parent / w) if is_path(w) else w for w in grid.configs]
    try:
        configs = select(words, lambda config: obstacle(config, "bare", emulated=True)).configs
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    losses, seeds, sizes = grid.loss, grid.seeds, grid.certificate_bytes
    count = len(configs) * len(losses) * len(seeds) * max(len(sizes), 1)
    if count > MAX_POINTS:
        raise InputError(f"{path}: has {count} points, and the limit is {MAX_POINTS}")
    model = (metadata.version("handshake-bench"), tree_digest(Path(emulator.__file__).parent))
    points = []
    for base in configs:
        for size, config in _sized(base, sizes).items():
            shared = (config.name, _image_ids(config), grid.handshakes, bench, model)
            points += [
                Point(config, size, loss, seed, grid.handshakes, bench, digest(shared, loss, seed))
                for loss, seed in itertools.product(losses, seeds)
            ]
    return points
