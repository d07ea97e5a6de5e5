# SPDX-License-Identifier: Apache-2.0
"""Evaluates expressions under TensorFlow and tensorlet, and fails where the two disagree.

    pip install tensorflow-cpu
    python benchmarks/conformance.py [--record]

Results must agree in dtype, shape, value and gradient, or both libraries must refuse. The
differences that the manual lists must still be there. `--record` also writes TensorFlow's answers
to the Keras cases to the file that the test suite compares with.
"""

import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
RECORD = ROOT / "tests/runtime/keras/tensorflow_answers.json"
sys.path[:0] = [str(ROOT / "runtime"), str(ROOT / "tests")]
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Where oneDNN is on by default, an empty convolution returns its input.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")

from support.conformance import keras_cases, op_cases  # noqa: E402
from support.conformance.evaluate import digest, evaluate, tolerance  # noqa: E402


def outcome(library, expression):
    try:
        return evaluate(library, expression)
    except (NameError, SyntaxError):  # The case itself is wrong.
        raise
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:150]}"


def disagreement(expected, got, rtol):
    """Says how two outcomes differ, or returns `None`."""
    refusals = [isinstance(each, str) for each in (expected, got)]
    if any(refusals):
        return None if all(refusals) else f"only one refuses: {expected if refusals[0] else got}"
    if len(expected) != len(got):
        return f"{len(got)} arrays, not {len(expected)}"
    for index, (theirs, ours) in enumerate(zip(expected, got)):
        if (theirs.dtype, theirs.shape) != (ours.dtype, ours.shape):
            return f"array {index} is {ours.dtype}{ours.shape}, not {theirs.dtype}{theirs.shape}"
        is_inexact = theirs.dtype.kind in "fc"
        same = (
            np.isclose(ours, theirs, rtol, 2e-5, equal_nan=True) if is_inexact else ours == theirs
        )
        if not np.all(same):
            return f"array {index} has {ours[~same][:4]}, not {theirs[~same][:4]}"
    return None


def record(tensorflow):
    answers = {case: digest(evaluate(tensorflow, case)) for case in keras_cases.CASES}
    rows = [f"{json.dumps(case)}: {json.dumps(answer)}" for case, answer in answers.items()]
    RECORD.write_text("{\n" + ",\n".join(rows) + "\n}\n", encoding="utf-8")


def main():
    tensorflow, tensorlet = map(importlib.import_module, ("tensorflow", "tensorlet"))
    alike, unlike = op_cases.CASES + keras_cases.CASES, op_cases.DIFFERENCES
    problems = refused = 0
    for case in alike + unlike:
        expected, got = outcome(tensorflow, case), outcome(tensorlet, case)
        problem = disagreement(expected, got, tolerance(case))
        refused += isinstance(expected, str) and isinstance(got, str)
        if case in unlike:
            problem = None if problem else "is listed as a difference, but the two agree"
        if problem:
            problems += 1
            print(f"{case}\n    {problem}")
    print(f"TensorFlow {tensorflow.__version__}, Keras {tensorflow.keras.__version__}")
    print(f"{len(alike)} expressions ({refused} refused by both), {len(unlike)} known differences")
    print(f"{problems} unexpected")
    if "--record" in sys.argv:
        record(tensorflow)
    return int(problems > 0)


if __name__ == "__main__":
    sys.exit(main())
