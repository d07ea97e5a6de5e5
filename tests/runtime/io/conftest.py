# SPDX-License-Identifier: Apache-2.0
from support.filesystems import gcs_emulator, root, small_blocks  # noqa: F401
