# SPDX-License-Identifier: Apache-2.0
"""How a pattern for tags is written."""

PLACEHOLDER = "{version}"
USUAL_TAG = f"v{PLACEHOLDER}"
