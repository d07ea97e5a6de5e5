# SPDX-License-Identifier: Apache-2.0
"""The wheel gate: `wheelgate verify`."""
