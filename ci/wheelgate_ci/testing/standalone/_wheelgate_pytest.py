# SPDX-License-Identifier: Apache-2.0
"""A pytest plugin that selects the tests a plan asks for, and reports each step as a line of JSON.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import argparse
import heapq
import importlib
import json
import os
import statistics
import sys
import sysconfig
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pytest

_SHORTEST_SECONDS = 0.001


def partition(tests: Iterable[str], count: int, times: Mapping[str, float]) -> dict[str, int]:
    """The shard of each test, from 1. The longest that is left goes to the lightest shard."""
    names = set(tests)
    known = [times[name] for name in names if name in times]
    usual = statistics.median(known) if known else 1.0
    cost = {name: max(times.get(name, usual), _SHORTEST_SECONDS) for name in names}
    loads = [(0.0, number) for number in range(1, min(count, len(names)) + 1)]
    shards = {}
    for name in sorted(names, key=lambda name: (-cost[name], name)):
        load, number = loads[0]
        heapq.heapreplace(loads, (load + cost[name], number))
        shards[name] = number
    return shards


def _plan() -> dict[str, Any]:
    plan: dict[str, Any] = json.loads(Path(os.environ["_WHEELGATE_PLAN"]).read_bytes())
    return plan


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("cache_dir", "Cache directory path", default=_plan()["cache"])


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    given, plan = early_config.known_args_namespace, _plan()
    if plan["bytecode"] and getattr(sys, "pycache_prefix", "") is None:
        sys.pycache_prefix = plan["bytecode"]
    if given.importmode == "importlib":
        for place in given.file_or_dir or early_config.getini("testpaths"):
            _import_installed(Path(place.partition("::")[0]), plan)
    if plan["measured"]:
        # pytest-cov would suspend our own measurement for its.
        given.cov_source = []
    elif getattr(given, "cov_source", None) and plan["shipped"]:
        _measure_installed(given, plan)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    plan = _plan()
    if plan["junit"]:
        config.option.xmlpath = plan["junit"]
    # Opened now, because tests may patch `open`.
    events = open(plan["events"], "ab", buffering=0)  # noqa: SIM115
    config.add_cleanup(events.close)
    encode = json.JSONEncoder().encode

    def emit(event: str, **facts: object) -> None:
        events.write(encode({"event": event, **facts}).encode() + b"\n")

    config.pluginmanager.register(_Collection(config, plan, emit))
    # Under xdist the controller hears of every test, so the workers keep quiet.
    if not hasattr(config, "workerinput"):
        emit("began", prefix=sys.prefix)
        config.pluginmanager.register(_Reporter(config, emit))


class _Collection:
    def __init__(
        self, config: pytest.Config, plan: dict[str, Any], emit: Callable[..., None]
    ) -> None:
        self._config = config
        self._plan = plan
        self._emit = emit
        self._deselected = 0

    def pytest_deselected(self, items: list[pytest.Item]) -> None:
        self._deselected += len(items)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        if not self._config.pluginmanager.has_plugin("dsession"):
            # A pytest that one of these tests starts is none of our business.
            ours = {name: os.environ.get(name) for name in self._plan["restore"]}
            _set_variables(self._plan["restore"])
            self._config.add_cleanup(lambda: _set_variables(ours))
        if self._config.getoption("collectonly"):
            self._emit("loaded", modules=_loaded_modules())

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        # Tests that compile code, or look for its bytecode, must find Python as it usually is.
        if self._plan["bytecode"] and getattr(sys, "pycache_prefix", "") == self._plan["bytecode"]:
            sys.pycache_prefix = None

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        path = Path(getattr(collector, "path", None) or collector.fspath)
        if self._config.getoption("importmode") == "importlib":
            _import_installed(path, self._plan)
        elif path.suffix == ".py" and self._plan["shipped"]:
            # Only for a file of the wheel is it right that the module is not the collected file.
            is_shipped = _installed_name(path, self._plan)
            _set_variables({"PY_IGNORE_IMPORTMISMATCH": "1" if is_shipped else None})

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None]:
        yield
        deselected = self._deselected
        markers = self._plan["skip"]
        left_out = self._keep(items, lambda item: not any(map(item.get_closest_marker, markers)))
        name = partial(_name, self._config)
        only = set(self._plan["only"])
        if only:
            self._keep(items, lambda item: bool(only & _with_parents(name(item.nodeid))))
        candidates = [name(item.nodeid) for item in items]
        if self._plan["shard"]:
            number, count = self._plan["shard"]
            shards = partition(candidates, count, self._plan["times"])
            self._keep(items, lambda item: shards[name(item.nodeid)] == number)
        if getattr(self._config, "workerinput", {}).get("workerid", "gw0") == "gw0":
            tests = [name(item.nodeid) for item in items]
            files = sorted({test.partition("::")[0] for test in candidates})
            self._emit(
                "selected", tests=tests, files=files, left_out=left_out, deselected=deselected
            )

    def _keep(self, items: list[pytest.Item], wanted: Callable[[pytest.Item], bool]) -> int:
        dropped = [item for item in items if not wanted(item)]
        if dropped:
            items[:] = filter(wanted, items)
            self._config.hook.pytest_deselected(items=dropped)
        return len(dropped)


class _Reporter:
    def __init__(self, config: pytest.Config, emit: Callable[..., None]) -> None:
        self._name = partial(_name, config)
        self._emit = emit

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            event = "uncollected" if report.failed else "skipped-module"
            self._emit(event, test=self._name(report.nodeid), message=_cause(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._emit("start", test=self._name(nodeid))

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        # An expected failure has run, unless it was foreseen in set-up, as by `xfail(run=False)`.
        expected = report.skipped and hasattr(report, "wasxfail") and report.when != "setup"
        outcome = "passed" if expected else report.outcome
        self._emit(
            "phase",
            test=self._name(report.nodeid),
            when=report.when,
            outcome=outcome,
            # A subtest's outcome is its own, and its time is part of the test's.
            subtest=hasattr(report, "context"),
            seconds=report.duration,
            message=_cause(report) if report.failed else "",
        )


def _with_parents(test: str) -> set[str]:
    """A test's id, and those of the class, the module and the folders that hold it."""
    ends = (n for n in range(len(test)) if test.startswith(("::", "/"), n))
    return {test, *(test[:end] for end in ends)}


def _name(config: pytest.Config, nodeid: str) -> str:
    """The node id as the project's root sees it, which may not be pytest's rootdir."""
    root, here = config.rootpath, config.invocation_params.dir
    if root == here:
        return nodeid
    path, separator, rest = nodeid.partition("::")
    return os.path.relpath(root / path, here).replace(os.sep, "/") + separator + rest


def _cause(report: pytest.CollectReport | pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = report.longreprtext.strip().splitlines()
    explanation = [line[1:].strip() for line in lines if line.startswith("E ")]
    return str(crash.message) if crash else "\n".join(explanation or lines)


def _set_variables(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _installed_name(path: Path, plan: Mapping[str, Any]) -> str | None:
    """The module that the wheel holds for this file or folder of the checkout."""
    parts = Path(os.path.relpath(path, plan["checkout"])).parts if plan["shipped"] else ()
    for start, part in enumerate(parts):
        if part in ("test", "tests"):
            break
        twin = Path(sysconfig.get_path("purelib"), *parts[start:])
        if os.path.splitext(part)[0] in plan["shipped"] and twin.exists():
            return ".".join([*parts[start:-1], path.stem])
    return None


def _import_installed(path: Path, plan: Mapping[str, Any]) -> None:
    """In importlib mode, pytest loads by path each package above a test, unless it is imported."""
    for place in (path, *path.parents):
        name = _installed_name(place, plan)
        if name and not place.stem.startswith(("test", "__")):
            # If it cannot be imported, pytest meets the same error and reports it.
            with suppress(Exception):
                importlib.import_module(name)
            return


def _measure_installed(given: argparse.Namespace, plan: Mapping[str, Any]) -> None:
    """To pytest-cov, `--cov=src` or `--cov=demo` means the checkout, where no code runs."""
    sources = given.cov_source
    if True in sources:
        config = importlib.import_module("coverage").Coverage(config_file=given.cov_config)
        sources = config.get_option("run:source")
    if sources:
        given.cov_source = [each for source in sources for each in _measured(source, plan)]


def _measured(source: str, plan: Mapping[str, Any]) -> list[str]:
    if not os.path.isdir(source):
        return [source]
    places = [Path(source)] if _installed_name(Path(source), plan) else Path(source).iterdir()
    names = [_installed_name(place, plan) for place in places]
    site = Path(sysconfig.get_path("purelib"))
    folders = {name: site.joinpath(*name.split(".")) for name in names if name}
    return [str(path) if path.is_dir() else name for name, path in folders.items()] or [source]


def _loaded_modules() -> dict[str, str]:
    """The file of each module that precedes every test, but for the standard library's."""
    library = sysconfig.get_path("stdlib")
    files = {name: getattr(module, "__file__", None) for name, module in sys.modules.copy().items()}
    return {
        name: file
        for name, file in files.items()
        if isinstance(file, str) and ("site-packages" in file or not file.startswith(library))
    }
