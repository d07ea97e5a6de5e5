# SPDX-License-Identifier: Apache-2.0
"""Compares the public API of two copies of a package's source, with griffe. No code is run."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath
from typing import NamedTuple, Union

import griffe

from wheelgate.errors import Refusal

Api = Union[griffe.Object, griffe.Alias]

logging.getLogger("griffe").addHandler(logging.NullHandler())


class Break(NamedTuple):
    message: str
    file: str | None
    line: int | None


def load(name: str, import_root: Path) -> Api:
    loader = griffe.GriffeLoader(search_paths=[import_root], allow_inspection=False)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = loader.load(name, try_relative_path=False)
    except (griffe.GriffeError, ImportError) as error:
        raise Refusal(f"cannot read the API of {name}: {error}") from None
    loader.resolve_aliases(external=False)
    return loaded


def breaks(old: Api, new: Api) -> Iterator[Break]:
    """The changes after which a program that was written against `old` may fail."""
    for breakage in griffe.find_breaking_changes(old, new):
        # A constant that has another value, such as the version, can still be used.
        if breakage.kind is griffe.BreakageKind.ATTRIBUTE_CHANGED_VALUE:
            continue
        subject = breakage.obj.path
        parameter = breakage.old_value or breakage.new_value
        if isinstance(parameter, griffe.Parameter):
            subject += f"({parameter.name})"
        file = line = None
        with suppress(griffe.AliasResolutionError, griffe.CyclicAliasError):
            file, line = breakage.obj.filepath, breakage.obj.lineno
        message = f"{subject}: {breakage.kind.value.lower()}"
        yield Break(message, str(file) if isinstance(file, PurePath) else None, line)


def additions(old: Api, new: Api) -> Iterator[str]:
    """The dotted path of each public module, class, function or constant that only `new` has."""
    for name, member in new.members.items():
        if name.startswith("_") or not member.is_public:
            continue
        before = old.members.get(name)
        if before is None:
            yield member.path
        elif not (member.is_alias or before.is_alias):
            yield from additions(before, member)
