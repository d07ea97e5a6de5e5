# SPDX-License-Identifier: Apache-2.0
"""Times `wheelgate sync export` beside git-filter-repo, and a one-commit export at two scales.

pip install git-filter-repo && python benchmarks/sync.py
"""

from __future__ import annotations

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

ROUNDS = 5
FOLDER = "third_party/demo"
SETTINGS = {
    "internal": {"url": "internal.git", "path": FOLDER},
    "public": {"url": "public.git"},
    "exclude": ["internal/**"],
    "replace": [{"internal": "corp.third_party.demo", "public": "demo"}],
    "forbid": [r"corp\.example", "(?i)confidential"],
    "authors": {"dev@corp.example": "Dev <dev@example.org>"},
}
REWRITE = (
    "corp.third_party.demo==>demo\n"
    r"regex:(?ms)^[^\n]*BEGIN-INTERNAL.*?END-INTERNAL[^\n]*\n==>"
    "\n"
)
EXCLUDE = "return None if filename.startswith(b'internal/') else filename"


def run(folder: Path, *argv: str, stdin: bytes = b"") -> str:
    env = {**os.environ, "WHEELGATE_CACHE_DIR": str(folder / "cache")}
    done = subprocess.run(argv, cwd=folder, env=env, input=stdin, capture_output=True)
    if done.returncode:
        sys.exit(f"{' '.join(argv)} failed:\n{(done.stdout + done.stderr).decode()}")
    return done.stdout.decode().strip()


def source(number: int, revision: int) -> str:
    steady = random.Random(number)
    lines = [f"name_{steady.getrandbits(40):x} = compute({line}, scale=2)" for line in range(40)]
    block = "# BEGIN-INTERNAL\nHOST = 'db.corp.example'\n# END-INTERNAL\n" * (number % 10 == 0)
    return f"import corp.third_party.demo\n{block}REVISION = {revision}\n" + "\n".join(lines)


def project_file(number: int, revision: int) -> tuple[str, str]:
    package = "internal" if number % 100 == 99 else f"package{number % 100}"
    return f"{FOLDER}/{package}/module{number}.py", source(number, revision)


def commit(revision: int, files: list[tuple[str, str]], on_tip: bool = False) -> Iterator[str]:
    message = f"Change {revision}\n"
    yield "commit refs/heads/main\n"
    yield f"committer Dev <dev@corp.example> {1700000000 + revision} +0000\n"
    yield f"data {len(message)}\n{message}" + "from refs/heads/main^0\n" * on_tip
    for path, text in files:
        yield f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"


def make_monorepo(folder: Path, commits: int, files: int, others: int = 0) -> Path:
    """Each commit after the first changes three of the project's files."""
    folder.mkdir()
    (folder / "sync.yaml").write_text(json.dumps(SETTINGS))
    (folder / "rewrite.txt").write_text(REWRITE)
    (folder / "mailmap").write_text("Dev <dev@example.org> <dev@corp.example>\n")
    first = [project_file(number, 0) for number in range(files)]
    first += [(f"other/{n % 50}/{n // 50 % 40}/{n}.txt", f"{n}\n") for n in range(others)]
    stream = list(commit(0, first))
    chance = random.Random(0)
    for revision in range(1, commits):
        changed = chance.sample(range(files), 3)
        stream += commit(revision, [project_file(number, revision) for number in changed])
    run(folder, "git", "init", "--bare", "--initial-branch=main", "internal.git")
    run(folder, "git", "-C", "internal.git", "fast-import", stdin="".join(stream).encode())
    run(folder, "git", "-C", "internal.git", "gc", "--quiet")
    start_afresh(folder)
    return folder


def start_afresh(folder: Path) -> None:
    for name in ("cache", "clone.git", "public.git"):
        shutil.rmtree(folder / name, ignore_errors=True)
    run(folder, "git", "init", "--bare", "public.git")


def timed(folder: Path, *argv: str) -> float:
    began = time.perf_counter()
    run(folder, *argv)
    return time.perf_counter() - began


def export(folder: Path) -> float:
    return timed(
        folder, sys.executable, *["-m", "wheelgate", "sync", "export", "--config", "sync.yaml"]
    )


def filter_repo(folder: Path) -> tuple[float, float]:
    """The seconds of the rewrite alone, and with the clone and the push that an export includes."""
    clone = timed(folder, "git", "clone", "--bare", "--no-local", "internal.git", "clone.git")
    rewrite = timed(
        folder / "clone.git",
        *(sys.executable, "-m", "git_filter_repo", "--subdirectory-filter", FOLDER),
        *("--filename-callback", EXCLUDE),
        *("--replace-text", "../rewrite.txt", "--mailmap", "../mailmap"),
    )
    push = timed(folder, "git", "-C", "clone.git", "push", "../public.git", "main")
    return rewrite, clone + rewrite + push


def public_trees(folder: Path) -> str:
    return run(folder, "git", "-C", "public.git", "log", "--format=%T %ae %s", "main")


def whole_history(folder: Path) -> bool:
    ours, theirs = [], []
    for _ in range(ROUNDS):
        start_afresh(folder)
        theirs.append(filter_repo(folder))
        expected = public_trees(folder)
        start_afresh(folder)
        ours.append(export(folder))
        if public_trees(folder) != expected:
            sys.exit("the two tools made different histories")
    rewrite, whole = min(each[0] for each in theirs), min(each[1] for each in theirs)
    print(f"1,000 commits of 5,000 files, from an empty cache: {min(ours):.2f} s")
    print(f"  git-filter-repo with its clone and push: {whole:.2f} s, {min(ours) / whole:.2f}x")
    print(f"  its rewrite alone: {rewrite:.2f} s, {min(ours) / rewrite:.2f}x (target: 2x)")
    return min(ours) <= 2 * rewrite


def one_commit(small: Path, large: Path) -> bool:
    seconds: dict[Path, list[float]] = {small: [], large: []}
    for revision in range(10_000, 10_001 + ROUNDS):
        for folder, times in seconds.items():
            stream = "".join(commit(revision, [project_file(1, revision)], on_tip=True))
            run(folder, "git", "-C", "internal.git", "fast-import", stdin=stream.encode())
            times.append(export(folder))
    low, high = (min(times[1:]) for times in seconds.values())
    print(f"one commit, after 10 commits of 50 files: {low:.2f} s")
    print(f"  after 3,000 of 5,000 in a monorepo of 100,000 files: {high:.2f} s, {high / low:.2f}x")
    return high <= 2 * low


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        met = whole_history(make_monorepo(Path(scratch, "history"), 1000, 5000))
        small = make_monorepo(Path(scratch, "small"), 10, 50)
        large = make_monorepo(Path(scratch, "large"), 3000, 5000, others=95_000)
        return 0 if one_commit(small, large) and met else 1


if __name__ == "__main__":
    sys.exit(main())
