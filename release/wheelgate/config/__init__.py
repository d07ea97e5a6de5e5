# SPDX-License-Identifier: Apache-2.0
"""What the user has configured: the repository, the project and its settings."""
