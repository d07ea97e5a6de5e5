# SPDX-License-Identifier: Apache-2.0
"""`python -m wheelgate`."""

import sys

from wheelgate.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
