# SPDX-License-Identifier: Apache-2.0
"""The ops, a file per family. An op's shape function, kernel and gradient stand together."""
