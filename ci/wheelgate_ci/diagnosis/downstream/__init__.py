# SPDX-License-Identifier: Apache-2.0
"""`wheelgate downstream`: finds which tests of other projects a new release would break."""
