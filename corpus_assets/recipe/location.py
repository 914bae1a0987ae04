"""Settings that say where files are."""

import re
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from corpus_assets.recipe.base import Settings, Strings

_WEB_HOST = re.compile(r"\w+://([^/?#]*@)?(\[[^/?#@]+\]|[^/?#@:]+)(:\d*)?([/?#]|$)")


def is_web(address: str) -> bool:
    return address.lower().startswith(("https://", "http://"))


def without_secrets(address: str) -> str:
    """A web address without its user, password and query; any other address as it is."""
    if not is_web(address):
        return address
    return re.split("[?#]", re.sub("://[^/]*@", "://", address, count=1))[0]


def _checked_sha256(value: str) -> str:
    if not re.fullmatch("[0-9a-fA-F]{64}", value):
        raise ValueError("a SHA-256 is 64 hexadecimal digits")
    return value.lower()


def _checked_address(pattern: str) -> str:
    if not pattern.strip() or "\0" in pattern:
        raise ValueError("a pattern is blank or holds a null character")
    # Messages can leave a credential out only of an address that is well formed.
    if re.match(r"\s+\w+://", pattern):
        raise ValueError("an address starts with a space")
    if re.match(r"hf://[^/]*@", pattern):
        raise ValueError("an hf:// address takes no credential; set HF_TOKEN")
    if is_web(pattern) and not _WEB_HOST.match(pattern):
        raise ValueError(
            "an address has no valid host; in a password, write / as %2F, ? as %3F and # as %23"
        )
    scheme = re.match(r"\w+://", pattern)
    if scheme and scheme[0] != "hf://" and not is_web(pattern):
        raise ValueError(f"{scheme[0]} can't be read; use a path, https:// or hf://")
    return pattern


def _checked_addresses(patterns: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(_checked_address, patterns))


Sha256 = Annotated[str, AfterValidator(_checked_sha256)]
Address = Annotated[str, AfterValidator(_checked_address)]


class Location(Settings):
    """Local globs, https:// addresses or hf:// globs."""

    files: Annotated[Strings, AfterValidator(_checked_addresses)] = Field(min_length=1)
    checksums: Address | None = None
    sha256: Sha256 | None = None
    download_from: str | None = None


class Audit(Settings):
    """Whose Hub repositories to audit, and since when."""

    organization: str = Field(min_length=1)
    cutoff: datetime

    @field_validator("cutoff", mode="before")
    @classmethod
    def _date_is_its_midnight(cls, cutoff: Any) -> Any:
        return datetime.combine(cutoff, time()) if type(cutoff) is date else cutoff

    @field_validator("cutoff")
    @classmethod
    def _utc_unless_stated(cls, cutoff: datetime) -> datetime:
        return cutoff if cutoff.tzinfo else cutoff.replace(tzinfo=UTC)
