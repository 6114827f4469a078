"""`hsbench memory`: flash and static RAM by component, from a GNU ld map."""

from pathlib import Path

import click

from hsbench.analysis.memory import analyze_map
from hsbench.harness.commands.common import finish, json_option
from hsbench.terminal import print_json, print_table


@click.command()
@click.argument("map_path", metavar="MAP", type=click.Path(path_type=Path))
@click.option(
    "--rules",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A TOML file of rules, tried before the default ones.",
)
@click.option("--objects", is_flag=True, help="Also list what each component is made of.")
@json_option
def command(map_path: Path, rules: Path | None, objects: bool, as_json: bool) -> None:
    """Flash and static RAM by component, from any GNU ld map."""
    report = analyze_map(map_path, rules)
    if as_json:
        print_json(report.to_json(objects=objects))
    else:
        rows = []
        for name, size in report.components.items():
            rows.append((name, *size))
            if objects:
                rows += [(f"  {part}", *share) for part, share in report.objects[name].items()]
        total = "Total" if report.complete else "Total (incomplete)"
        rows.append((total, report.flash, report.static_ram))
        print_table(f"{map_path.name}, in bytes", ("Component", "Flash", "Static RAM"), rows)
    finish(ok=report.complete, warnings=report.warnings)
