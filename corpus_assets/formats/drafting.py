"""A first recipe for some files and folders."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice
from pathlib import Path
from typing import Any

import tomli_w

from corpus_assets.errors import UserError
from corpus_assets.formats import naming
from corpus_assets.formats.guessing import Guess, NoDocumentsError, guess, has_text, url_fields
from corpus_assets.formats.inspection import SAMPLED_FILES
from corpus_assets.formats.members import data_files, member_names
from corpus_assets.inputs import InputFile
from corpus_assets.inputs.local import match_local
from corpus_assets.recipe.model import slugify
from corpus_assets.recipe.reading import Reading

PUBLIC_TOKENIZER = "hf://openai-community/gpt2@main/tokenizer.json"
# With more kinds of name than this, files are taken to be alike if their extensions are.
_MOST_SERIES = 50
_UNKNOWN = "is in no known format"
Skipped = dict[str, str]
"""Why each file is left out."""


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
    skipped: Skipped = {}
    loose = [file for path in paths if not path.is_dir() for file in _files(path)]
    drafts = [
        _Draft(_common_name(series), [file.name for file in series], found)
        for series, found in _guessed(loose, settings, skipped)
    ]
    for folder in filter(Path.is_dir, paths):
        drafts += _folder_drafts(folder, settings, skipped)
    if not drafts:
        example = "".join(f": {name} {why}" for name, why in islice(skipped.items(), 1))
        raise UserError(
            f"Found no documents in {', '.join(map(str, paths[:5]))}{example}.\nThe formats are "
            f"{', '.join(naming.FORMATS)}, also compressed or in a .tar or .zip."
        )
    name = slugify(drafts[0].name).replace("_", "-") if len(drafts) == 1 else "my-corpus"
    lines = ["# Paths are relative to this file: save it in the folder where init was run."]
    for why in dict.fromkeys(skipped.values()):
        left_out = [file for file in skipped if skipped[file] == why]
        more = f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else ""
        lines.append(_comment(f"Left out, as it {why}: {', '.join(left_out[:5])}{more}"))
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


def _known(files: list[InputFile], skipped: Skipped) -> list[InputFile]:
    known = []
    defaults = Reading()
    for file in files:
        if not naming.is_clutter(file.name, defaults):
            if naming.layers(file.name)[1] in naming.FORMATS | naming.ARCHIVES:
                known.append(file)
            else:
                skipped[file.name] = _UNKNOWN
    return data_files(known, defaults)


def _extension(name: str) -> str:
    suffixes = Path(name).suffixes
    return "".join(suffixes[-2:] if suffixes[-1].lower() in naming.CODECS else suffixes[-1:])


def _guessed(
    files: list[InputFile], settings: dict[str, Any], skipped: Skipped
) -> Iterator[tuple[list[InputFile], Guess]]:
    """Files whose names differ only in their numbers, or all text files, and how to read them."""

    def by_name(file: InputFile) -> str:
        return "" if _format(file.name) == "text" else re.sub(r"\d+", "0", file.name)

    files = _known(files, skipped)
    are_many = len(set(map(by_name, files))) > _MOST_SERIES
    series = defaultdict(list)
    for file in files:
        series[_extension(file.name) if are_many else by_name(file)].append(file)
    for alike in series.values():
        for members in _member_choices(alike, skipped):
            yield from _by_layout(alike, settings | members, skipped)


def _format(name: str) -> str | None:
    extension = naming.layers(name)[1]
    return naming.FORMATS.get(extension) or naming.ARCHIVES.get(extension)


def _member_choices(files: list[InputFile], skipped: Skipped) -> list[dict[str, Any]]:
    """If archives hold a mixture, a `members` setting for each format in them."""
    archives = [file for file in files if _format(file.name) in naming.ARCHIVES.values()]
    names = [f"{file.name}/{name}" for file in _spread(archives) for name in member_names(file)]
    globs = defaultdict(set)
    for name in filterfalse(naming.is_note, names):
        globs[_format(name)].add(_format(name) and f"*{_extension(name)}")
    # `members` holds for archives within archives too, and those are not listed.
    if (len(globs) < 2 and None not in globs) or globs.keys() & naming.ARCHIVES.values():
        return [{}]
    skipped |= {name: _UNKNOWN for name in names if not _format(name)}
    return [{"members": sorted(filter(None, found))} for kind, found in globs.items() if kind]


def _spread(files: list[InputFile]) -> list[InputFile]:
    return files[:: -(-len(files) // SAMPLED_FILES) or 1]


def _by_layout(
    files: list[InputFile], settings: dict[str, Any], skipped: Skipped
) -> Iterator[tuple[list[InputFile], Guess]]:
    """A series as one, unless a sample of it shows that its files have different fields."""
    groups: list[tuple[list[InputFile], Guess]] = []
    for index, file in enumerate(files):
        if alike := next((alike for alike, found in groups if has_text(file, found)), None):
            alike.append(file)
            continue
        try:
            found = guess(file, **settings)
        except NoDocumentsError as why:
            skipped["/".join([file.name, *settings.get("members", [])[:1]])] = str(why)
            continue
        if found is None:
            continue
        rest = files[index + 1 :]
        if not groups and all(has_text(other, found) for other in _spread(rest)):
            yield [file, *rest], found
            return
        groups.append(([file], found))
    yield from groups


def _folder_drafts(folder: Path, settings: dict[str, Any], skipped: Skipped) -> Iterator[_Draft]:
    """One source if all files are read alike, and else one for each way of reading them."""
    everything = _files(folder)
    skipped_before = len(skipped)
    groups: dict[str, tuple[list[InputFile], Guess]] = {}
    for series, found in _guessed(everything, settings, skipped):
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
