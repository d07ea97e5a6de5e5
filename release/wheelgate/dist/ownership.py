# SPDX-License-Identifier: Apache-2.0
"""Tells a project's own wheels and sdists, nightlies included, from those of other projects."""

from __future__ import annotations

import configparser
import re
from contextlib import suppress
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelgate.config.project import Project
from wheelgate.config.settings import Settings
from wheelgate.dist.identity import identify
from wheelgate.dist.settings import NIGHTLY_NAME, USUAL_NIGHTLY_NAME


def is_nightly(version: Version) -> bool:
    """Whether the version ends in `.devYYYYMMDD`."""
    return re.fullmatch(r"2\d{3}(0[1-9]|1[0-2])[0-3]\d", str(version.dev)) is not None


def declared_name(project: Project) -> str:
    """The project's distribution name. It is empty if only running setup.py would tell."""
    for table in ("project", "tool.poetry"):
        name = project.table(table).get("name")
        if isinstance(name, str):
            return name
    setup_cfg = configparser.ConfigParser(interpolation=None)
    with suppress(configparser.Error, UnicodeError):
        setup_cfg.read(project.root / "setup.cfg", "utf-8-sig")
    return setup_cfg.get("metadata", "name", fallback="")


@dataclass(frozen=True)
class Owner:
    """A project, as far as the names of its files are concerned."""

    #: Empty if it is not known. Every file may then be the project's.
    name: str
    nightly_name: str = "{name}"

    @classmethod
    def of(cls, settings: Settings) -> Owner:
        return cls(declared_name(settings.project), settings[NIGHTLY_NAME])

    def owns(self, filename: str) -> bool:
        """Whether the file has the project's name, or is a nightly under its nightly name.

        A file named `demo_nightly-1.0` is another project's, since 1.0 is no nightly version.
        """
        if not self.name:
            return True
        identity = identify(filename)
        name = identity.name if identity else canonicalize_name(filename.partition("-")[0])
        if name == canonicalize_name(self.name):
            return True
        nightly_names = {
            canonicalize_name(template.replace("{name}", self.name))
            for template in (self.nightly_name, USUAL_NIGHTLY_NAME)
        }
        return name in nightly_names and (identity is None or is_nightly(identity.version))
