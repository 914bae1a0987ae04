"""Atomic, fingerprinted outputs."""
