# SPDX-License-Identifier: Apache-2.0
"""Adds a release to a changelog in Markdown, reST or plain text, in the style that it has."""
