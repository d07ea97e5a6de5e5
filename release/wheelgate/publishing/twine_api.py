# SPDX-License-Identifier: Apache-2.0
"""The parts of twine that must not be imported directly.

As it loads, twine 6 replaces packaging's list of metadata versions with a stale one. Both twine
and the gate would then refuse what current backends write, so the list is put back.
"""

import packaging.metadata

_before = dict(vars(packaging.metadata))

from twine.package import PackageFile  # noqa: E402
from twine.repository import Repository  # noqa: E402
from twine.settings import Settings as TwineSettings  # noqa: E402

vars(packaging.metadata).update(_before)

__all__ = ["PackageFile", "Repository", "TwineSettings"]
