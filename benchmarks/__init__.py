"""Benchmarks of corpus-assets, alone and beside its peers. Run `python -m benchmarks --help`."""


class Skipped(Exception):
    """A measurement can't be made here. The message says why."""
