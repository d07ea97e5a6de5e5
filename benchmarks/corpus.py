# SPDX-License-Identifier: Apache-2.0
"""Runs the whole gate on popular published wheels, and counts what it finds.

    python benchmarks/corpus.py FOLDER [NAME...] [--wheels FOLDER] [--jobs N]

The wheels are those of corpus.txt, for this host. Their code is run, so use a machine that you can
throw away. Each report is kept in FOLDER, and a second run goes on where the first one stopped.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from packaging.utils import canonicalize_name

RELEASES = Path(__file__).with_name("corpus.txt").read_text("utf-8").split()


def wheel_of(release, folder):
    name, _, version = release.partition("==")
    for _ in range(2):
        for path in folder.glob(f"*-{version}-*.whl"):
            if canonicalize_name(path.name.partition("-")[0]) == name:
                return path
        download = ["pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
        subprocess.run([sys.executable, "-m", *download, "-d", folder, release], check=True)
    sys.exit(f"found no wheel of {release}")


def report_on(release, results, wheels):
    saved = results / f"{release}.json"
    if not saved.exists():
        wheel = wheel_of(release, wheels)
        # A project that is allowed a larger file by PyPI would raise the limit, too.
        verify = ["verify", wheel, "--format", "json", "--size-limit", "1G"]
        began = time.monotonic()
        with tempfile.TemporaryDirectory() as no_project:
            command = [sys.executable, "-m", "wheelgate", *verify]
            done = subprocess.run(command, cwd=no_project, capture_output=True, text=True)
        if done.returncode not in (0, 1) or not done.stdout:
            sys.exit(f"the gate did not finish on {release}:\n{done.stderr}")
        saved.write_text(done.stdout, "utf-8")
        print(f"{release}: exit {done.returncode}, {time.monotonic() - began:.0f} s", flush=True)
    return json.loads(saved.read_text("utf-8"))


def summarise(reports):
    """For each severity and rule, the wheels that have such a finding."""
    for severity in ("error", "warning"):
        hit = defaultdict(dict)
        for release, report in reports.items():
            for finding in report["findings"]:
                if finding["severity"] == severity:
                    hit[finding["rule"]][release.partition("==")[0]] = None
        count = len({name for names in hit.values() for name in names})
        print(f"\n{count} of {len(reports)} wheels ({count / len(reports):.1%}) get any {severity}")
        for rule, names in sorted(hit.items(), key=lambda item: -len(item[1])):
            print(f"  {rule} ({len(names)}): {', '.join(names)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, metavar="FOLDER", help="where reports are kept")
    parser.add_argument("names", nargs="*", metavar="NAME", help="only these distributions")
    parser.add_argument("--wheels", type=Path, help="where wheels are kept; FOLDER/wheels")
    parser.add_argument("--jobs", type=int, default=1, help="wheels to try at a time")
    args = parser.parse_args()
    wheels = (args.wheels or args.results / "wheels").absolute()
    args.results.mkdir(parents=True, exist_ok=True)
    chosen = [each for each in RELEASES if not args.names or each.partition("==")[0] in args.names]
    with ThreadPoolExecutor(args.jobs) as pool:
        reports = pool.map(partial(report_on, results=args.results, wheels=wheels), chosen)
        summarise(dict(zip(chosen, reports)))


if __name__ == "__main__":
    main()
