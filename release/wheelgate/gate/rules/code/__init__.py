# SPDX-License-Identifier: Apache-2.0
"""Rules on a wheel's Python code, which is read but never run."""
