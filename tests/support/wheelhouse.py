# SPDX-License-Identifier: Apache-2.0
"""Wheels made again from what is installed, so that tests build and install offline."""

import zipfile
from importlib.metadata import distribution

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from wheel.wheelfile import WheelFile

WRITTEN_BY_INSTALLER = {"RECORD", "INSTALLER", "REQUESTED", "direct_url.json", "uv_cache.json"}


class Wheelhouse:
    def __init__(self, path):
        self.path = path
        self._stocked = set()

    def add(self, *requirements):
        """Stock each distribution, and all that it requires."""
        for requirement in map(Requirement, requirements):
            installed = distribution(requirement.name)
            name = canonicalize_name(requirement.name).replace("-", "_")
            if name not in self._stocked:
                self._stocked.add(name)
                self._pack(name, installed)
            for needed in map(Requirement, installed.requires or []):
                extras = requirement.extras or [""]
                if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in extras):
                    self.add(str(needed))
        return self.path

    def _pack(self, name, installed):
        lines = installed.read_text("WHEEL").splitlines()
        tag = [line.removeprefix("Tag: ") for line in lines if line.startswith("Tag: ")][-1]
        target = self.path / f"{name}-{installed.version}-{tag}.whl"
        info = f"{name}-{installed.version}.dist-info"
        installed_commands = {entry.name for entry in installed.entry_points}
        with WheelFile(target, "w", zipfile.ZIP_STORED) as wheel:
            for file in installed.files:
                top, *below = file.parts
                if top.endswith(".dist-info"):
                    if file.name not in WRITTEN_BY_INSTALLER:
                        wheel.write(str(file.locate()), "/".join([info, *below]))
                elif top == "..":
                    if file.parent.name == "bin" and file.name not in installed_commands:
                        scripts = f"{name}-{installed.version}.data/scripts"
                        wheel.write(str(file.locate()), f"{scripts}/{file.name}")
                elif file.suffix != ".pyc":
                    wheel.write(str(file.locate()), file.as_posix())
