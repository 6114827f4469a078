"""Read a user's TOML file into a validated model, with errors that say what to change."""

import codecs
import difflib
import tomllib
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from hsbench.errors import InputError

MAX_SETTINGS_BYTES = 1 << 20


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or all of them."""
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    return f'did you mean "{close[0]}"?' if close else f"known: {', '.join(choices)}"


def _choices(annotation: object) -> list[str]:
    """The strings that a `Literal` annotation allows, also inside a union."""
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return [argument for argument in arguments if isinstance(argument, str)]
    return [choice for argument in arguments for choice in _choices(argument)]


class Settings(BaseModel):
    """A table of a settings file. Keys and named choices are read whatever their case."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _spell(cls, table: object) -> object:
        if not isinstance(table, Mapping):
            return table
        spelled: dict[str, object] = {}
        for written, value in table.items():
            key = str(written).strip().lower().replace("-", "_")
            if key not in cls.model_fields:
                raise ValueError(f'unknown key "{written}"; {nearest(key, cls.model_fields)}')
            if key in spelled:
                raise ValueError(f'"{key}" is given twice')
            annotation = cls.model_fields[key].annotation
            if isinstance(value, bool) and annotation in (int, float):
                raise ValueError(f"{key} takes a number, not {str(value).lower()}")
            choices = {choice.lower(): choice for choice in _choices(annotation)}
            if choices and isinstance(value, str | float):
                word = str(value).strip().lower()
                if word not in choices:
                    raise ValueError(f'unknown {key} "{value}"; {nearest(word, choices)}')
                value = choices[word]
            spelled[key] = value
        return spelled


ModelT = TypeVar("ModelT", bound=BaseModel)


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables. UTF-8 and UTF-16 with a byte-order mark, and Windows-1252, are read."""
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_SETTINGS_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(raw) > MAX_SETTINGS_BYTES:
        raise InputError(f"{path}: larger than 1 MiB, so not a settings file")
    wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = raw.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    try:
        return tomllib.loads(text.replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def validate(model: type[ModelT], table: Mapping[str, Any], origin: Path | str) -> ModelT:
    """`table` as a `model`, or an `InputError` that names `origin` and every fault."""
    try:
        return model.model_validate(table)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            place = ".".join(str(part) for part in fault["loc"])
            message = fault["msg"].removeprefix("Value error, ")
            faults.append(f"{place}: {message}" if place else message)
        raise InputError(f"{origin}: " + "; ".join(faults)) from error


def load(model: type[ModelT], path: Path) -> ModelT:
    return validate(model, read_toml(path), path)
