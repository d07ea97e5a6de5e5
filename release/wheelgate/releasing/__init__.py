# SPDX-License-Identifier: Apache-2.0
"""The steps around an upload: the version, the notes, the tag, the baseline and checksums."""
