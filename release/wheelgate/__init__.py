# SPDX-License-Identifier: Apache-2.0
"""Build, gate and publish the wheels of any Python project."""
