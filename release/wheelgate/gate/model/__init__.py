# SPDX-License-Identifier: Apache-2.0
"""Read-only views of wheels and sdists, for rules to judge."""
