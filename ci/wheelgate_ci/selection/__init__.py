# SPDX-License-Identifier: Apache-2.0
"""`wheelgate tests`: which tests would run, and running them on this interpreter."""
