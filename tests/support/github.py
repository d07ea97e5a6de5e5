# SPDX-License-Identifier: Apache-2.0
"""A fake GitHub on loopback: the part of the REST API that the forge client uses.

It keeps every exchange, which `support.openapi` holds against GitHub's own description.
"""

import itertools
from collections import defaultdict
from datetime import datetime, timedelta, timezone

from support.rest import TOKEN, Failure, RestServer, Route

REPOSITORY = "acme/demo"
BOT = "github-actions[bot]"

_REPO = "/repos/{owner}/{repo}"


def user(login):
    return {"login": login, "id": 1, "type": "Bot" if login.endswith("[bot]") else "User"}


def timestamp(days_ago=0):
    return f"{datetime.now(timezone.utc) - timedelta(days=days_ago):%Y-%m-%dT%H:%M:%SZ}"


class FakeGitHub(RestServer):
    """`with FakeGitHub(path_of_a_repository) as hub:`, and put `hub.environment` in effect."""

    def __init__(self, clone_url="", prefix=""):
        super().__init__(prefix)
        self.clone_url = str(clone_url)
        #: Whom the token belongs to.
        self.login = BOT
        self.pulls, self.labels, self.teams = {}, {}, {}
        self.comments, self.reviews = defaultdict(list), defaultdict(list)
        self.statuses, self.check_runs = defaultdict(list), defaultdict(list)
        self.workflow_runs = defaultdict(list)
        #: Those who are no collaborators. Everyone else may write.
        self.outsiders = set()
        self._ids = itertools.count(1)

    @property
    def environment(self):
        return {"GITHUB_API_URL": self.url, "GITHUB_REPOSITORY": REPOSITORY, "GITHUB_TOKEN": TOKEN}

    # What people and CI do.

    def open(self, number, head, author="ada", title="A change", body="", base="main", **fields):
        self.pulls[number] = {
            "number": number,
            "state": "open",
            "draft": False,
            "title": title,
            "body": body or None,
            "user": user(author),
            "head": {"sha": head},
            "base": {"ref": base, "repo": {"clone_url": self.clone_url}},
            "updated_at": timestamp(),
            "labels": [],
            "assignees": [],
            "requested_reviewers": [],
            "requested_teams": [],
            **fields,
        }

    def push(self, number, head):
        self.pulls[number]["head"]["sha"] = head

    def head(self, number):
        return self.pulls[number]["head"]["sha"]

    def label(self, number, name):
        label = self.labels.setdefault(name.lower(), self._new(name=name))
        if label not in self.pulls[number]["labels"]:
            self.pulls[number]["labels"].append(label)

    def say(self, number, author, body):
        self.comments[number].append(self._new(user=user(author), body=body))
        self.pulls[number]["updated_at"] = timestamp()
        return self.comments[number][-1]

    def review(self, number, author, state="APPROVED"):
        review = self._new(user=user(author), state=state, commit_id=self.head(number))
        self.reviews[number].append(review)
        pull = self.pulls[number]
        pull["requested_reviewers"] = [u for u in pull["requested_reviewers"] if u != user(author)]

    def report(self, commit, context, state="success", description=None):
        self.statuses[commit].insert(
            0, self._new(context=context, state=state, description=description)
        )
        return self.statuses[commit][0]

    def run_workflow(self, commit, name, conclusion, jobs, workflow_id=1):
        """`jobs` maps names to conclusions. None is the conclusion of what still runs."""
        suite = next(self._ids)
        self.workflow_runs[commit].append(
            self._run(
                name,
                conclusion,
                workflow_id=workflow_id,
                event="pull_request",
                check_suite_id=suite,
            )
        )
        for job, result in jobs.items():
            self.check_runs[commit].append(self._run(job, result, check_suite={"id": suite}))

    def mark_ready(self, number):
        self.label(number, "ready to pull")
        self.report(
            self.head(number), "wheelgate/triage", description=f"#{number} is ready to pull"
        )

    # What tests look at.

    def names(self, number, field):
        """The sorted labels, assignees, requested_reviewers or requested_teams."""
        items = self.pulls[number][field]
        return sorted(each.get("login") or each["name"] for each in items)

    # The API.

    @Route("GET", "/user")
    def _whoami(self, query):
        if self.login == BOT:
            raise Failure(403, "Resource not accessible by integration")
        return user(self.login)

    @Route("GET", _REPO + "/pulls", paged=True)
    def _list_pulls(self, query):
        return [each for each in reversed(self.pulls.values()) if each["state"] == query["state"]]

    @Route("GET", _REPO + "/pulls/{pull_number}")
    def _get_pull(self, query, pull_number):
        return self.pulls[pull_number]

    @Route("GET", _REPO + "/pulls/{pull_number}/reviews", paged=True)
    def _list_reviews(self, query, pull_number):
        return self.reviews[pull_number]

    @Route("POST", _REPO + "/pulls/{pull_number}/requested_reviewers", 201)
    def _request_reviews(self, body, pull_number):
        pull, logins = self.pulls[pull_number], body.get("reviewers", [])
        if {each.lower() for each in logins} & {pull["user"]["login"].lower(), *self.outsiders}:
            raise Failure(422, "Reviews may only be requested from collaborators.")
        pull["requested_reviewers"] += map(user, logins)
        pull["requested_teams"] += [{"slug": t, "name": t} for t in body.get("team_reviewers", [])]
        return pull

    @Route("POST", _REPO + "/issues/{issue_number}/assignees", 201)
    def _assign(self, body, issue_number):
        self.pulls[issue_number]["assignees"] += map(user, body["assignees"])
        return {"number": issue_number}

    @Route("GET", _REPO + "/labels", paged=True)
    def _list_labels(self, query):
        return list(self.labels.values())

    @Route("POST", _REPO + "/labels", 201)
    def _create_label(self, body):
        if body["name"].lower() in self.labels:
            raise Failure(422, "Validation Failed")
        return self.labels.setdefault(body["name"].lower(), self._new(**body))

    @Route("POST", _REPO + "/issues/{issue_number}/labels")
    def _add_labels(self, body, issue_number):
        for name in body["labels"]:
            self.label(issue_number, name)
        return self.pulls[issue_number]["labels"]

    @Route("DELETE", _REPO + "/issues/{issue_number}/labels/{name}")
    def _remove_label(self, query, issue_number, name):
        labels = self.pulls[issue_number]["labels"]
        labels.remove({each["name"]: each for each in labels}[name])
        return labels

    @Route("GET", _REPO + "/issues/{issue_number}/comments", paged=True)
    def _list_comments(self, query, issue_number):
        return self.comments[issue_number]

    @Route("POST", _REPO + "/issues/{issue_number}/comments", 201)
    def _create_comment(self, body, issue_number):
        if len(body["body"]) > 65536:
            raise Failure(422, "Body is too long")
        return self.say(issue_number, self.login, body["body"])

    @Route("PATCH", _REPO + "/issues/comments/{comment_id}")
    def _edit_comment(self, body, comment_id):
        by_id = {each["id"]: each for thread in self.comments.values() for each in thread}
        by_id[comment_id].update(body)
        return by_id[comment_id]

    @Route("GET", _REPO + "/commits/{ref}/statuses", paged=True)
    def _list_statuses(self, query, ref):
        return self.statuses[ref]

    @Route("POST", _REPO + "/statuses/{sha}", 201)
    def _create_status(self, body, sha):
        return self.report(sha, **body)

    @Route("GET", _REPO + "/commits/{ref}/check-runs", paged=True, key="check_runs")
    def _list_check_runs(self, query, ref):
        return self.check_runs[ref]

    @Route("GET", _REPO + "/actions/runs", paged=True, key="workflow_runs")
    def _list_workflow_runs(self, query):
        return self.workflow_runs[query["head_sha"]]

    @Route("GET", _REPO + "/collaborators/{username}/permission")
    def _permission(self, query, username):
        return {"permission": "read" if username in self.outsiders else "write"}

    @Route("GET", "/orgs/{org}/teams/{team_slug}/members", paged=True)
    def _list_members(self, query, org, team_slug):
        return [user(login) for login in self.teams[f"{org}/{team_slug}"]]

    def _call(self, handler, given, parameters):
        named = [parameters.pop(name) for name in ("owner", "repo") if name in parameters]
        if named and "/".join(named) != REPOSITORY:
            raise Failure(404, "Not Found")
        return super()._call(handler, given, parameters)

    def _new(self, **fields):
        return {"id": next(self._ids), **fields}

    def _run(self, name, conclusion, **fields):
        status = "completed" if conclusion else "in_progress"
        return self._new(name=name, status=status, conclusion=conclusion, **fields)
