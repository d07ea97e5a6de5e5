# SPDX-License-Identifier: Apache-2.0
"""Quick checks of a repository, run side by side."""
