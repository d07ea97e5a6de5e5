# SPDX-License-Identifier: Apache-2.0
"""Rules on a wheel's compiled code: extension modules, shared libraries and programs."""
