# SPDX-License-Identifier: Apache-2.0
"""Each Keras case gives the values and gradients that `benchmarks/conformance.py` recorded."""

import json
from pathlib import Path

import pytest

import tensorlet as tf
from support.conformance.evaluate import digest, evaluate, tolerance
from support.conformance.keras_cases import CASES

ANSWERS = json.loads(Path(__file__).with_name("tensorflow_answers.json").read_text("utf-8"))


@pytest.mark.usefixtures("seeded")
@pytest.mark.parametrize("case", CASES)
def test_the_answer_is_tensorflows(case):
    expected = [
        [kind, pytest.approx(x, rel=tolerance(case), abs=2e-5)] for kind, x in ANSWERS[case]
    ]
    assert digest(evaluate(tf, case)) == expected
