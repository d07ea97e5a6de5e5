# SPDX-License-Identifier: Apache-2.0
"""Programs that sanity runs in a child process, since they change the import path."""
