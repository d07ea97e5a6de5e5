# SPDX-License-Identifier: Apache-2.0
"""What `Checkpoint.restore` returns."""

from __future__ import annotations

from tensorlet.checkpoint.deferred import catch_up
from tensorlet.checkpoint.keys import COUNTER
from tensorlet.checkpoint.restore import Restorer
from tensorlet.checkpoint.roots import CheckpointBase, roots
from tensorlet.checkpoint.saved_tree import some
from tensorlet.core.tensor import Reference


class RestoreStatus:
    """Tells how far a restore has come. Each check looks at the objects as they are now."""

    def __init__(self, checkpoint: CheckpointBase, restorer: Restorer) -> None:
        self._checkpoint, self._restorer = checkpoint, restorer
        self._path = restorer.saved.path

    def assert_consumed(self) -> RestoreStatus:
        """Fails unless each saved value has been restored, and each variable has had one."""
        catch_up(roots(self._checkpoint))
        if unused := sorted(self._restorer.unused):
            raise AssertionError(f"{self._path} has unused values: {some(unused)}")
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> RestoreStatus:
        """Fails unless each variable and iterator has had a value."""
        graph, found = catch_up(roots(self._checkpoint)), self._restorer.found
        unmatched = [key for key, item in graph.stateful() if Reference(item) not in found]
        if unmatched and self._path is not None:
            raise AssertionError(f"{self._path} has no values for {some(unmatched)}")
        return self.assert_nontrivial_match()

    def assert_nontrivial_match(self) -> RestoreStatus:
        """Fails if the checkpoint and the program have no object in common."""
        if self._path is None:
            raise AssertionError("No checkpoint was given, so nothing was restored")
        if self._restorer.unused and set(self._restorer.found.values()) <= {COUNTER}:
            raise AssertionError(f"Nothing in {self._path} matches an object of the program")
        return self

    def expect_partial(self) -> RestoreStatus:
        """For TensorFlow's programs: tensorlet has no warning about unused values to silence."""
        return self
