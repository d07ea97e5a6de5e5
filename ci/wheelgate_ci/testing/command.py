# SPDX-License-Identifier: Apache-2.0
"""Runs a project's test command and gathers what our pytest and unittest plugins report."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelgate.config.settings import Settings
from wheelgate.host import process
from wheelgate.host.process import Completed
from wheelgate_ci.testing import sharding, standalone
from wheelgate_ci.testing.results import Results
from wheelgate_ci.testing.settings import ENVIRONMENT, TIMEOUT, uses_pytest

_PLAN = "_WHEELGATE_PLAN"
_UNITTEST_EVENTS = "_WHEELGATE_UNITTEST"


@dataclass(frozen=True)
class ObservedCommand:
    """A test command, and how it is to be run and observed."""

    settings: Settings
    argv: Sequence[str]
    #: Laid over our own environment; the project's settings are laid over these.
    variables: Mapping[str, str | None]
    #: A folder for what pytest and its plugins would cache in the checkout.
    cache: Path
    shard: sharding.Shard | None = None
    #: Where bytecode goes while pytest collects, in place of `__pycache__` beside the tests.
    bytecode: Path | None = None
    #: The only tests and modules to run, if any are given.
    only: Sequence[str] = ()
    #: Markers whose tests are left out.
    skip: Sequence[str] = ()
    junit: Path | None = None
    #: The top-level names that come from a wheel.
    shipped: Collection[str] = ()
    #: Whether we measure the command's coverage.
    measured: bool = False

    def run(
        self, step: str, watch: Callable[[bytes, Results], None] | None = None
    ) -> tuple[Completed, Results]:
        """`watch` gets the output as it arrives, with the results so far."""
        results = Results()
        with tempfile.TemporaryDirectory(prefix="wheelgate-tests-") as scratch:
            events = Path(scratch, "events.jsonl")
            events.touch()

            def on_output(chunk: bytes) -> None:
                if watch:
                    results.catch_up(events)
                    watch(chunk, results)

            done = process.run(
                self.argv,
                step=step,
                cwd=self.settings.project.root,
                env=self._with_plugin(Path(scratch), events),
                timeout=self.settings[TIMEOUT],
                on_output=on_output,
            )
            results.catch_up(events)
        return done, results

    def _with_plugin(self, scratch: Path, events: Path) -> dict[str, str | None]:
        configured = self.settings[ENVIRONMENT]
        variables = {
            **os.environ,
            "HYPOTHESIS_STORAGE_DIRECTORY": str(self.cache / "hypothesis"),
            **self.variables,
            **configured,
        }
        if self.shard:
            # A test that is parametrised over a set must mean the same case in every shard.
            variables["PYTHONHASHSEED"] = configured.get("PYTHONHASHSEED", "0")
        plugins, path = variables.get("PYTEST_PLUGINS"), variables.get("PYTHONPATH")
        ours = {
            _PLAN: str(scratch / "plan.json"),
            _UNITTEST_EVENTS: None if uses_pytest(self.settings) else str(events),
            "PYTEST_PLUGINS": ",".join(filter(None, [plugins, standalone.PLUGIN])),
            "PYTHONPATH": os.pathsep.join(filter(None, [path, str(scratch)])),
        }
        plan = {
            "events": str(events),
            "restore": {name: variables.get(name) for name in ours},
            "checkout": str(self.settings.project.root),
            "cache": str(self.cache / "pytest"),
            "bytecode": self.bytecode and str(self.bytecode),
            "shard": self.shard,
            "times": sharding.recorded_times(self.settings) if self.shard else {},
            "only": self.only,
            "skip": self.skip,
            "measured": self.measured,
            "junit": self.junit and str(self.junit),
            "shipped": sorted(self.shipped),
        }
        (scratch / "plan.json").write_text(json.dumps(plan), "utf-8")
        standalone.copy(standalone.PLUGIN, scratch)
        return {**variables, **ours}
