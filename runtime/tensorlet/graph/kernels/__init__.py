# SPDX-License-Identifier: Apache-2.0
"""The kernels of the ops that only graphs need: calls, branches, loops and lists."""
