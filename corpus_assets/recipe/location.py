"""Settings that say where files are."""

from datetime import datetime

from pydantic import Field

from corpus_assets.recipe.base import Settings, Strings


class Location(Settings):
    """Local globs, https:// addresses or hf:// globs."""

    files: Strings = Field(min_length=1)
    checksums: str | None = None
    sha256: str | None = None
    download_from: str | None = None


class Audit(Settings):
    """Whose Hub repositories to audit, and since when."""

    organization: str
    cutoff: datetime
