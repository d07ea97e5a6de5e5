# SPDX-License-Identifier: Apache-2.0
"""Which filesystem serves which scheme."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from tensorlet.core import errors
from tensorlet.extras import needs_extra
from tensorlet.io import gcs
from tensorlet.io.backend import SCHEME, FileBackend, PathLike, split_scheme
from tensorlet.io.local import LocalBackend
from tensorlet.io.remote import FsspecBackend, protocols

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

_LOCAL = LocalBackend()
_LOCAL_SCHEMES = ("", "file")
_GCS_SCHEMES = ("gs", "gcs")
_plugins: dict[str, FileBackend] = {}


def resolve(path: PathLike) -> tuple[FileBackend, str]:
    """Returns the filesystem that holds `path`, and the path to give it."""
    scheme, rest = split_scheme(os.fsdecode(path))
    if scheme in _LOCAL_SCHEMES:
        return _LOCAL, rest
    url = f"{scheme}://{rest}"
    if scheme in _plugins:
        return _plugins[scheme], url
    if scheme in _GCS_SCHEMES:
        return gcs.GcsBackend(gcs.default_filesystem()), url
    with needs_extra("fs", f"{scheme}://"):
        import fsspec
    if scheme not in get_registered_schemes():
        raise errors.UnimplementedError(f"File system scheme {scheme!r} not implemented ({url})")
    filesystem, _ = fsspec.url_to_fs(f"{scheme}://{rest.partition('/')[0]}")
    return FsspecBackend(filesystem), url


def get_registered_schemes() -> list[str]:
    """Returns every scheme that has a filesystem. Some of fsspec's need a further library."""
    schemes = {*_LOCAL_SCHEMES, *_GCS_SCHEMES, *_plugins}
    if importlib.util.find_spec("fsspec"):
        import fsspec

        schemes.update(fsspec.available_protocols(), fsspec.registry)
    return sorted(schemes)


def register_filesystem_plugin(
    plugin: Mapping[str, AbstractFileSystem | type[AbstractFileSystem]],
) -> None:
    """Serves each scheme of `plugin` from the fsspec filesystem, or class, that it maps to.

    The valid schemes are kept even if others are refused. One error then reports all of those:
    `AlreadyExistsError` if any was taken, else `InvalidArgumentError`.
    """
    if not isinstance(plugin, Mapping):
        raise TypeError(f"a plug-in maps schemes to fsspec filesystems; got {plugin!r}")
    kept, refusals = [], []
    for scheme, filesystem in plugin.items():
        try:
            _register(scheme, filesystem)
            kept.append(scheme)
        except (errors.AlreadyExistsError, errors.InvalidArgumentError) as refusal:
            refusals.append(refusal)
    if refusals:
        is_taken = any(isinstance(refusal, errors.AlreadyExistsError) for refusal in refusals)
        kind = errors.AlreadyExistsError if is_taken else errors.InvalidArgumentError
        reasons = "; ".join(refusal.message for refusal in refusals)
        raise kind(f"{reasons} (registered: {', '.join(kept) or 'none'})")


def _register(scheme: object, filesystem: object) -> None:
    with needs_extra("fs", "a filesystem plug-in"):
        from fsspec import AbstractFileSystem

    if not isinstance(scheme, str) or not SCHEME.fullmatch(scheme):
        raise errors.InvalidArgumentError(f"{scheme!r} is not a URL scheme")
    if isinstance(filesystem, type) and issubclass(filesystem, AbstractFileSystem):
        try:
            filesystem = filesystem()
        except Exception as error:
            raise errors.InvalidArgumentError(f"{scheme!r} failed to start: {error!r}") from error
    if not isinstance(filesystem, AbstractFileSystem):
        raise errors.InvalidArgumentError(f"{scheme!r} has no fsspec filesystem: {filesystem!r}")
    backend = (gcs.GcsBackend if "gs" in protocols(filesystem) else FsspecBackend)(filesystem)
    name = scheme.lower()
    # `setdefault` decides between threads that want the same scheme.
    if name in get_registered_schemes() or _plugins.setdefault(name, backend) is not backend:
        raise errors.AlreadyExistsError(f"{scheme!r} has a filesystem already")
