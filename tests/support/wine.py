# SPDX-License-Identifier: Apache-2.0
"""A Windows Python under Wine, in a network namespace that has only loopback.

`nox -s integration` makes that Python, installs wheelgate in it, and names it in WINDOWS_PYTHON.
"""

import os
import shutil
import subprocess
from pathlib import Path

from support.cli import Result

# Rust programs such as uv and ruff import this function, which Wine 8 lacks.
RANDOM_BYTES = """
#include <windows.h>
BOOLEAN NTAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return SystemFunction036(data, size);
}
"""
# Wine's server must live in the namespace too, and must have saved its state before the next call.
ISOLATED = 'ip link set lo up; "$@"; status=$?; wineserver -k; wineserver -w; exit $status'


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    def __init__(self, folder, wheelhouse):
        self.python = Path(os.environ["WINDOWS_PYTHON"])
        self.variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(folder / "prefix"),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree,mshtml=",
            "UV_FIND_LINKS": windows_path(wheelhouse),
            "UV_NO_INDEX": "1",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        self.run("winecfg", "-v", "win10", cwd=folder)
        library = folder / "prefix/drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-xc", "-", "-ladvapi32"]
            subprocess.run([*compiler, "-o", library], input=RANDOM_BYTES, text=True, check=True)
        # `pip install --target` leaves programs where their packages do not look for them.
        for program in self.python.parent.glob("Lib/site-packages/bin/*.exe"):
            shutil.copy(program, self.python.parent / "Scripts")

    def run(self, *argv, cwd):
        isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", ISOLATED, "sh", "wine"]
        done = subprocess.run(
            [*isolated, *argv],
            cwd=cwd,
            env=self.variables,
            input="",
            capture_output=True,
            text=True,
        )
        return Result(done.returncode, done.stdout, done.stderr)

    def wheelgate(self, *arguments, cwd):
        return self.run(self.python, "-m", "wheelgate", *arguments, "--format", "json", cwd=cwd)
