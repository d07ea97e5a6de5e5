# SPDX-License-Identifier: Apache-2.0
"""What PyPI demands of core metadata, in a wheel's METADATA and an sdist's PKG-INFO alike."""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from typing import Any, cast

import trove_classifiers
from packaging import metadata as core
from packaging.requirements import InvalidRequirement, Requirement

from wheelgate.dist.metadata import Metadata
from wheelgate.errors import suggestion
from wheelgate.report.rules import Problem

_METADATA_VERSIONS = ("1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5")
# RawMetadata spells fields with underscores, and some of them in the plural.
_FIELDS = {
    spelling.replace("_", "-")
    for name in core.RawMetadata.__annotations__
    for spelling in (name, name.removesuffix("s"))
}
_LONGEST_SUMMARY, _LONGEST_LABEL = 512, 32
_URL = re.compile(r"https?://[^\s/?#]+([/?#].*)?", re.IGNORECASE)
_PREMATURE = " introduced in metadata version "
#: Without valid values for these, an installer can do nothing.
_ESSENTIAL = {"name", "version", "requires-dist", "requires-python"}


def unreadable(metadata: Metadata) -> Iterator[Problem]:
    """The faults that keep an installer from using the file at all."""
    try:
        if metadata.content.decode().startswith("\ufeff"):
            yield Problem("it starts with a byte order mark", metadata.path, hint="remove the mark")
            return
    except UnicodeDecodeError as error:
        yield Problem(f"it is not UTF-8: {error}", metadata.path, hint="save the sources as UTF-8")
        return
    for field, message in _violations(metadata):
        if field in _ESSENTIAL and _PREMATURE not in message:
            yield Problem(message, metadata.path, hint="correct the field in the project")


def refusals(metadata: Metadata) -> Iterator[Problem]:
    """The faults that installers tolerate, and for which PyPI refuses the upload."""
    violations = [text for field, text in _violations(metadata) if field not in _ESSENTIAL]
    others = [text for text in violations if _PREMATURE not in text]
    for message in [*others, *_field_faults(metadata), *_link_faults(metadata)]:
        yield Problem(message, metadata.path, hint="PyPI refuses this; correct it in the project")


def premature_fields(metadata: Metadata) -> Iterator[Problem]:
    for field in sorted(metadata.unparsed.keys() - _FIELDS):
        yield Problem(f"no version of the metadata has {field}", metadata.path, hint="remove it")
    for _, message in _violations(metadata):
        if _PREMATURE in message:
            yield Problem(message, metadata.path, hint="upgrade the build backend")


def _violations(metadata: Metadata) -> list[tuple[str, str]]:
    """Each breach of the core metadata specification, as a field's name and a message."""
    raw: dict[str, Any] = dict(metadata.raw)
    found = [
        (field, f"{field} is given twice, or is malformed: {', '.join(values):.200}")
        for field, values in metadata.unparsed.items()
        if field in _FIELDS
    ]
    if not metadata.is_at_least("2.4"):
        # setuptools wrote this field years before it was specified, so uploaders leave it out.
        raw.pop("license_files", None)
    if raw.get("metadata_version") not in _METADATA_VERSIONS:
        version = raw.get("metadata_version", "(none)")
        found.append(("metadata-version", f"Metadata-Version {version} is not one that PyPI takes"))
        raw["metadata_version"] = _METADATA_VERSIONS[-1]
    try:
        core.Metadata.from_raw(cast(core.RawMetadata, raw))
    except core.ExceptionGroup as group:
        found += [(getattr(each, "field", ""), str(each)) for each in group.exceptions]
    return sorted(found)


def _field_faults(metadata: Metadata) -> Iterator[str]:
    raw = metadata.raw
    if (length := len(raw.get("summary", ""))) > _LONGEST_SUMMARY:
        yield f"Summary has {length} characters, over the limit of {_LONGEST_SUMMARY}"
    if "license" in raw and "license_expression" in raw:
        yield "License stands beside License-Expression"
    for text in (
        *raw.get("requires_dist", ()),
        *raw.get("provides_dist", ()),
        *raw.get("obsoletes_dist", ()),
    ):
        try:
            if Requirement(text).url:
                yield f"{text} is a direct URL dependency"
        except InvalidRequirement:
            yield f"{text} is not a valid requirement"


def _link_faults(metadata: Metadata) -> Iterator[str]:
    raw = metadata.raw
    addresses = {
        "Author-email": raw.get("author_email"),
        "Maintainer-email": raw.get("maintainer_email"),
    }
    for field, text in addresses.items():
        if text and (fault := _address_fault(text)):
            yield f"{field} is not a valid email address: {text} ({fault})"
    urls = {"Home-page": raw.get("home_page"), "Download-URL": raw.get("download_url")}
    for label, url in raw.get("project_urls", {}).items():
        urls[f"Project-URL {label}"] = url
        if not 0 < len(label) <= _LONGEST_LABEL:
            yield f"the Project-URL label {label!r} must have 1 to {_LONGEST_LABEL} characters"
    for field, link in urls.items():
        if link is not None and not _URL.fullmatch(link.strip()):
            yield f"{field} is not an http or https URL: {link}"


def _address_fault(text: str) -> str:
    """Why email-validator refuses the first address in a field. PyPI looks at no later one."""
    import email_validator

    unquoted = re.sub(r'"[^"]*"', "", text[:10_000])
    first = next((part for part in re.split("[,;]", unquoted) if "@" in part), unquoted)
    bracketed = re.search(r"<([^<>]*)>", first)
    address = bracketed[1] if bracketed else re.sub(r"\([^()]*\)", "", first)
    try:
        email_validator.validate_email(address.strip(), check_deliverability=False)
    except email_validator.EmailNotValidError as error:
        return str(error)
    return ""


def bad_classifiers(metadata: Metadata) -> Iterator[Problem]:
    for name in metadata.classifiers:
        if name in trove_classifiers.deprecated_classifiers:
            successors = " or ".join(trove_classifiers.deprecated_classifiers[name])
            hint = f"use {successors}" if successors else "remove it"
            yield Problem(f"the classifier {name} is deprecated", metadata.path, hint=hint)
        elif name not in trove_classifiers.classifiers:
            hint = suggestion(name[:200], trove_classifiers.classifiers)
            if name.startswith("Private ::"):
                hint = "it is meant to stop uploads to PyPI; for a private index, ignore this rule"
            yield Problem(f"PyPI knows no classifier {name}", metadata.path, hint=hint)


def rendering_faults(metadata: Metadata) -> Iterator[Problem]:
    """Markdown and plain text always render, so only reStructuredText is tried."""
    text = metadata.raw.get("description", "")
    declared = metadata.raw.get("description_content_type", "")
    if text and (declared or "text/x-rst").lower().startswith("text/x-rst"):
        from readme_renderer import rst

        complaints = io.StringIO()
        if rst.render(text, stream=complaints) is None:
            reason = complaints.getvalue().strip().replace("<string>:", "line ")
            reason = reason if text.strip() else "it holds only white space"
            hint = (
                "correct the README" if declared else "declare its content type, if it is Markdown"
            )
            message = f"the description does not render as reStructuredText: {reason:.500}"
            yield Problem(message, metadata.path, hint=hint)
