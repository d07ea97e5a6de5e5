# SPDX-License-Identifier: Apache-2.0
"""Small real projects and git repositories."""

import subprocess


def write(root, files):
    """Write a map of path to text or bytes below `root`. None deletes the file."""
    for name, content in files.items():
        path = root / name
        if content is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def git(root, *args):
    done = subprocess.run(["git", *map(str, args)], cwd=root, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(root, files, message="Change files", *options):
    """Write and commit `files`, making the repository if need be. Returns the commit."""
    root.mkdir(parents=True, exist_ok=True)
    if not (root / ".git").exists():
        git(root, "init", "-q")
    write(root, files)
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message, *options)
    return git(root, "rev-parse", "HEAD")
