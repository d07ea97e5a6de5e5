# SPDX-License-Identifier: Apache-2.0
"""What a training loop is made of: modules, which hold variables, and optimizers."""
