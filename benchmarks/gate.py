# SPDX-License-Identifier: Apache-2.0
"""`wheelgate verify` beside the tools that it replaces. Fails if a target is missed.

    python benchmarks/gate.py [static] [install] [large] [linear] [--rounds N]

Downloads numpy, scipy and tensorflow-cpu for this host once. Every contender is a whole process,
installed with bytecode, and the contenders take turns. Have qemu-user installed, or the whole gate
has less to do.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from wheelgate.dist.wheel import Wheel
from wheelgate.host.cache import user_cache
from wheelgate.host.environments import Environment

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))

from support.wheels import make_wheel  # noqa: E402

PEERS = (["twine", "check"], ["check-wheel-contents"], ["pydistcheck"], ["auditwheel", "show"])
WHEELHOUSE = user_cache() / "benchmarks" / sys.implementation.cache_tag


class Bench:
    def __init__(self, scratch, rounds):
        self.scratch = scratch
        self.rounds = rounds
        self.missed = False
        self.peak_megabytes = 0
        self.tools = Environment.create(scratch / "tools")
        names = [peer[0] for peer in PEERS]
        self.tools.install("--compile-bytecode", ROOT, "pip", "wheel", *names).require("uv")

    def wheel(self, name):
        pattern = f"{name.replace('-', '_')}-*.whl"
        if not any(WHEELHOUSE.glob(pattern)):
            self.download("--no-deps", name)
        return max(WHEELHOUSE.glob(pattern), key=lambda path: Wheel(path).filename.version)

    def download(self, *arguments):
        pip = [self.tools.scripts / "pip", "download", "-q", "--only-binary=:all:"]
        subprocess.run([*pip, "-d", WHEELHOUSE, *arguments], check=True)

    def stock(self, wheel):
        """Download all that the whole gate wants: the extras' requirements, and each floor."""
        stocked = WHEELHOUSE / f"{wheel.name}.stocked"
        if not stocked.exists():
            metadata = Wheel(wheel).metadata
            self.download(wheel)
            for extra in metadata.extras:
                # One that needs a build from source stays out, and the gate lists it.
                with suppress(subprocess.CalledProcessError):
                    self.download(f"{wheel}[{extra}]")
            for each in metadata.dependencies:
                floors = [bound.version for bound in each.specifier if bound.operator == ">="]
                self.download("--no-deps", f"{each.name}=={floors[0]}")
            stocked.touch()

    def seconds(self, commands, must_pass=True):
        """The time of these commands in turn, in a new folder, with empty caches and no index."""
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            env = {
                "PATH": f"{self.tools.scripts}{os.pathsep}{os.environ['PATH']}",
                "PIP_CONFIG_FILE": os.devnull,
                "PIP_NO_INDEX": "1",
                "PIP_FIND_LINKS": str(WHEELHOUSE),
                **dict.fromkeys(["XDG_CACHE_HOME", "UV_CACHE_DIR"], f"{folder}/cache"),
            }
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            began = time.perf_counter()
            for command in commands:
                child = subprocess.Popen(command, cwd=folder, env=env, **quiet)
                _, status, usage = os.wait4(child.pid, 0)
                if status and must_pass:
                    sys.exit(f"{command} failed")
            self.peak_megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            return time.perf_counter() - began

    def race(self, label, ours, theirs, target, theirs_must_pass=True):
        mine, others = [], []
        for _ in range(self.rounds):
            mine.append(self.seconds([ours]))
            others.append(self.seconds(theirs, theirs_must_pass))
            mine.append(self.seconds([ours]))
        ratio = min(others) / min(mine)
        figures = f"{min(mine):.2f} s against {min(others):.2f} s, {ratio:.1f}x"
        self.report(label, figures, f"at least {target}x", ratio >= target)

    def report(self, label, figures, target, met):
        self.missed |= not met
        print(f"{label}: {figures} ({target}: {'met' if met else 'MISSED'})", flush=True)


def verify(wheel, *options):
    return ["wheelgate", "verify", wheel, "--size-limit", "1G", *options]


def title(wheel):
    return " ".join(wheel.name.split("-")[:2])


def static(bench):
    for wheel in map(bench.wheel, ("numpy", "scipy")):
        # Two of the peers fail these healthy wheels.
        peers = [[*peer, wheel] for peer in PEERS]
        bench.race(f"{title(wheel)}, static", verify(wheel, "--static"), peers, 15, False)


def install(bench):
    for name in ("numpy", "scipy"):
        wheel = bench.wheel(name)
        bench.stock(wheel)
        by_hand = [
            ["python", "-m", "venv", "venv"],
            ["venv/bin/pip", "install", wheel],
            ["venv/bin/python", "-c", f"import {name}"],
        ]
        bench.race(f"{title(wheel)}, whole gate", verify(wheel), by_hand, 1)


def large(bench):
    wheel = bench.wheel("tensorflow-cpu")
    bench.race(
        f"{title(wheel)}, static", verify(wheel, "--static"), [["wheel", "unpack", wheel]], 1
    )
    peak = bench.peak_megabytes
    bench.report(f"{title(wheel)}, memory", f"{peak:.0f} MB", "under 300 MB", peak < 300)


def linear(bench):
    seconds = []
    for count in (20_000, 200_000):
        names = (f"demo/d{n // 100}/f{n}.{'txt' if n % 10 else 'py'}" for n in range(count))
        files = dict.fromkeys(names, "import os\n")
        files.update({f"demo/d{n}/__init__.py": "" for n in range(count // 100)})
        wheel = make_wheel(bench.scratch / str(count), files)
        seconds.append(min(bench.seconds([verify(wheel, "--static")]) for _ in range(bench.rounds)))
    growth = seconds[1] / seconds[0]
    figures = f"{seconds[0]:.2f} s and {seconds[1]:.2f} s, {growth:.1f}x"
    bench.report("20,000 and 200,000 members", figures, "at most 12x", growth <= 12)


def main():
    parts = {part.__name__: part for part in (static, install, large, linear)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=1, help="in each, wheelgate runs twice")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), args.rounds)
        for name in args.parts or parts:
            parts[name](bench)
    return int(bench.missed)


if __name__ == "__main__":
    sys.exit(main())
