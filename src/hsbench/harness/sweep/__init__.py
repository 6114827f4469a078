"""Sweeps: a grid of emulated runs, shared among processes and resumable."""
