"""From input files to documents with one schema and stable ids."""
