# SPDX-License-Identifier: Apache-2.0
import os
import time

from filelock import FileLock

from wheelgate.host import pruning


def test_only_what_was_unused_for_a_month_and_is_not_in_use_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("WHEELGATE_CACHE_DIR", str(tmp_path))
    days_unused = {
        "interpreters/old": 31,
        "interpreters/recent": 29,
        "interpreters/used-again": 31,
        "projects/demo/environments/old": 31,
        "projects/demo/environments/in-use": 31,
        "projects/demo/log": 31,
    }
    for name, days in days_unused.items():
        (tmp_path / name / "inside").mkdir(parents=True)
        os.utime(tmp_path / name, (time.time() - days * 24 * 3600,) * 2)
    pruning.mark_used(tmp_path / "interpreters/used-again")
    with FileLock(tmp_path / "projects/demo/environments/in-use.lock"):
        pruning.prune()
    left = {path.parent.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("inside")}
    assert left == {name for name in days_unused if not name.endswith("/old")}
