# SPDX-License-Identifier: Apache-2.0
"""Read-only views of a wheel, an sdist and the set of files that make a release."""
