# SPDX-License-Identifier: Apache-2.0
"""What `import tensorlet` gives does not depend on the order of use, or on any extra."""

import subprocess
import sys
import textwrap

import pytest

pytestmark = pytest.mark.slow

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["dask", "distributed", "cloudpickle", "fsspec", "gcsfs"]))
"""


def run(*parts):
    program = "".join(map(textwrap.dedent, parts))
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_every_op_is_listed_from_the_start():
    run("""
        import importlib, pkgutil
        import tensorlet as tf

        first = dir(tf.raw_ops)
        for module in pkgutil.walk_packages(tf.__path__, "tensorlet."):
            importlib.import_module(module.name)
        assert "PrintV2" in first and first == [op.name for op in tf.registry.list_ops()]
    """)


def test_an_op_is_found_before_its_module_is_used():
    run("""
        import sys
        import tensorlet as tf

        assert "tensorlet.graph" not in sys.modules
        tf.RegisterGradient("IteratorGetNext")
    """)


def test_the_whole_namespace_loads_without_extras():
    run(
        WITHOUT_EXTRAS,
        """
        import pydoc
        import tensorlet
        assert "GradientTape" in pydoc.render_doc(tensorlet)
        exec("from tensorlet import *", {})
        try:
            tensorlet.distribute.Server
        except ModuleNotFoundError as error:
            assert "'cluster' extra" in str(error)
        else:
            raise AssertionError("Server loaded without Dask")
        """,
    )
