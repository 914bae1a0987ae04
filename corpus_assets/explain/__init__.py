"""What became of a document, and how it differs from its twin."""
