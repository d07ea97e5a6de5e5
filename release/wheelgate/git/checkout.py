# SPDX-License-Identifier: Apache-2.0
"""A throwaway checkout of a commit, of which the user's repository never learns."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from wheelgate.git.environment import without_configuration
from wheelgate.git.objects import SUBMODULE
from wheelgate.git.runner import Git


def check_out(git: Git, commit: str, target: Path) -> Path:
    """Check out `commit` in the new folder `target`, and return the twin of `git.root` there.

    It has its own copy of the tags, and no hooks. Its files pass the repository's filters,
    such as LFS. A submodule is filled only if the user's checkout has its commit.
    """
    top = (git.root / git.text("rev-parse", "--show-cdup")).resolve()
    common = git.root / os.fsdecode(git.read("rev-parse", "--git-common-dir").removesuffix(b"\n"))
    options = ["-q", "--shared", "--no-checkout", "--template=", "--origin=origin"]
    git.read("-c", "protocol.file.allow=always", "clone", *options, "--", top, target)
    copy = Git(target)
    copy.read("config", "include.path", common.resolve() / "config")
    copy.read("config", "core.hooksPath", os.devnull)
    # A shallow repository is not shared by `git clone`, but only copied as far as its refs reach.
    (target / ".git/objects/info/alternates").write_bytes(
        os.fsencode(f"{common.resolve()}/objects\n")
    )
    copy.read("update-ref", "--no-deref", "HEAD", commit)
    # The user's repository writes the files, since it has the filters' keys and objects.
    index = target / ".git/index"
    settings = ["core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"]
    writer = [word for each in (*settings, f"core.hooksPath={os.devnull}") for word in ("-c", each)]
    Git(top, {"GIT_INDEX_FILE": str(index)}).read(
        *writer,
        f"--work-tree={target}",
        "read-tree",
        "--reset",
        "-u",
        "--no-recurse-submodules",
        commit,
    )
    for name, pinned in submodules(copy).items():
        source = Git(top / name)
        if (source.root / ".git").exists() and source.run("cat-file", "-e", pinned).ok:
            shutil.rmtree(target / name, ignore_errors=True)
            check_out(source, pinned, target / name)
    return target / git.prefix


def submodules(git: Git) -> dict[str, str]:
    """The commit at which the index holds each submodule below `git.root`, by path."""
    records = (record.partition("\t") for record in git.paths("ls-files", "-z", "--stage"))
    return {name: entry.split()[1] for entry, _, name in records if entry.startswith(SUBMODULE)}


def ignored_by_commit(checkout: Path, names: Iterable[str]) -> set[str]:
    """Those of `names` that the .gitignore files in a checkout from `check_out` ignore.

    The user's own lists of files to ignore have no say.
    """
    # git refuses to look beyond a symbolic link.
    direct = [n for n in names if (checkout / n).parent.resolve() == (checkout / n).parent]
    request = os.fsencode("".join(f"./{name}\0" for name in direct))
    command = [
        "-c",
        f"core.excludesFile={os.devnull}",
        "check-ignore",
        "--no-index",
        "-z",
        "--stdin",
    ]
    done = Git(checkout, without_configuration()).run(*command, stdin=request)
    # Status 1 means that none is ignored.
    if done.returncode != 1:
        done.require("git check-ignore")
    return {name.removeprefix("./") for name in os.fsdecode(done.stdout).split("\0") if name}
