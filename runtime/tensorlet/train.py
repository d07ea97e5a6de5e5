# SPDX-License-Identifier: Apache-2.0
"""`tf.train`: checkpoints, and descriptions of clusters."""

from tensorlet.checkpoint.checkpoint import (
    Checkpoint,
    CheckpointManager,
    list_variables,
    load_variable,
)
from tensorlet.checkpoint.index import latest_checkpoint
from tensorlet.cluster.spec import ClusterDef, ClusterSpec, JobDef, ServerDef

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
