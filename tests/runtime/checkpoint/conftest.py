# SPDX-License-Identifier: Apache-2.0
from support.filesystems import gcs_emulator, root  # noqa: F401
