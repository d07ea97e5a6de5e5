# SPDX-License-Identifier: Apache-2.0
"""The command line: it parses the arguments, runs one command, and shows its report."""
