"""Parses the map that GNU ld writes with `-Map`."""

import codecs
import re
from dataclasses import dataclass, field
from pathlib import Path

from hsbench.errors import InputError

MAX_MAP_BYTES = 256 << 20
LINKER = "linker stubs"
"""The file of what the linker itself puts in."""

_HEX = r"0x([0-9a-fA-F]{1,16})"
# The headings are translated in other locales, and this row is not.
_DEFAULT_REGION = re.compile(rf"^\*default\*[ \t]+{_HEX}[ \t]+{_HEX}.*$", re.M)
_REGION = re.compile(rf"(\S+)\s+{_HEX}\s+{_HEX}(.*)")
_PLACED = re.compile(rf"\s+{_HEX}\s+{_HEX}(?:\s+(.*))?")
_NAME = re.compile(r" ?(\S+)")
_SCRIPT_DATA = re.compile(r"(BYTE|SHORT|LONG|S?QUAD) 0x")
_OTHER_LINKERS = {
    "LLVM's lld": re.compile(r"\bVMA\s+LMA\s+Size\s+Align\b"),
    "IAR's linker": re.compile(r"IAR \w* ?\w* ?Linker"),
    "Arm's armlink": re.compile(r"armlink|Section Cross References"),
}


@dataclass(frozen=True)
class Region:
    name: str
    origin: int
    length: int
    attributes: str


@dataclass(frozen=True)
class InputSection:
    name: str
    address: int
    size: int
    file: str | None
    """None for fill."""


@dataclass
class OutputSection:
    name: str
    address: int
    size: int
    load_address: int | None
    after_image: bool
    """Listed below the `OUTPUT(...)` line, where ld puts sections that the script does not name."""
    inputs: list[InputSection] = field(default_factory=list)

    def contents(self) -> list[InputSection]:
        """The inputs with the bytes that each really takes, without fill.

        A string section that was merged into another is still listed at its old size, at the
        address of whatever follows it. So nothing may reach past the start of the next input.
        """
        inputs = sorted((i for i in self.inputs if i.size), key=lambda i: i.address)
        end = self.address + self.size
        contents = []
        for item, limit in zip(inputs, [*(i.address for i in inputs[1:]), end], strict=False):
            size = min(item.size, min(limit, end) - item.address)
            if size > 0 and item.file is not None and item.address >= self.address:
                contents.append(InputSection(item.name, item.address, size, item.file))
        return contents


@dataclass(frozen=True)
class MapFile:
    regions: list[Region]
    sections: list[OutputSection]
    whole: bool
    """Whether the line that ld writes after the last placed section is there."""


def read_map(path: Path) -> MapFile:
    text = _read_text(path)
    default = _DEFAULT_REGION.search(text)
    if default is None:
        raise InputError(f"{path}: {_why_no_map(text[:20_000])}")
    table = text[: default.start()].rstrip().rsplit("\n", 200)
    regions = []
    while table and (match := _REGION.fullmatch(table.pop().rstrip())):
        regions.append(Region(match[1], int(match[2], 16), int(match[3], 16), match[4].strip()))
    body = text[default.end() :]
    if _DEFAULT_REGION.search(body):
        raise InputError(f"{path}: holds the maps of several links; give one at a time")
    return MapFile(regions[::-1], _sections(body.split("\n")), "\nOUTPUT(" in body)


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_MAP_BYTES:
            raise InputError(f"{path}: larger than 256 MiB, the most that is read as a map")
        with path.open("rb") as file:
            raw = file.read(MAX_MAP_BYTES)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # from PowerShell's `>`
    text = raw.decode("utf-16" if wide else "utf-8-sig", errors="replace")
    return re.sub(r"\r+\n?", "\n", text)


def _why_no_map(start: str) -> str:
    remedy = "link with GNU ld and -Wl,-Map=FILE"
    if start.startswith("\x7fELF"):
        return f"is an ELF file, not its map; {remedy}"
    for linker, pattern in _OTHER_LINKERS.items():
        if pattern.search(start):
            return f"is a map from {linker}, which is not read; {remedy}"
    if not start.strip():
        return "is empty"
    return f"is not a GNU ld map, or ends before its memory configuration; {remedy}"


def _sections(lines: list[str]) -> list[OutputSection]:
    """Output sections start in the first column and inputs in the second. After a long name, the
    address and size are on the next line. Discarded sections are listed before all this."""
    sections: list[OutputSection] = []
    name, is_output, after_image = "", False, False
    for line in lines:
        after_image = after_image or line.startswith("OUTPUT(")
        named = _NAME.match(line)
        if named:
            name, is_output = named[1], not line.startswith(" ")
        placed = _PLACED.fullmatch(line.rstrip(), named.end() if named else 0)
        if placed:
            address, size, rest = int(placed[1], 16), int(placed[2], 16), placed[3] or ""
            if name and is_output:
                loaded = re.search(_HEX, rest)
                load_address = int(loaded[1], 16) if loaded else None
                sections.append(OutputSection(name, address, size, load_address, after_image))
            elif sections and _SCRIPT_DATA.match(rest):
                sections[-1].inputs.append(InputSection(sections[-1].name, address, size, LINKER))
            elif sections and name:
                file = None if name == "*fill*" else rest
                sections[-1].inputs.append(InputSection(name, address, size, file))
        if placed or not named:
            name = ""
    return sections
