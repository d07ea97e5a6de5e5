# SPDX-License-Identifier: Apache-2.0
"""Types, shapes, tensors, the op registry and the one dispatch point that every op passes."""
