# SPDX-License-Identifier: Apache-2.0
"""A small project that takes pull requests, and a quick way to make their commits."""

import subprocess

from support.repos import git

TITLE = "Add the right way round"
BODY = "The sum came out as a difference whenever both numbers were given."
TEMPLATE = """\
## What does this change?
<!-- Say what changes, and why it is needed by the users of this project. -->

Describe the change here, and link to the issue that it fixes.

- [ ] I have added tests that fail without this change
"""
SOURCE = 'def add(a, b):\n    """Add up."""\n    return a - b  # the sum\n'
PROJECT = {
    "pyproject.toml": (
        '[tool.wheelgate.review]\ncla = "signers.txt"\n'
        'components = { core = ["src/**"], docs = ["docs/**", "*.md"] }\n'
    ),
    "signers.txt": "Ada\n",
    ".github/CODEOWNERS": "/src/ @olga @otto @ADA\n/docs/ @dora\n",
    ".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE,
    "README.md": "# Demo\n\nIt ads numbers.\n",
    "requirements.txt": "numpy==1.26\n",
    "src/demo.py": SOURCE,
    "tests/test_demo.py": "from demo import add\n",
}
FIX = {
    "src/demo.py": SOURCE.replace("a - b", "a + b"),
    "tests/test_demo.py": "from demo import add\n\nassert add(1, 2) == 3\n",
}


class Upstream:
    """A repository whose `main` starts as PROJECT. Nothing is checked out."""

    def __init__(self, root):
        self.root = root
        git(root, "init", "-q")
        self.base = self.commit(PROJECT, parent="", ref="refs/heads/main")

    def commit(
        self, files, parent=None, *, ref="refs/heads/topic", by="Ada", message="Change", merge=None
    ):
        """Commit a map of path to text, bytes, None (deleted) or (mode, text), on `base`."""
        identity = by if "<" in by else f"{by} <{by.lower()}@example.org>"
        parent = self.base if parent is None else parent
        script = [f"commit {ref}\nmark :1\ncommitter {identity} 0 +0000\n".encode(), _data(message)]
        script += [f"{k} {v}\n".encode() for k, v in [("from", parent), ("merge", merge)] if v]
        for path, content in files.items():
            mode, content = content if isinstance(content, tuple) else ("644", content)
            quoted = '"' + "".join(f"\\{byte:03o}" for byte in path.encode()) + '"'
            if content is None:
                script.append(f"D {quoted}\n".encode())
            else:
                script += [f"M {mode} inline {quoted}\n".encode(), _data(content)]
        done = subprocess.run(
            ["git", "fast-import", "--quiet", "--force"],
            input=b"".join([*script, b"\nget-mark :1\n"]),
            cwd=self.root,
            stdout=subprocess.PIPE,
            check=True,
        )
        return done.stdout.decode().strip()


def _data(content):
    raw = content if isinstance(content, bytes) else content.encode()
    return b"data %d\n%s\n" % (len(raw), raw)
