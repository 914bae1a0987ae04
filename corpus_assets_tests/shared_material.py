"""Optional real text and worked cases, kept in a folder beside the checkout."""

from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"

needs_shared = pytest.mark.skipif(
    not SHARED.is_dir(), reason="no folder named shared, with real text, beside the checkout"
)
