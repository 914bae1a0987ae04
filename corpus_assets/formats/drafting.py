"""A first recipe for some files and folders."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomli_w

from corpus_assets.errors import UserError
from corpus_assets.formats import naming
from corpus_assets.formats.guessing import Guess, guess, url_fields
from corpus_assets.formats.members import data_files
from corpus_assets.inputs import InputFile
from corpus_assets.inputs.local import match_local
from corpus_assets.recipe.model import slugify
from corpus_assets.recipe.reading import Reading

PUBLIC_TOKENIZER = "hf://openai-community/gpt2@main/tokenizer.json"
# With more kinds of name than this, files are taken to be alike if their extensions are.
_MOST_SERIES = 50


@dataclass
class _Draft:
    name: str
    files: list[str]
    guess: Guess


def draft_recipe(paths: Sequence[Path], encoding: str = "utf-8") -> str:
    """TOML with a source for each folder or series of files, whose paths are as given."""
    try:
        settings = Reading(encoding=encoding).model_dump(exclude_defaults=True)
    except ValueError:
        raise UserError(f"{encoding!r} is not an encoding; some are utf-16 and cp1253.") from None
    skipped: list[str] = []
    loose = [file for path in paths if not path.is_dir() for file in _files(path)]
    drafts = [
        _Draft(_common_name(series), [file.name for file in series], found)
        for series, found in _guessed(_known(loose, skipped), settings)
    ]
    for folder in filter(Path.is_dir, paths):
        drafts += _folder_drafts(folder, settings, skipped)
    if not drafts:
        raise UserError(
            f"Found no documents in {', '.join(map(str, paths[:5]))}. The formats are "
            f"{', '.join(naming.FORMATS)}, also compressed or in a .tar or .zip."
        )
    name = slugify(drafts[0].name).replace("_", "-") if len(drafts) == 1 else "my-corpus"
    lines = ["# Paths are relative to this file: save it in the folder where init was run."]
    if skipped:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        lines.append(_comment(f"Left out, in no known format: {', '.join(skipped[:5])}{more}"))
    lines.append(_pair("name", name))
    if 2 * sum(draft.guess.is_greek for draft in drafts) > len(drafts):
        lines.append(_pair("language", "el"))
    lines += ["", "[tokens]", *_tokenizer_lines(paths)]
    slugs: set[str] = set()
    for draft in drafts:
        names = (f"{draft.name}-{n}" if n > 1 else draft.name for n in range(1, len(drafts) + 1))
        name = next(name for name in names if slugify(name) not in slugs)
        slugs.add(slugify(name))
        lines += ["", "[[source]]", _pair("name", name), *_source_lines(draft)]
    return "\n".join(lines) + "\n"


def _files(path: Path) -> list[InputFile]:
    """The files that a path names, each named by a path that works from here."""
    files = []
    for match in match_local(str(path), Path.cwd(), (), None):
        real = Path(match.path)
        if path.is_dir():
            name = str(path / real.relative_to(path.resolve()))
        else:
            name = str(path if path.exists() else real)
        if not real.is_file():
            raise UserError(f"{name} is a broken link. Mend or remove it.")
        files.append(InputFile(name, real, real.stat().st_size, sha256=""))
    return files


def _known(files: list[InputFile], skipped: list[str]) -> list[InputFile]:
    known = []
    defaults = Reading()
    for file in files:
        if not naming.is_clutter(file.name, defaults):
            if naming.layers(file.name)[1] in naming.FORMATS | naming.ARCHIVES:
                known.append(file)
            else:
                skipped.append(file.name)
    return data_files(known, defaults)


def _extension(name: str) -> str:
    suffixes = Path(name).suffixes
    return "".join(suffixes[-2:] if suffixes[-1].lower() in naming.CODECS else suffixes[-1:])


def _guessed(
    files: list[InputFile], settings: dict[str, Any]
) -> Iterator[tuple[list[InputFile], Guess]]:
    """Files whose names differ only in their numbers, or all text files, and how to read them."""

    def by_name(file: InputFile) -> str:
        is_text = naming.FORMATS.get(naming.layers(file.name)[1]) == "text"
        return "" if is_text else re.sub(r"\d+", "0", file.name)

    are_many = len(set(map(by_name, files))) > _MOST_SERIES
    series = defaultdict(list)
    for file in files:
        series[_extension(file.name) if are_many else by_name(file)].append(file)
    for alike in series.values():
        if found := next(filter(None, (guess(file, **settings) for file in alike)), None):
            yield alike, found


def _folder_drafts(folder: Path, settings: dict[str, Any], skipped: list[str]) -> Iterator[_Draft]:
    """One source if all files are read alike, and else one for each way of reading them."""
    everything = _files(folder)
    skipped_before = len(skipped)
    groups: dict[str, tuple[list[InputFile], Guess]] = {}
    for series, found in _guessed(_known(everything, skipped), settings):
        groups.setdefault(repr(found.settings), ([], found))[0].extend(series)
    name = folder.resolve().name or "documents"
    for files, found in groups.values():
        extensions = tuple(sorted({_extension(file.name) for file in files}))
        globbed = [file for file in everything if file.name.endswith(extensions)]
        if len(groups) == 1 and len(skipped) == skipped_before and folder.resolve() != Path.cwd():
            patterns = [str(folder)]
        elif set(data_files(globbed, Reading())) == set(files):
            patterns = [str(folder / f"**/*{extension}") for extension in extensions]
        else:
            patterns = [file.name for file in files]
        yield _Draft(name if len(groups) == 1 else _common_name(files), patterns, found)


def _common_name(files: list[InputFile]) -> str:
    stems = [Path(file.name).name.removesuffix(_extension(file.name)) for file in files]
    shared = os.path.commonprefix(stems)  # noqa: RUF071 (these are names, not paths)
    common = shared if len(stems) == 1 else shared.rstrip("-_. 0123456789")
    return common or files[0].path.parent.name or "documents"


def _tokenizer_lines(paths: Sequence[Path]) -> list[str]:
    folders = [path if path.is_dir() else path.parent for path in paths]
    for folder in [*folders, *(folder.parent for folder in folders), Path()]:
        if (folder / "tokenizer.json").is_file():
            return [_pair("tokenizer", str(folder / "tokenizer.json"))]
    return [
        "# Put your model's tokenizer here: the path or hf:// address of its tokenizer.json.",
        _pair("tokenizer", PUBLIC_TOKENIZER),
    ]


def _source_lines(draft: _Draft) -> list[str]:
    lines = [_pair("files", draft.files[0] if len(draft.files) == 1 else draft.files)]
    if len(draft.guess.fields) > 1:
        lines.append(_comment(f"Its fields: {', '.join(draft.guess.fields)}"))
    lines += [_pair(key, value) for key, value in draft.guess.settings.items()]
    if urls := url_fields(draft.guess.fields):
        lines.append(_comment(f"{_pair('verbatim', urls)}  # to leave these unmasked"))
    lines.append('# license = "cc-by-4.0"  # the card lists it, and a public release needs it')
    return lines


def _pair(key: str, value: Any) -> str:
    return tomli_w.dumps({key: value}).rstrip()


def _comment(text: str) -> str:
    """One line, whatever the names in it hold."""
    return "# " + re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)
