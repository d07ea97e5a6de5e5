# SPDX-License-Identifier: Apache-2.0
"""Commands that show what wheelgate knows: its settings, its rules and its log."""
