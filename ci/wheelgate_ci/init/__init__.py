# SPDX-License-Identifier: Apache-2.0
"""Sets an existing project up for wheelgate."""
