# SPDX-License-Identifier: Apache-2.0
"""Rules that compare a wheel with the release before it, or with the checkout."""
