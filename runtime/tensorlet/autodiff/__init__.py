# SPDX-License-Identifier: Apache-2.0
"""Reverse-mode and forward-mode differentiation."""
