# SPDX-License-Identifier: Apache-2.0
import pytest

import tensorlet as tf


@pytest.fixture
def seeded():
    tf.random.set_seed(0)
    yield
    tf.random.set_seed(None)
