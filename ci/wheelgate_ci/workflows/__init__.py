# SPDX-License-Identifier: Apache-2.0
"""GitHub workflows, generated from the settings."""
