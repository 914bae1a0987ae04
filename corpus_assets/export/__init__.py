"""Token files for a trainer."""
