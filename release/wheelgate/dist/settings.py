# SPDX-License-Identifier: Apache-2.0
"""What a project calls its nightlies."""

from __future__ import annotations

import re

from wheelgate.config import values
from wheelgate.config.settings import Setting

#: Recognised even where it is not configured, since `--nightly-name` can give it for one build.
USUAL_NIGHTLY_NAME = "{name}-nightly"


def _name_template(value: object) -> str:
    name = values.text(value)
    if not re.fullmatch(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?", name.replace("{name}", "x")):
        raise ValueError(f"expected a distribution name such as {{name}}-nightly, not {value!r}")
    return name


NIGHTLY_NAME = Setting(
    "build.nightly-name",
    _name_template,
    "{name}",
    "the distribution name of nightlies, such as {name}-nightly; by default the project's own",
)
