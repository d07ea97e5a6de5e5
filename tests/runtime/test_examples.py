# SPDX-License-Identifier: Apache-2.0
"""The example programs learn, and say so when they do not."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import tensorlet as tf

EXAMPLES = Path(__file__).parents[2] / "runtime" / "examples"


@pytest.fixture(autouse=True)
def unseeded_afterwards():
    yield
    tf.random.set_seed(None)


def test_the_smoke_example_learns(capsys):
    runpy.run_path(str(EXAMPLES / "train.py"), run_name="__main__")
    assert "accuracy on unseen points" in capsys.readouterr().out


def test_the_smoke_example_fails_when_a_gradient_is_wrong(monkeypatch):
    monkeypatch.setattr(
        tf.registry.get_op("Mean"), "gradient", lambda step, grad: [0 * step.inputs[0]]
    )
    with pytest.raises(SystemExit, match="did not learn"):
        runpy.run_path(str(EXAMPLES / "train.py"), run_name="__main__")


@pytest.mark.slow
def test_a_small_cnn_reads_digits(capsys):
    runpy.run_path(str(EXAMPLES / "digits.py"), run_name="__main__")
    assert float(capsys.readouterr().out.split()[-1].rstrip("%")) >= 95


@pytest.mark.slow
def test_importing_loads_only_numpy_and_the_eager_part():
    program = """
import sys, numpy
before = set(sys.modules)
import tensorlet
print(*set(sys.modules) - before)
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    outside = {name.split(".")[0] for name in loaded} - {"tensorlet", "numpy"}
    assert outside <= set(getattr(sys, "stdlib_module_names", outside - {"dask", "fsspec"}))
    assert not {f"tensorlet.{name}" for name in tf._LAZY_MODULES} & set(loaded)
