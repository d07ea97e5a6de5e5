# SPDX-License-Identifier: Apache-2.0
"""The back end that compiles a graph with XLA, by tracing its ops' lowerings in jax."""
