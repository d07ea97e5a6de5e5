# SPDX-License-Identifier: Apache-2.0
"""Sets an existing project up for wheelgate, from what its tox settings and workflows say.

`existing` reads those, `plan` decides what takes their place, and `command` writes it.
"""
