# SPDX-License-Identifier: Apache-2.0
"""`wheelgate bounds`: finds the oldest release of each requirement with which the tests pass."""
