# SPDX-License-Identifier: Apache-2.0
"""`wheelgate bisect`: finds the commit, or the release of a dependency, that broke the tests."""
