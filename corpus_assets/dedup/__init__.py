"""Exact, normalized and verified near deduplication."""
