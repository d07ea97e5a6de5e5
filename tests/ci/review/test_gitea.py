# SPDX-License-Identifier: Apache-2.0
"""The review flow on a real Gitea."""

import itertools
import json
import sys

import pytest

from support.cli import wheelgate
from support.gitea import ADMIN, eventually, running_gitea
from support.pulls import BODY, FIX, PROJECT, TEMPLATE, TITLE
from support.repos import commit, git, write

pytestmark = pytest.mark.integration

READY = "ready to pull"
NUMBERS = itertools.count()
INSIDE = "third_party/demo"
HOOK = "# BEGIN-INTERNAL\nimport corp_metrics\n# END-INTERNAL\n"
INTERNAL_TEST = "assert 'a + b' in open('src/demo.py').read()"


@pytest.fixture(scope="module")
def gitea():
    with running_gitea() as server:
        for login in ("ada", "olga", "otto", "robot"):
            server.add_user(login)
        server.api(ADMIN, "POST", "/orgs", username="acme")
        yield server


class Repository:
    """A private repository of acme, which ada can only read, and robot's token triages."""

    def __init__(self, gitea, name, folder):
        self.gitea, self.name, self.folder = gitea, name, folder
        self.url = gitea.git_url("robot", f"acme/{name}")
        gitea.api(ADMIN, "POST", "/orgs/acme/repos", name=name, private=True)
        manual = {"allow_manual_merge": True, "autodetect_manual_merge": True}
        self.api(ADMIN, "PATCH", "", has_pull_requests=True, **manual)
        for login in ("ada", "olga", "otto", "robot"):
            permission = "read" if login == "ada" else "write"
            self.api(ADMIN, "PUT", f"/collaborators/{login}", permission=permission)

    def api(self, login, method, path, **body):
        return self.gitea.api(login, method, f"/repos/acme/{self.name}{path}", **body)

    def fork(self):
        eventually(lambda: not self.api("ada", "GET", "")["empty"], "the push has arrived")
        self.api("ada", "POST", "/forks", name=self.name)
        git(self.folder, "clone", "-q", self.gitea.git_url("ada", f"ada/{self.name}"), "fork")

    def push(self, files):
        author = "--author=Ada <ada@example.org>"
        head = commit(self.folder / "fork", files, TITLE, author)
        git(self.folder / "fork", "push", "-q", "origin", "HEAD:refs/heads/fix")
        return head

    def open(self, files, body):
        head = self.push(files)
        self.api("ada", "POST", "/pulls", base="main", head="ada:fix", title=TITLE, body=body)
        return self.await_head(head)

    def await_head(self, head):
        def has_arrived():
            return head in git(self.folder, "ls-remote", self.url, "refs/pull/1/head")

        eventually(has_arrived, "the pull request has its new head")
        return head

    def approve(self, login, head):
        return self.api(login, "POST", "/pulls/1/reviews", event="APPROVED", commit_id=head)

    def report(self, head, state):
        self.api("robot", "POST", f"/statuses/{head}", context="ci", state=state)

    def run(self, *args, status=0):
        result = wheelgate(*args, "--format", "json", cwd=self.folder)
        assert result.status == status, result.output
        return result.json

    def triage(self):
        """The stage that triage finds. A second run must have nothing to do."""
        [first], [second] = (self.run("pr", "triage")["pull_requests"] for _ in range(2))
        assert second == {**first, "actions": []}
        return first["stage"]

    def sync(self, *args, status=0):
        return self.run("sync", *args, "--config", "sync.yaml", status=status)

    def names(self, field):
        items = self.api("robot", "GET", "/pulls/1")[field] or []
        return sorted(each.get("login") or each["name"] for each in items)

    def comments(self):
        return [each["body"] for each in self.api("robot", "GET", "/issues/1/comments")]


@pytest.fixture
def public(gitea, tmp_path, monkeypatch):
    repository = Repository(gitea, f"demo-{next(NUMBERS)}", tmp_path)
    monkeypatch.setenv("GITHUB_API_URL", f"{gitea.url}/api/v1")
    monkeypatch.setenv("GITHUB_REPOSITORY", f"acme/{repository.name}")
    monkeypatch.setenv("GITHUB_TOKEN", gitea.tokens["robot"])
    return repository


@pytest.fixture
def internal(public, tmp_path):
    files = {**PROJECT, "src/demo.py": HOOK + PROJECT["src/demo.py"]}
    commit(tmp_path / "seed", {f"{INSIDE}/{path}": text for path, text in files.items()})
    git(tmp_path, "clone", "-q", "--bare", "seed", "internal.git")
    settings = {
        "internal": {"url": str(tmp_path / "internal.git"), "branch": "main", "path": INSIDE},
        "public": {"url": public.url, "branch": "main"},
        "forbid": ["corp_"],
        "check": f'"{sys.executable}" -c "{INTERNAL_TEST}"',
    }
    write(tmp_path, {"sync.yaml": json.dumps(settings)})
    return tmp_path / "internal.git"


def test_a_pull_request_passes_all_five_stages_and_shows_as_merged(public, internal):
    public.sync("export")
    public.fork()

    # 1. It is labelled and checked.
    first = public.open(FIX, TEMPLATE)
    assert public.triage() == "invalid"
    assert public.names("labels") == ["comp:core", "size:XS"]
    assert public.names("requested_reviewers") == []

    # 2. Once valid, it gets a reviewer.
    public.api("ada", "PATCH", "/pulls/1", body=BODY)
    assert public.triage() == "in-review"
    assert public.names("requested_reviewers") == public.names("assignees") == ["olga"]
    assert public.api("ada", "GET", "/pulls/1")["body"] == BODY

    # 3. Review.
    public.api("olga", "POST", "/pulls/1/reviews", event="REQUEST_CHANGES", body="Why?")
    assert public.triage() == "changes-requested"
    public.approve("olga", first)

    # 4. CI must pass.
    for state, stage in [("pending", "checks-pending"), ("failure", "checks-failed")]:
        public.report(first, state)
        assert public.triage() == stage
    public.sync("import", 1, status=1)
    public.report(first, "success")
    assert public.triage() == "ready"

    # A push undoes both, even before triage has taken the label away.
    head = public.await_head(public.push({"docs/add.md": "How to add.\n"}))
    assert READY in public.names("labels")
    public.sync("import", 1, status=1)
    assert public.triage() == "in-review"
    assert public.names("labels") == ["comp:core", "comp:docs", "size:XS"]
    public.approve("olga", head)
    public.report(head, "success")
    assert public.triage() == "ready"

    # 5. It is copied inside and tested there, and the export merges it.
    public.sync("import", 1)
    assert (
        git(internal, "show", f"main:{INSIDE}/src/demo.py") == (HOOK + FIX["src/demo.py"]).strip()
    )
    assert git(internal, "log", "-1", "--format=%ae") == "ada@example.org"
    public.sync("export")
    eventually(lambda: public.api("ada", "GET", "/pulls/1")["merged"], "it shows as merged")

    fork = public.folder / "fork"
    git(fork, "fetch", "-q", public.url, "main")
    assert git(fork, "rev-parse", "FETCH_HEAD^2") == head
    assert git(fork, "diff", "FETCH_HEAD", head) == ""
    topics = [comment.splitlines()[0] for comment in public.comments()]
    assert topics == ["<!-- wheelgate:triage -->", "<!-- wheelgate:import -->"]


def test_teams_maintainers_and_dismissals_count_as_on_github(gitea, public, tmp_path):
    team = gitea.api(
        ADMIN, "POST", "/orgs/acme/teams", name="Core", permission="read", units=["repo.code"]
    )
    for login in ("otto", "robot", "ada"):
        gitea.api(ADMIN, "PUT", f"/teams/{team['id']}/members/{login}")
    commit(tmp_path / "seed", {**PROJECT, ".github/CODEOWNERS": "* @acme/core\n"})
    git(tmp_path / "seed", "push", "-q", public.url, "main")
    public.fork()
    head = public.open(FIX, BODY)
    public.report(head, "success")
    review = public.approve("olga", head)
    assert public.triage() == "in-review"
    assert public.names("assignees") == ["otto"]

    commit(tmp_path / "seed", {".github/CODEOWNERS": None})
    git(tmp_path / "seed", "push", "-q", public.url, "main")
    assert public.triage() == "ready"
    public.api(ADMIN, "POST", f"/pulls/1/reviews/{review['id']}/dismissals", message="Too soon")
    assert public.triage() == "in-review"
    assert READY not in public.names("labels")


@pytest.mark.parametrize("token_of", ["robot", ADMIN])
def test_only_an_owner_by_giteas_syntax_who_may_write_approves(
    gitea, public, tmp_path, monkeypatch, token_of
):
    monkeypatch.setenv("GITHUB_TOKEN", gitea.tokens[token_of])
    commit(tmp_path / "seed", {**PROJECT, "CODEOWNERS": r"src/.*\\.py @otto"})
    git(tmp_path / "seed", "push", "-q", public.url, "main")
    public.fork()
    head = public.open(FIX, BODY)
    public.report(head, "success")
    public.approve("olga", head)
    assert public.triage() == "in-review"
    public.approve("otto", head)
    assert public.triage() == "ready"
    public.api(ADMIN, "PUT", "/collaborators/otto", permission="read")
    [outcome] = public.run("pr", "triage")["pull_requests"]
    assert outcome["stage"] == "in-review"
