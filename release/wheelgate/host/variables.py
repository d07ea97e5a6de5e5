# SPDX-License-Identifier: Apache-2.0
"""Which environment variables may be shown to code that is not the user's own."""

import re

#: These say how programs are found and run on this machine, and hold no credential.
HARMLESS = re.compile(
    r"PATH|PATHEXT|LANG|LC_\w+|TZ|USER(NAME)?|LOGNAME|(DY)?LD_LIBRARY_PATH|QEMU_LD_PREFIX"
    r"|\w+_NUM_THREADS|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PROGRAMFILES.*|PROCESSOR_\w+|OS"
    r"|_WHEELGATE_CHILD_\w+"
)
#: Searched for in a name, this marks a variable that may hold a credential.
SECRET = re.compile(r"(?i)TOKEN|PASSW|SECRET|CREDENTIAL|(API|ACCESS|PRIVATE)_KEY|SSH_AUTH_SOCK")
