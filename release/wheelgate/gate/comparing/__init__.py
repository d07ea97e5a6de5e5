# SPDX-License-Identifier: Apache-2.0
"""Finds what a wheel lacks or changes, compared with an earlier release or the checkout."""
