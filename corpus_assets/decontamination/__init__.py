"""Removing the documents that quote a benchmark."""
