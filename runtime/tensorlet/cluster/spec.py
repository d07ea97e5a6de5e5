# SPDX-License-Identifier: Apache-2.0
"""A cluster's jobs, tasks and addresses, and which of those tasks a server is."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Union

from tensorlet.cluster import text_format
from tensorlet.cluster.text_format import Message, Schema, block, malformed, quote

Tasks = Union[Sequence[str], Mapping[int, str]]

_CLUSTER: Schema = {"job": [{"name": str, "tasks": [{"key": int, "value": str}]}]}
_SERVER: Schema = {"cluster": _CLUSTER, "job_name": str, "task_index": int, "protocol": str}
_MAX_TASK = 2**31 - 1


@dataclass
class JobDef:
    name: str = ""
    tasks: dict[int, str] = field(default_factory=dict)

    def __str__(self) -> str:
        return _text(self._lines())

    def _lines(self) -> list[str]:
        lines = [f"name: {quote(self.name)}"]
        for index, address in sorted(self.tasks.items()):
            lines += block("tasks", [f"key: {index}", f"value: {quote(address)}"])
        return lines


@dataclass
class ClusterDef:
    """`str` gives TensorFlow's text form, and `from_text` reads it."""

    job: list[JobDef] = field(default_factory=list)

    @classmethod
    def from_text(cls, text: str) -> ClusterDef:
        return _cluster_def(text_format.parse(text, _CLUSTER))

    def __str__(self) -> str:
        return _text(self._lines())

    def _lines(self) -> list[str]:
        return [line for job in self.job for line in block("job", job._lines())]


@dataclass
class ServerDef:
    """One task of a cluster. `str` gives TensorFlow's text form, and `from_text` reads it."""

    cluster: ClusterDef = field(default_factory=ClusterDef)
    job_name: str = ""
    task_index: int = 0
    protocol: str = ""

    @classmethod
    def from_text(cls, text: str) -> ServerDef:
        """Raises a `ValueError` that names the line at fault."""
        message = text_format.parse(text, _SERVER)
        [cluster] = message.messages.get("cluster", [Message(message.line)])
        return cls(
            _cluster_def(cluster),
            message.strings.get("job_name", ""),
            _task_index(message, "task_index"),
            message.strings.get("protocol", ""),
        )

    def __str__(self) -> str:
        lines = block("cluster", self.cluster._lines()) if self.cluster.job else []
        if self.job_name:
            lines.append(f"job_name: {quote(self.job_name)}")
        if self.task_index:
            lines.append(f"task_index: {self.task_index}")
        if self.protocol:
            lines.append(f"protocol: {quote(self.protocol)}")
        return _text(lines)


class ClusterSpec:
    """Maps each job's name to its tasks' addresses: a list, or a dict by task index."""

    def __init__(self, cluster: Mapping[str, Tasks] | ClusterDef | ClusterSpec) -> None:
        if isinstance(cluster, ClusterSpec):
            cluster = cluster._jobs
        elif isinstance(cluster, ClusterDef):
            cluster = {job.name: job.tasks for job in cluster.job}
        elif not isinstance(cluster, Mapping):
            raise TypeError(f"a cluster is a dict of jobs or a ClusterDef, not {cluster!r}")
        self._jobs: dict[str, dict[int, str]] = {
            name: _indexed(name, tasks) for name, tasks in cluster.items()
        }

    @property
    def jobs(self) -> list[str]:
        return list(self._jobs)

    def num_tasks(self, job_name: str) -> int:
        return len(self._tasks(job_name))

    def task_indices(self, job_name: str) -> list[int]:
        return list(self._tasks(job_name))

    def task_address(self, job_name: str, task_index: int) -> str:
        tasks = self._tasks(job_name)
        if task_index not in tasks:
            raise ValueError(f"No task with index {task_index!r} in job {job_name!r}: {self}")
        return tasks[task_index]

    def job_tasks(self, job_name: str) -> list[str | None]:
        """Returns the addresses by task index, with `None` for an index that the job skips."""
        tasks = self._tasks(job_name)
        return [tasks.get(index) for index in range(max(tasks, default=-1) + 1)]

    def as_dict(self) -> dict[str, Tasks]:
        """Gives a job's tasks as a list where their indices run from 0 without a gap."""
        return {
            name: list(tasks.values()) if max(tasks, default=0) + 1 == len(tasks) else dict(tasks)
            for name, tasks in self._jobs.items()
        }

    def as_cluster_def(self) -> ClusterDef:
        return ClusterDef([JobDef(name, dict(tasks)) for name, tasks in sorted(self._jobs.items())])

    def __bool__(self) -> bool:
        return bool(self._jobs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ClusterSpec) and self._jobs == other._jobs

    def __repr__(self) -> str:
        return f"ClusterSpec({dict(sorted(self.as_dict().items()))})"

    def _tasks(self, job_name: str) -> dict[int, str]:
        if job_name not in self._jobs:
            raise ValueError(f"No such job in cluster: {job_name!r}; it has {self.jobs}")
        return self._jobs[job_name]


def task_name(job: str, task: int) -> str:
    """Returns the start of the names of a task's devices."""
    if not re.fullmatch(r"[^/:\s]+", job) or job == "localhost":
        raise ValueError(f"{job!r} cannot name a job of workers")
    return f"/job:{job}/replica:0/task:{task}"


def _indexed(name: str, tasks: Tasks) -> dict[int, str]:
    if not isinstance(name, str):
        raise TypeError(f"a job's name must be a string, not {name!r}")
    if isinstance(tasks, (str, bytes)) or not isinstance(tasks, (Sequence, Mapping)):
        raise TypeError(f"the tasks of job {name!r} must be a list or a dict, not {tasks!r}")
    indexed = dict(tasks) if isinstance(tasks, Mapping) else dict(enumerate(tasks))
    for index, address in indexed.items():
        if not isinstance(index, int) or not isinstance(address, str):
            raise TypeError(
                f"job {name!r} must map integers to strings, not {index!r}: {address!r}"
            )
        if not 0 <= index <= _MAX_TASK:
            raise ValueError(f"job {name!r} has the task index {index}, outside 0 to {_MAX_TASK}")
    return dict(sorted(indexed.items()))


def _text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _cluster_def(message: Message) -> ClusterDef:
    jobs: dict[str, JobDef] = {}
    for entry in message.messages.get("job", []):
        job = _job_def(entry)
        if jobs.setdefault(job.name, job) is not job:
            raise malformed(entry.lines["name"], f"job {job.name!r} is defined twice")
    return ClusterDef(list(jobs.values()))


def _job_def(message: Message) -> JobDef:
    if not message.strings.get("name"):
        raise malformed(message.line, "this job has no name")
    job = JobDef(message.strings["name"])
    for task in message.messages.get("tasks", []):
        index = _task_index(task, "key")
        if index in job.tasks:
            raise malformed(task.line, f"task {index} of job {job.name!r} is defined twice")
        if not task.strings.get("value"):
            raise malformed(task.line, f"task {index} of job {job.name!r} has no address")
        job.tasks[index] = task.strings["value"]
    return job


def _task_index(message: Message, name: str) -> int:
    index = message.integers.get(name, 0)
    if not 0 <= index <= _MAX_TASK:
        raise malformed(message.lines[name], f"{name} is {index}, outside 0 to {_MAX_TASK}")
    return index
