"""The outside tables that cleaning and masking follow. An upgrade can change what they find."""

import unicodedata
from functools import cache
from importlib.metadata import version


@cache
def registry_versions() -> dict[str, str]:
    return {
        "Unicode version": unicodedata.unidata_version,
        "tlds version": version("tlds"),
        "python-stdnum version": version("python-stdnum"),
    }
