# SPDX-License-Identifier: Apache-2.0
"""Brings a public contribution into the internal repository as one commit."""
