# SPDX-License-Identifier: Apache-2.0
"""Installs a wheel and tries what it claims. This is the part of the gate that runs its code.

`runner` leads the way: `pythons` chooses the interpreters, `targets` lists what to import, and
`importer` imports it through the standalone `probe`. `floors`, `extras` and `processors` each try
one more claim. What happened is kept as the plain data of `results`, for rules to judge with the
help of `symptoms` and `causes`.
"""
