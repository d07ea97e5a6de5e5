# SPDX-License-Identifier: Apache-2.0
"""Rules on what happened when a wheel was installed and its code was run."""
