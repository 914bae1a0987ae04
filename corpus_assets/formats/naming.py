"""What a file's name says about its content."""

import re
from pathlib import PurePosixPath

from corpus_assets.errors import UserError
from corpus_assets.recipe.reading import Reading

CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".zstd": "zstd", ".xz": "xz"}
COMPRESSED_TARS = {".tgz": "gzip", ".tbz2": "bz2", ".tzst": "zstd", ".txz": "xz"}
ARCHIVES = {".tar": "tar", ".zip": "zip"}
FORMATS = {
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson", ".jsonlines", ".json"), "json"),
    **dict.fromkeys((".csv", ".tsv", ".tab"), "csv"),
    **dict.fromkeys((".txt", ".md", ".markdown"), "text"),
}

# What systems and writers leave behind, and what people keep beside their data.
_LEFTOVER = re.compile(
    r"\..*|~\$.*|_success|_(common_)?metadata|thumbs\.db|desktop\.ini", re.IGNORECASE
)
_COMPANION = re.compile(
    r"""(readme|licen[cs]e|copying|notice) | (md5|sha\d+)sums(\.txt)?
    | (tokenizer(_config)?|dataset_infos?|manifest)\.json
    | .*\.(toml|ya?ml|py|sh|ipynb|cff|md5|sha\d+|crc|png|jpe?g|gif|svg|webp|ico|css|js)""",
    re.VERBOSE | re.IGNORECASE,
)
_NOTE = re.compile(
    r"(readme|licen[cs]e|copying|notice|credits|citation|changelog|datasheet)\.(txt|md)",
    re.IGNORECASE,
)


def is_clutter(name: str, reading: Reading) -> bool:
    base = name.rpartition("/")[2]
    if "__MACOSX/" in name or _LEFTOVER.fullmatch(base):
        return True
    # Source code and the like are documents to someone who asks for every file as text.
    return reading.format != "text" and bool(_COMPANION.fullmatch(base))


def is_note(name: str) -> bool:
    """A README or the like: a document among text files, but not beside tables."""
    return bool(_NOTE.fullmatch(name.rpartition("/")[2]))


def layers(name: str) -> tuple[str | None, str]:
    """A file's codec, and the extension of what it holds."""
    path = PurePosixPath(name.lower())
    if path.suffix in COMPRESSED_TARS:
        return COMPRESSED_TARS[path.suffix], ".tar"
    if path.suffix in CODECS:
        return CODECS[path.suffix], PurePosixPath(path.stem).suffix
    return None, path.suffix


def kind_of(name: str, reading: Reading) -> str:
    """The format or the kind of archive."""
    extension = layers(name)[1]
    kind = ARCHIVES.get(extension) or reading.format or FORMATS.get(extension)
    if kind is None:
        raise UserError(
            f"{name} is in no known format (.parquet, .jsonl, .json, .csv, .tsv, .txt, .md; "
            ".gz, .bz2, .zst, .xz; .tar, .zip).\nLeave it out with a narrower `files` "
            '(in an archive: members = "*.jsonl"), or set `format`.'
        )
    return kind
