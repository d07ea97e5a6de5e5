# SPDX-License-Identifier: Apache-2.0
from support.indexes import index

__all__ = ["index"]
