# SPDX-License-Identifier: Apache-2.0
"""A client for the pull requests of one repository, on GitHub or on Gitea."""
