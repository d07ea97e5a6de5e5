# SPDX-License-Identifier: Apache-2.0
"""An internal and a public repository on disk, with people who push to each."""

import shutil
import subprocess

import yaml

from support.cli import wheelgate
from support.repos import commit, git
from wheelgate.host.cache import user_cache

FOLDER = "third_party/demo"
BLOCK = "# BEGIN-INTERNAL\nHOST = 'db.corp.example'\n# END-INTERNAL\n"
CORE = (
    "import corp.third_party.demo.util\n"
    "# a demo of the flow\n"
    "one = 1\n"
    f"{BLOCK}"
    "two = 2\nthree = 3\nfour = 4\nfive = 5\nsix = 6\n"
)
PUBLIC_CORE = CORE.replace(BLOCK, "").replace("corp.third_party.demo", "demo")
NOTES = "".join(f"note {number}\n" for number in range(1, 10))
FILES = {
    "core.py": CORE,
    "notes.txt": NOTES,
    "docs/guide.md": "A guide\n",
    "docs/OWNERS": "boss@corp.example\n",
    "internal/plan.txt": "Confidential plan\n",
}
SETTINGS = {
    "internal": {"url": "internal.git", "branch": "main", "path": FOLDER},
    "public": {"url": "public.git", "branch": "main"},
    "exclude": ["internal/**", "**/OWNERS"],
    "replace": [{"internal": "corp.third_party.demo", "public": "demo", "paths": ["**/*.py"]}],
    "forbid": [r"corp\.example", "(?i)confidential"],
    "authors": {"dev@corp.example": "Dev <dev@example.org>"},
}
DEVELOPER = "--author=Dev Eloper <Dev@corp.example>"
CONTRIBUTOR = "--author=Connie <connie@example.org>"


class World:
    """`mono` and `fork` are working copies of the bare `internal` and `public`."""

    def __init__(self, root):
        self.root = root
        self.internal, self.public = root / "internal.git", root / "public.git"
        self.mono, self.fork = root / "mono", root / "fork"

    @classmethod
    def create(cls, root):
        root.mkdir()
        world = cls(root)
        for bare in (world.internal, world.public):
            git(root, "init", "-q", "--bare", "--template=", bare)
        for copy in (world.mono, world.fork):
            git(root, "init", "-q", "--template=", copy)
        world.configure()
        commit(world.mono, {"payroll/salaries.txt": "confidential\n"}, "Start the monorepo")
        world.push_mono()
        return world

    def copy(self, root):
        return World(shutil.copytree(self.root, root, symlinks=True))

    def configure(self, **changes):
        (self.root / "sync.yaml").write_text(yaml.safe_dump({**SETTINGS, **changes}))

    def run(self, *args):
        return wheelgate("sync", *args, "--config", "sync.yaml", "--format", "json", cwd=self.root)

    def succeed(self, *args):
        result = self.run(*args)
        assert result.status == 0, result.output
        return result

    def refuse(self, rule, *args):
        """The message and hint of a refusal that has left both repositories as they were."""
        before = self.refs()
        result = self.run(*args)
        assert (result.status, result.rules) == (1, {rule}), result.output
        assert self.refs() == before
        return "\n".join(f"{f['message']}\n{f['hint']}" for f in result.json["findings"])

    def export(self, *args):
        return self.succeed("export", *args).json["exported"]

    def pull(self, number=7, *args):
        return self.succeed("import", "--ref", f"refs/pull/{number}/head", *args).json["imported"]

    def refuse_pull(self, rule, number=7):
        return self.refuse(rule, "import", "--ref", f"refs/pull/{number}/head")

    def refs(self):
        return {ref: ref.read_text() for ref in self.root.glob("*.git/refs/**/*") if ref.is_file()}

    def forget(self):
        """Empty the cache, as on a new machine."""
        shutil.rmtree(user_cache() / "sync")

    def update_mono(self):
        branch = "refs/heads/main"
        if (self.internal / branch).read_text() != (self.mono / ".git" / branch).read_text():
            git(self.mono, "pull", "-q", "--ff-only", self.internal, "main")

    def push_mono(self):
        git(self.mono, "push", "-q", self.internal, "HEAD:refs/heads/main")

    def develop(self, files, message="Develop", *options):
        """Commit in the project's internal folder."""
        self.update_mono()
        inside = {f"{FOLDER}/{name}": content for name, content in files.items()}
        made = commit(self.mono, inside, message, DEVELOPER, *options)
        self.push_mono()
        return made

    def branch_off(self):
        git(self.fork, "fetch", "-q", self.public, "main")
        git(self.fork, "checkout", "-q", "--detach", "FETCH_HEAD")

    def contribute(self, files, message="Contribute", *options, ref="refs/pull/7/head"):
        """Commit on what `fork` has checked out, and make that the head of `ref`."""
        made = commit(self.fork, files, message, CONTRIBUTOR, *options)
        git(self.fork, "push", "-q", "--force", self.public, f"HEAD:{ref}")
        return made

    def commit_directly(self, files, message="Hotfix"):
        self.branch_off()
        return self.contribute(files, message, ref="refs/heads/main")

    def shown(self, path, revision="main"):
        return output(self.public, "show", f"{revision}:{path}").decode()

    def kept(self, path, revision="main"):
        return output(self.internal, "show", f"{revision}:{FOLDER}/{path}").decode()

    def public_files(self):
        listed = output(self.public, "ls-tree", "-rz", "--name-only", "main")
        return listed.decode().split("\0")[:-1]

    def public_log(self, form):
        """One line for each commit along first parents, newest first."""
        return git(self.public, "log", "--first-parent", f"--format={form}", "main").splitlines()

    def public_history(self):
        """Every byte of every object that the public branch leads to."""
        ids = output(self.public, "rev-list", "--objects", "--no-object-names", "main")
        return output(self.public, "cat-file", "--batch", stdin=ids)

    def is_merged(self, head):
        return head in git(self.public, "rev-list", "main").split()

    def has_tree_of(self, head):
        return (
            len(set(git(self.public, "rev-parse", "main^{tree}", f"{head}^{{tree}}").split())) == 1
        )


def output(root, *args, stdin=b""):
    return subprocess.run(
        ["git", *args], cwd=root, input=stdin, capture_output=True, check=True
    ).stdout


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
