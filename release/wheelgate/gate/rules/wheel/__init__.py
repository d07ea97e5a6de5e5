# SPDX-License-Identifier: Apache-2.0
"""Rules on a wheel as an archive: its names, its metadata and the files that it holds."""
