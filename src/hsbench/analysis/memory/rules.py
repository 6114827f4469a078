"""Rules that sort input sections into components. The first that matches decides."""

import fnmatch
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from hsbench.analysis.memory.origin import Origin
from hsbench.settings import Settings, load

DEFAULT_RULES = Path(__file__).with_name("rules.toml")
_KEYS = ("library", "within", "object", "path", "section", "rust")


class Rule(Settings):
    """Matches if, for each key that it has, one of the patterns does."""

    component: str = Field(min_length=1, max_length=80)
    library: tuple[str, ...] = ()
    within: tuple[str, ...] = ()
    object: tuple[str, ...] = ()
    path: tuple[str, ...] = ()
    section: tuple[str, ...] = ()
    rust: tuple[str, ...] = ()

    @field_validator("component", mode="before")
    @classmethod
    def _spell_component(cls, name: str) -> str:
        return name.strip().lower() if isinstance(name, str) else name

    @field_validator(*_KEYS, mode="before")
    @classmethod
    def _one_or_many(cls, patterns: str | list[str]) -> list[str]:
        if patterns == []:
            raise ValueError("an empty list matches nothing")
        return [patterns] if isinstance(patterns, str) else patterns

    @model_validator(mode="after")
    def _has_a_pattern(self) -> Self:
        if not any(getattr(self, key) for key in _KEYS):
            raise ValueError(f"a rule needs one of {', '.join(_KEYS)}")
        return self

    def matcher(self) -> Callable[[Origin], bool]:
        tests = [(key, _compile(key, getattr(self, key))) for key in _KEYS if getattr(self, key)]
        return lambda origin: all(test.match(getattr(origin, key)) for key, test in tests)


class RuleFile(Settings):
    rule: tuple[Rule, ...] = Field(min_length=1)

    @field_validator("rule", mode="before")
    @classmethod
    def _one_or_many(cls, rules: object) -> object:
        return [rules] if isinstance(rules, dict) else rules


def load_rules(path: Path) -> tuple[Rule, ...]:
    return load(RuleFile, path).rule


def _compile(key: str, patterns: tuple[str, ...]) -> re.Pattern[str]:
    globs = [glob for pattern in patterns for glob in _globs(key, pattern.strip())]
    return re.compile("|".join(map(fnmatch.translate, globs)), re.I)


def _globs(key: str, pattern: str) -> tuple[str, ...]:
    """The pattern, and the other ways in which it can be meant."""
    if key == "library":
        return pattern, re.sub(r"^lib|\.(a|lib|rlib)$", "", pattern, flags=re.I)
    if key == "object":
        return (re.sub(r"(\.(c|cc|cpp|s))?(\.(o|obj))?$", "", pattern, flags=re.I),)
    if key == "path":
        inner = pattern.replace("\\", "/").rstrip("/")
        return tuple(start + inner + end for start in ("", "*/") for end in ("", "/*", "(*)"))
    if key == "rust":
        return pattern, f"{pattern}::*"
    return (pattern,)


def fallback(origin: Origin) -> str:
    """The component of a section that no rule matches."""
    return (origin.library or origin.rust.partition("::")[0]).lower() or "application"
