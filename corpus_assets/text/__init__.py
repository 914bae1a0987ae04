"""Pure functions on Arrow arrays of text."""
