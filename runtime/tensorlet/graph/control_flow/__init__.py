# SPDX-License-Identifier: Apache-2.0
"""Branches and loops as graph nodes, with their gradients, and `TensorArray`."""
