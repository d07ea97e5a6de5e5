# SPDX-License-Identifier: Apache-2.0
"""Says what to install when an optional library is missing."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

_LIBRARIES = {
    "fs": "fsspec",
    "gcs": "fsspec gcsfs",
    "cluster": "dask distributed cryptography",
    "xla": "jax",
}


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wraps the imports that `feature` takes from one of the distribution's extras."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{feature} needs the {extra!r} extra ({error}): run `pip install {_LIBRARIES[extra]}`",
            name=error.name,
        ) from error
