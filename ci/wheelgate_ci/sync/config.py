# SPDX-License-Identifier: Apache-2.0
"""The sync settings, which name internal things and so have a YAML file of their own."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import yaml

from wheelgate.config import values
from wheelgate.errors import UsageError
from wheelgate_ci.sync.patterns import PathPattern, PathPatterns

T = TypeVar("T")

#: The rules that can be wrong about a harmless file, and so can be turned off for it.
ALLOWABLE_RULES = (
    "credentials",
    "settings-file",
    "marker-spelling",
    "replaced-text",
    "mapped-address",
    "internal-address",
    "only-blocks",
    "marked-later",
    "withdrawn",
)

_OPTIONAL = ["exclude", "replace", "forbid", "authors", "allow", "check", "check-secrets"]
_LARGEST_SETTINGS = 1 << 20
_SIDE_KEYS = [re.compile(rf"""{side}["']?\s*:""") for side in ("internal", "public")]
_IDENTITY = re.compile(r"([^<>\n]*[^<>\s])\s*<([^<>\s]+)>")
_ADDRESS = re.compile(r"[^<>\s]+@[^<>\s]+")
_BAD_REF = re.compile(r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|^[-/]|[/.]$|\.lock(/|$)")


@dataclass(frozen=True)
class Side:
    """One of the two repositories, and the branch of it that is kept in step."""

    url: str
    ref: str


@dataclass(frozen=True)
class Replacement:
    internal: bytes
    public: bytes
    #: None for every file.
    paths: PathPatterns | None


@dataclass(frozen=True)
class Allowance:
    """Lets files leave although a rule objects to them, as it would to a test's private key."""

    rule: str
    paths: PathPatterns
    reason: str


@dataclass(frozen=True, eq=False)
class Config:
    internal: Side
    public: Side
    #: The project's folder in the internal repository; empty for the whole repository.
    path: str
    exclude: PathPatterns
    replace: tuple[Replacement, ...]
    forbid: tuple[re.Pattern[str], ...]
    #: From an internal address in lower case to a public `Name <address>`.
    authors: Mapping[bytes, bytes]
    allow: tuple[Allowance, ...]
    check: tuple[str, ...]
    check_secrets: tuple[str, ...]

    def allows(self, rule: str, path: str) -> bool:
        return any(each.rule == rule and each.paths.selects(path) for each in self.allow)


class _Loader(yaml.BaseLoader):
    """Reads every scalar as text, so that the branch `1.10` is no number."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        keys = [key.value for key, _ in node.value]
        # YAML would keep the last alone, and a lost `exclude` is a leak.
        for key in mapping:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"{key} is given twice")
        return mapping

    def construct_scalar(self, node: yaml.ScalarNode) -> str:
        line = node.start_mark.line + 1
        if "\N{NO-BREAK SPACE}" in node.value:
            raise yaml.YAMLError(f"line {line} holds a no-break space: type a plain one")
        # An item that is indented too far joins the one above, and neither matches any more.
        if not node.style and node.start_mark.line != node.end_mark.line:
            raise yaml.YAMLError(f"line {line} runs on into the next: check the indentation")
        return super().construct_scalar(node)


def load(file: Path) -> Config:
    try:
        with file.open("rb") as stream:
            document = yaml.load(stream, _Loader)
        return parse(document or {}, file.absolute().parent)
    except OSError as error:
        raise UsageError(f"cannot read {file}: {error.strerror}") from None
    except yaml.reader.ReaderError as error:
        raise UsageError(f"{file} is not UTF-8 text: {error}", hint="save it as UTF-8") from None
    except yaml.YAMLError as error:
        raise UsageError(f"{file} is not valid YAML: {error}") from None
    except ValueError as error:
        raise UsageError(f"{file}: {error}") from None


def parse(document: object, folder: Path) -> Config:
    """Read the settings, or raise ValueError. A repository's relative path starts at `folder`."""
    table = values.record(document, ["internal", "public"], _OPTIONAL)
    config = Config(
        internal=_field(table, "internal", partial(_side, folder, ["branch", "path"])),
        public=_field(table, "public", partial(_side, folder, ["branch"])),
        path=_field(table["internal"], "path", _folder, ""),
        exclude=_field(table, "exclude", _globs, []),
        replace=_field(table, "replace", _list_of(_replacement), []),
        forbid=_field(table, "forbid", _list_of(_pattern), []),
        authors=_field(table, "authors", _authors, {}),
        allow=_field(table, "allow", _list_of(_allowance), []),
        check=_field(table, "check", _command, []),
        check_secrets=_field(table, "check-secrets", _list_of(values.text), []),
    )
    if config.internal.url == config.public.url:
        raise ValueError("internal.url and public.url are the same repository")
    for pattern in config.exclude.patterns:
        if "/" in config.path and pattern.text.startswith(f"{config.path}/"):
            raise ValueError(f"exclude: {pattern.text} must be relative to internal.path")
    return config


def is_settings_file(text: str) -> bool:
    """Whether `text` is sync settings: these, an older version of them, or another project's."""
    if (
        len(text) > _LARGEST_SETTINGS
        or "url" not in text
        or not all(key.search(text) for key in _SIDE_KEYS)
    ):
        return False
    try:
        document = yaml.load(text, yaml.BaseLoader)
        return all("url" in document[side] for side in ("internal", "public"))
    except (yaml.YAMLError, TypeError, KeyError, RecursionError):
        return False


def full_ref(name: object) -> str:
    """`refs/heads/NAME`, unless the name is a whole ref already."""
    ref = values.text(name)
    if _BAD_REF.search(ref):
        raise ValueError(f"{ref!r} is not a name that git allows")
    return ref if ref.startswith("refs/") else f"refs/heads/{ref}"


def _field(table: Mapping[str, Any], key: str, read: values.Parser[T], default: object = "") -> T:
    try:
        return read(table.get(key) or default)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None


def _list_of(item: values.Parser[T]) -> Callable[[object], tuple[T, ...]]:
    """Unlike `values.list_of`, splits no text: a comma may be part of a pattern."""

    def read(value: object) -> tuple[T, ...]:
        if not isinstance(value, list):
            raise ValueError(f"expected a list, not {value!r}")
        return tuple(item(each) for each in value)

    return read


def _side(folder: Path, optional: list[str], value: object) -> Side:
    table = values.record(value, ["url"], optional)
    url = _field(table, "url", values.text).strip()
    if ":" not in url.partition("/")[0]:
        url = str((folder / Path(url).expanduser()).resolve())
    return Side(url, _field(table, "branch", full_ref, "main"))


def _folder(value: object) -> str:
    if not isinstance(value, str) or re.search(r"[\\\n]|(^|/)\.\.(/|$)", value):
        raise ValueError(f"expected a folder such as third_party/demo, not {value!r}")
    return "/".join(part for part in value.split("/") if part not in ("", "."))


def _globs(value: object) -> PathPatterns:
    return PathPatterns(_list_of(_glob)(value))


def _glob(value: object) -> str:
    pattern = re.sub(r"(?<!\\)\s+$", "", values.text(value).lstrip())
    # Each of these would match nothing, and nobody would notice before it was too late.
    if re.search(r"\\\w|\w\\\*|^#|\{.*,.*\}|(^!?|/)\.\./", pattern):
        raise ValueError(f"{pattern} can match nothing: write it as in .gitignore, with /")
    pattern = re.sub(r"^(!?)\./", r"\1/", pattern)
    try:
        return PathPattern(pattern).text
    except ValueError as error:
        raise ValueError(f"{pattern} can match nothing: {error}") from None


def _allowance(value: object) -> Allowance:
    table = values.record(value, ["path", "reason"], ["rule"])
    return Allowance(
        rule=_field(table, "rule", values.choice(*ALLOWABLE_RULES), "credentials"),
        paths=PathPatterns([_field(table, "path", _glob)]),
        reason=_field(table, "reason", values.text),
    )


def _replacement(value: object) -> Replacement:
    table = values.record(value, ["internal", "public"], ["paths"])
    internal = _field(table, "internal", values.text)
    public = "" if table["public"] == "" else values.text(table["public"])
    if re.search(r"[\r\n]", internal + public):
        raise ValueError(f"{internal!r} and its replacement must each be on one line")
    if not table.get("paths", True):
        raise ValueError(f"paths is empty for {internal}: leave it out to replace in every file")
    paths = _field(table, "paths", _globs) if "paths" in table else None
    return Replacement(internal.encode(), public.encode(), paths)


def _pattern(value: object) -> re.Pattern[str]:
    text = values.text(value)
    if "\b" in text:
        raise ValueError(rf"{text!r} holds a backspace: put a pattern with \b in single quotes")
    try:
        return re.compile(text, re.MULTILINE)
    except re.error as error:
        raise ValueError(f"{text} is not a regular expression: {error}") from None


def _authors(value: object) -> dict[bytes, bytes]:
    authors = {}
    for address, identity in values.table_of(values.text)(value).items():
        found = _IDENTITY.fullmatch(identity.strip())
        if not found or not _ADDRESS.fullmatch(address):
            raise ValueError(f"expected `address: Name <address>`, not `{address}: {identity}`")
        authors[address.encode().lower()] = f"{found[1]} <{found[2]}>".encode()
    return authors


def _command(value: object) -> tuple[str, ...]:
    # Without a shell, `a && b` would run `a` alone, and pass.
    return ("sh", "-ec", value) if isinstance(value, str) else _list_of(values.text)(value)
