# SPDX-License-Identifier: Apache-2.0
"""What a wheel's Python code does on import, learnt without running it."""
