# SPDX-License-Identifier: Apache-2.0
"""Uploads a release so that running the same command again always finishes the job."""
