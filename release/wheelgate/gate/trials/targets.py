# SPDX-License-Identifier: Apache-2.0
"""What a wheel offers to be loaded: its public modules, its extensions and its entry points."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from wheelgate.dist.extensions import extensions
from wheelgate.dist.layout import Layout, is_accessory
from wheelgate.dist.wheel import Wheel
from wheelgate.gate.policy import Policy
from wheelgate.gate.trials.results import Target
from wheelgate.scanning.imports import lineage

# Below a top-level package, these are programs, or copies of other projects with parts left out.
_NOT_FOR_IMPORT = re.compile(
    r"\.(test|examples?|demos?|bench(marks?)?|\w+_(example|demo|benchmark)s?|manage|noxfile"
    r"|vendor(ed)?|extern(als)?|third_?party)(\.|$)"
)


def targets(wheel: Wheel, policy: Policy) -> list[Target]:
    """In the order in which to load them: a package before its modules, private extensions last."""
    layout = wheel.layout
    libraries = _libraries(wheel)
    roots = policy.imports or [name for name in _entrances(layout) if name not in libraries]
    public = [name for name in sorted(layout.modules) if _is_public(layout, name)]
    compiled = sorted(each.module.removesuffix(".__init__") for each in extensions(wheel))
    others = [name for name in [*public, *compiled] if name not in libraries and name not in roots]
    scripts = [f"{each.module}:{each.attribute}" for each in wheel.scripts]
    found = [
        *(Target("module", name, essential=True) for name in roots),
        *(Target("script", name, essential=True) for name in scripts),
        *(Target("module", name) for name in others),
        *(Target("plugin", name) for name in _plugins(wheel)),
        # These come late, since a name in `__all__` may import much on first use.
        *(Target("exports", name) for name in [*roots, *public] if name not in libraries),
        *([Target("smoke", str(policy.smoke), essential=True)] if policy.smoke else []),
    ]
    return list(dict.fromkeys(found))


def is_left_out(target: Target, policy: Policy) -> bool:
    """Whether `wheel.never-import` names the target's module, or a package above it."""
    names = lineage(target.module)
    return any(fnmatchcase(name, pattern) for name in names for pattern in policy.never_import)


def backwards(ordered: Sequence[Target]) -> list[Target]:
    """The same targets, with the public modules of each package in the opposite order.

    A circular import fails only if it is entered at one end, and two orders try both ends.
    """
    public = [
        t for t in ordered if t.kind == "module" and not t.essential and not is_private(t.name)
    ]
    turned = iter(sorted(public, key=lambda each: [-ord(letter) for letter in each.name]))
    chosen = set(public)
    return [next(turned) if each in chosen else each for each in ordered]


def helps_tests(module: str) -> bool:
    """Whether a module is for its users' tests, like `numpy.testing`."""
    return "testing" in module.split(".")[1:]


def is_private(module: str) -> bool:
    return "._" in f".{module}"


def _entrances(layout: Layout) -> list[str]:
    """The public top-level packages. A single file in a shared namespace is just a module."""
    return [
        name
        for name in layout.public_roots
        if "." not in name or name in layout.packages or name in layout.main_roots
    ]


def _is_public(layout: Layout, module: str) -> bool:
    if is_private(module) or layout.is_litter(module.partition(".")[0]):
        return False
    if not all(part.isidentifier() or part[0].isdigit() for part in module.split(".")):
        return False
    path = layout.modules[module]
    return not (is_accessory(path) or path.endswith(".pyw") or _NOT_FOR_IMPORT.search(module))


def _libraries(wheel: Wheel) -> set[str]:
    """The shared libraries that are named like modules, but that Python cannot import."""
    binaries = wheel.scan.binaries
    modules = {
        each.module.removesuffix(".__init__")
        for each in extensions(wheel)
        if each.path not in binaries or binaries[each.path].has_module_init
    }
    # `name.so` may be loaded through ctypes by a `name.py` beside it, which is a module.
    return {name for name in wheel.layout.compiled - modules if not _has_source(wheel, name)}


def _has_source(wheel: Wheel, module: str) -> bool:
    return wheel.layout.modules[module].endswith(".py")


def _plugins(wheel: Wheel) -> list[str]:
    """The entry points that are no scripts, except those that point at tests or a `__main__`."""
    return [
        f"{each.module}:{each.attribute}".rstrip(":")
        for each in wheel.valid_entry_points
        if each not in wheel.scripts
        and not is_accessory(f"{each.module.replace('.', '/')}.py")
        and (each.attribute or not each.module.endswith("__main__"))
    ]
