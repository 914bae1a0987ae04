"""The recipe and its sources."""

import hashlib
import re
from functools import cached_property
from pathlib import Path
from typing import Literal

from anyascii import anyascii
from pydantic import Field, PrivateAttr, field_validator, model_validator

from corpus_assets.errors import UserError
from corpus_assets.recipe.base import Settings
from corpus_assets.recipe.dedup import Dedup
from corpus_assets.recipe.location import Address, Audit, Location, Sha256
from corpus_assets.recipe.quality import Quality
from corpus_assets.recipe.reading import ColumnType, Reading
from corpus_assets.recipe.training import Decontaminate, Export

LONGEST_SLUG = 80


def slugify(name: str) -> str:
    """A name that Dagster, file systems and the Hub all accept."""
    slug = re.sub(r"[^a-z0-9]+", "_", anyascii(name).lower()).strip("_")
    if 0 < len(slug) <= LONGEST_SLUG:
        return slug
    suffix = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{slug[: LONGEST_SLUG - 9].rstrip('_')}_{suffix}".lstrip("_")


class Hplt(Settings):
    """Marks a source's files as raw HPLT shards."""

    min_bin: int = Field(8, ge=0)


class Expect(Settings):
    """What a source should come to."""

    documents: int | None = Field(None, ge=0)
    tolerance: float = Field(0.01, ge=0)
    max_loss: float | None = Field(None, ge=0, le=1)
    severity: Literal["block", "warn"] = "block"


class Source(Location, Reading):
    """One named collection of documents."""

    name: str = Field(min_length=1)
    category: str = "Other"
    license: str | None = None
    cleared: bool = False
    origin: str | None = None
    priority: int = Field(0, ge=-(2**63), lt=2**63)
    clean: Literal["wave4"] | None = None
    max_greek_badness: float | None = Field(None, ge=0)
    exclude: Address | None = None
    hplt: Hplt | None = None
    expect: Expect | None = None

    @cached_property
    def slug(self) -> str:
        return slugify(self.name)


class Anonymize(Settings):
    """How addresses are masked."""

    ip_exemptions: bool = True


class Tokens(Settings):
    """What counts the tokens."""

    tokenizer: Address
    sha256: Sha256 | None = None

    @property
    def location(self) -> Location:
        return Location(files=(self.tokenizer,), sha256=self.sha256)


class Recipe(Settings):
    """Everything that decides a release."""

    name: str
    title: str | None = None
    description: str | None = None
    language: str | None = None
    chunk_bytes: int = Field(16_000_000, ge=1, le=128_000_000)
    sources: tuple[Source, ...] = Field(alias="source", min_length=1)
    columns: dict[str, ColumnType] = {}
    dedup: Dedup = Dedup()
    anonymize: Anonymize = Anonymize()
    tokens: Tokens
    quality: Quality | None = None
    decontaminate: Decontaminate | None = None
    export: Export | None = None
    audit: Audit | None = None

    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """Where the recipe's relative paths start."""
        return self._folder

    @property
    def is_greek(self) -> bool:
        return (self.language or "").split("-")[0] == "el"

    def source(self, name: str) -> Source:
        """The source with this name or slug."""
        slug = slugify(name)
        for source in self.sources:
            if slug == source.slug:
                return source
        names = ", ".join(source.name for source in self.sources)
        raise UserError(f"The recipe has no source {name!r}. Its sources are: {names}.")

    @field_validator("name")
    @classmethod
    def _name_is_a_folder_name(cls, name: str) -> str:
        if not re.fullmatch(r"[^./\\\x00-\x1f][^/\\\x00-\x1f]{0,99}", name):
            raise ValueError("it names a folder: use 1 to 100 characters, no slash, no leading dot")
        return name

    @field_validator("language")
    @classmethod
    def _lower_case(cls, language: str | None) -> str | None:
        return language and language.strip().lower()

    @model_validator(mode="after")
    def _slugs_differ(self) -> "Recipe":
        names: dict[str, str] = {}
        for source in self.sources:
            if source.slug in names:
                raise ValueError(
                    f"the sources {names[source.slug]!r} and {source.name!r} would both be "
                    f"stored as {source.slug!r}; rename one"
                )
            names[source.slug] = source.name
        return self
