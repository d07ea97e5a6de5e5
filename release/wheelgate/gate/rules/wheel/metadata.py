# SPDX-License-Identifier: Apache-2.0
"""METADATA and entry_points.txt."""

from __future__ import annotations

import configparser
import re
from collections import defaultdict
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelgate.dist.metadata import extras_of
from wheelgate.dist.wheel import SCRIPT_GROUPS, Wheel
from wheelgate.gate import pypi
from wheelgate.gate.rules.sets import WHEEL, error_if, listing, warning_if
from wheelgate.report.findings import WARNING
from wheelgate.report.rules import Problem

rule = WHEEL.rule


@rule("metadata", needs=["dist-info"])
def metadata(wheel: Wheel) -> Iterator[Problem]:
    """METADATA is UTF-8, with a valid name, version, Requires-Python and requirements.

    Old backends let through specifiers such as `>=1.0.*`, for which installers skip the wheel.
    """
    return pypi.unreadable(wheel.metadata)


@rule("pypi-metadata", needs=["metadata"])
def pypi_metadata(wheel: Wheel) -> Iterator[Problem]:
    """PyPI takes every field of METADATA.

    It refuses an unknown Metadata-Version, a Summary over 512 characters, a malformed address or
    URL, a Project-URL label over 32 characters, a direct URL dependency, and License beside
    License-Expression.
    """
    return pypi.refusals(wheel.metadata)


@rule("premature-field", severity=WARNING, needs=["metadata"])
def premature_field(wheel: Wheel) -> Iterator[Problem]:
    """Each field exists in the Metadata-Version. Some uploaders drop others; `publish` stops."""
    return pypi.premature_fields(wheel.metadata)


@rule("classifier", needs=["metadata"])
def classifier(wheel: Wheel) -> Iterator[Problem]:
    """Each classifier is on PyPI's list, and is not deprecated.

    For a classifier that is very new, upgrade trove-classifiers.
    """
    return pypi.bad_classifiers(wheel.metadata)


@rule("description-markup", needs=["metadata"])
def description_markup(wheel: Wheel) -> Iterator[Problem]:
    """The description renders on PyPI, which takes it for reStructuredText unless told otherwise.

    The usual causes are Sphinx's roles and directives, and Markdown with no content type.
    """
    return pypi.rendering_faults(wheel.metadata)


@rule("license-file", needs=["metadata"])
def license_file(wheel: Wheel) -> Iterator[Problem]:
    """Each License-File is in the dist-info's `licenses` folder. PyPI checks from metadata 2.4."""
    is_binding = wheel.metadata.is_at_least("2.4")
    for name in wheel.metadata.raw.get("license_files", []):
        path = wheel.info(f"licenses/{name}")
        older_places = map(wheel.info, (name, name.rpartition("/")[2], f"license_files/{name}"))
        if path not in wheel.files and (is_binding or wheel.files.keys().isdisjoint(older_places)):
            message = f"the License-File {name} is not at {path}"
            hint = "upgrade the build backend, or correct license-files"
            yield Problem(message, path, hint=hint, severity=error_if(is_binding))


@rule("requirements", needs=["metadata"])
def requirements(wheel: Wheel) -> Iterator[Problem]:
    """Requirements that apply together can be met together, and each extra is declared.

    A conflict that only an extra has is a warning, since the wheel itself installs.
    """
    path = wheel.metadata.path
    by_name: dict[str, list[Requirement]] = defaultdict(list)
    for each in wheel.metadata.requirements:
        by_name[canonicalize_name(each.name)].append(each)
    for group in by_name.values():
        for marker in sorted({str(each.marker or "") for each in group}):
            together = [each for each in group if str(each.marker or "") in ("", marker)]
            if SpecifierSet(",".join(str(each.specifier) for each in together)).is_unsatisfiable():
                severity = warning_if(any(map(extras_of, together)))
                message = f"no version meets {listing(together)}"
                yield Problem(message, path, hint="loosen one", severity=severity)
                break
    declared = set(wheel.metadata.extras)
    used = {extra for each in wheel.metadata.requirements for extra in extras_of(each)}
    for extra in sorted(used - declared - {""}):
        message = f"requirements use the extra {extra}, which has no Provides-Extra"
        yield Problem(message, path, hint="declare the extra", severity=WARNING)


@rule("entry-points", needs=["dist-info"])
def entry_points(wheel: Wheel) -> Iterator[Problem]:
    """entry_points.txt parses, and each script is a plain name for a `module:function`."""
    path = wheel.info("entry_points.txt")
    hint = "write each as `name = package.module:function`"
    try:
        entries = wheel.entry_points
    except (configparser.Error, UnicodeDecodeError) as error:
        yield Problem(f"entry_points.txt is malformed: {error}", path, hint=hint)
        return
    for entry in entries:
        line = f"{entry.name} = {entry.value}"
        if entry.group not in SCRIPT_GROUPS:
            if not entry.module:
                yield Problem(f"{line} names no Python object", path, hint=hint, severity=WARNING)
        elif not entry.attribute:
            yield Problem(f"the script {line} names no function", path, hint=hint)
        elif not re.fullmatch(r"[\w.+-]*\w[\w.+-]*", entry.name):
            yield Problem(f"the script {line} has no plain file name", path, hint=hint)
        elif "+" in entry.name:
            yield Problem(f"PyPI refuses the + in the script {line}", path, hint="rename it")
