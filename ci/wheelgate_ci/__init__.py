# SPDX-License-Identifier: Apache-2.0
"""Sanity checks, the test matrix, workflows and the review flow, built on wheelgate."""
