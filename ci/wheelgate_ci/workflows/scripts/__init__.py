# SPDX-License-Identifier: Apache-2.0
"""Programs that are copied into a workflow, for jobs that may install nothing."""

from importlib.resources import files


def source(name: str) -> str:
    """A program's text, without its licence line."""
    return files(__name__).joinpath(f"{name}.py").read_text("utf-8").partition("\n")[2]
