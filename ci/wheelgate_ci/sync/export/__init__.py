# SPDX-License-Identifier: Apache-2.0
"""Publishes the internal commits that wait, without what must stay internal."""
