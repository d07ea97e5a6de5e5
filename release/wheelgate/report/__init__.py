# SPDX-License-Identifier: Apache-2.0
"""What a command found: findings, the rules that give them, and the reporter that shows them."""
