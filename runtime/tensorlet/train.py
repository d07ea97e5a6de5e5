# SPDX-License-Identifier: Apache-2.0
"""`tf.train`: checkpoints, and descriptions of clusters."""

from typing import TYPE_CHECKING

from tensorlet.checkpoint.checkpoint import (
    Checkpoint,
    list_variables,
    load_variable,
)
from tensorlet.checkpoint.index import latest_checkpoint
from tensorlet.checkpoint.manager import CheckpointManager
from tensorlet.cluster.spec import ClusterDef, ClusterSpec, JobDef, ServerDef
from tensorlet.core.left_out import missing_names

__all__ = [
    "Checkpoint",
    "CheckpointManager",
    "ClusterDef",
    "ClusterSpec",
    "JobDef",
    "ServerDef",
    "latest_checkpoint",
    "list_variables",
    "load_variable",
]

if not TYPE_CHECKING:
    __getattr__ = missing_names("tf.train")
