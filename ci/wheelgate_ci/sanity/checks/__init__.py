# SPDX-License-Identifier: Apache-2.0
"""Every built-in check. Importing a module registers its checks."""

from wheelgate_ci.sanity.checks import api, files, header, imports, links, ruff, types, workflows
from wheelgate_ci.sanity.registry import RULES

__all__ = ["RULES", "api", "files", "header", "imports", "links", "ruff", "types", "workflows"]
