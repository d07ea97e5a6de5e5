# SPDX-License-Identifier: Apache-2.0
"""The symbols that an abi3 wheel takes from Python, against CPython's stable ABI."""

from __future__ import annotations

import re
from collections.abc import Iterator

from wheelgate.dist.extensions import extensions, images
from wheelgate.gate.rules.sets import CODE, Code, error_if, listing
from wheelgate.report.rules import Problem

# CPython exported these, unchanged, for years before it declared them stable.
_LONG_EXPORTED = re.compile(
    r"PyBuffer_\w+|PyObject_(GetBuffer|CheckBuffer|CopyData|Calloc|GenericGetDict)"
    r"|PyMem_(Raw\w+|Calloc)|PyMemoryView_FromBuffer|PyUnicode_AsUTF8AndSize|PyFrame_GetLineNumber"
)


@CODE.rule("stable-abi")
def stable_abi(code: Code) -> Iterator[Problem]:
    """The binaries of an abi3 wheel use only the stable ABI of the oldest Python that it claims.

    Any other symbol may be absent from, or differ in, a Python that installs the wheel. Usually the
    wheel was tagged abi3 without defining `Py_LIMITED_API`, or with a later value than the tag's.
    """
    wheel = code.wheel
    if not any(tag.abi.startswith("abi3") for tag in wheel.filename.tags) or not wheel.minors:
        return
    added, oldest = _stable_since(), wheel.minors[0]
    found = {binary.path: (platform, image) for platform, binary, image in images(wheel)}
    own = {name for _, image in found.values() for name in image.python_exports}
    bundled = {path.rpartition("/")[2] for path in found}
    # An extension that is named for one Python is the concern of `extension-abi`.
    for_one_python = {each.path for each in extensions(wheel) if each.abi.startswith("cp")}
    for path, (platform, image) in found.items():
        needed = [] if path in for_one_python or image.is_program else image.python_imports - own
        hint = f"compile it with Py_LIMITED_API set to 0x03{oldest:02x}0000, or change the tag"
        if unstable := sorted(name for name in needed if name not in added):
            # Other libraries, such as PySide's, have symbols that start with Py too.
            others = [n for n in image.needs if not platform.supplies(n) and n not in bundled]
            message = f"{path} uses {listing(unstable)}, which the stable ABI (abi3) does not have"
            yield Problem(message, path, None, hint, error_if(not others))
        if later := sorted(name for name in needed if added.get(name, 0) > oldest):
            message = (
                f"{path} uses {listing(f'{name} (3.{added[name]})' for name in later)},"
                f" which the stable ABI (abi3) of Python 3.{oldest} does not have"
            )
            yield Problem(
                message, path, None, hint, error_if(not all(map(_LONG_EXPORTED.fullmatch, later)))
            )


def _stable_since() -> dict[str, int]:
    """From each symbol of the stable ABI to the minor version that added it."""
    import abi3info

    members = [*abi3info.FUNCTIONS.values(), *abi3info.DATAS.values()]
    return {each.symbol.name: each.added.minor for each in members}
