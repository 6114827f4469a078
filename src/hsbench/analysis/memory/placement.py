"""Whether an output section takes flash, RAM, both or neither.

A map has no section flags, so this goes by memory regions, load addresses and names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hsbench.analysis.memory.mapfile import MapFile, OutputSection, Region

_NOT_IN_MEMORY = re.compile(
    r"\.(z?debug|comment|stab|line$|defmt|xt\.|xtensa\.info|gnu_debug|gnu\.build\.attributes"
    r"|note\.GNU-stack|\w+\.attributes)|/DISCARD/"
)
_NO_CONTENTS = re.compile(
    r"(\.[st]?bss|\.dynbss|\.?s?common|\.noinit|\.uninit|\.?_?(user_)?(heap|stack))(\b|_)", re.I
)
_WRITABLE = re.compile(
    r"\.([st]?data|got|igot|dynamic|(preinit|init|fini)_array|[cd]tors|jcr|tm_clone_table"
    r"|persistent|ramfunc|relocate)(\b|_)"
)
_CODE = re.compile(r"\.(text|rodata)\b")


@dataclass(frozen=True)
class Placed:
    section: OutputSection
    in_flash: bool
    in_ram: bool


def place(linked: MapFile) -> Iterator[Placed]:
    """The sections that take memory on the device."""
    sections = list(_in_memory(linked))
    for section, following in zip(sections, [*sections[1:], None], strict=False):
        names = [item.name for item in section.inputs if item.size and item.file is not None]
        empty = _NO_CONTENTS.match(section.name) or all(map(_NO_CONTENTS.match, names))
        writable = any(map(_WRITABLE.match, [section.name, *names]))
        is_ram = _is_ram(_region(linked.regions, section.address))
        if is_ram is False:
            yield Placed(section, in_flash=True, in_ram=False)
        elif section.load_address not in (None, section.address):
            loaded = not empty and (writable or _takes_its_load_address(section, following))
            yield Placed(section, in_flash=loaded, in_ram=True)
        elif is_ram:
            loaded = not empty and (writable or any(map(_CODE.match, names)))
            yield Placed(section, in_flash=loaded, in_ram=True)
        else:
            yield Placed(section, in_flash=not empty, in_ram=bool(empty) or writable)


def _in_memory(linked: MapFile) -> Iterator[OutputSection]:
    """Debugging data sits at address 0, where only the first section can be real."""
    zero_is_free = not linked.regions or _region(linked.regions, 0) is not None
    for section in linked.sections:
        if not section.size or _NOT_IN_MEMORY.match(section.name):
            continue
        if section.address == 0:
            if not zero_is_free or section.after_image:
                continue
            zero_is_free = False
        yield section


def _region(regions: list[Region], address: int) -> Region | None:
    """The smallest region that holds the address."""
    holding = [r for r in regions if r.origin <= address < r.origin + r.length]
    return min(holding, key=lambda region: region.length, default=None)


def _is_ram(region: Region | None) -> bool | None:
    """The name goes first, since scripts often declare flash as `rwx`. None if neither tells."""
    if region is None:
        return None
    if re.search(r"flash|rom|rram|mram", region.name, re.I):
        return False
    if re.search(r"(?<!prog)(?<!pa)ram|tcm|ccm", region.name, re.I):
        return True
    allowed = region.attributes.partition("!")[0].strip()
    if allowed and "w" not in allowed:
        return False
    return True if "w" in allowed and "x" not in allowed else None


def _takes_its_load_address(section: OutputSection, following: OutputSection | None) -> bool:
    """ld prints a load address even for a NOLOAD section, but lets the next one start there too."""
    if following is None or section.load_address is None:
        return True
    start = following.address if following.load_address is None else following.load_address
    return not section.load_address <= start < section.load_address + section.size
