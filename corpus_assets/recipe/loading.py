"""From a TOML file or a built-in name to a recipe."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from corpus_assets.errors import UserError
from corpus_assets.recipe.base import UnknownKey
from corpus_assets.recipe.model import Recipe, Source

BUILT_IN_FOLDER = Path(__file__).parent.parent / "builtin"
_TOP_LEVEL_VALUES = ("title", "description", "language", "chunk_bytes")


def built_in_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUILT_IN_FOLDER.glob("*.toml"))}


def recipe_path(name: str | Path) -> Path:
    """The file that a RECIPE argument stands for."""
    path = Path(name).expanduser()
    if path.is_file():
        return path.absolute()
    built_in = built_in_recipes()
    if str(name) not in built_in:
        raise UserError(
            f"There is no recipe file {name}. Name a TOML file or one of: {', '.join(built_in)}."
        )
    return built_in[str(name)]


def load_recipe(name: str | Path) -> Recipe:
    path = recipe_path(name)
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        recipe = Recipe.model_validate(table)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    except ValidationError as error:
        raise UserError(f"{path}: {_first_problem(error, table)}.") from None
    # A built-in recipe's own files lie beside it; those that users supply lie where they work.
    brings_no_files = path.parent == BUILT_IN_FOLDER and not path.with_suffix("").is_dir()
    recipe._folder = Path.cwd() if brings_no_files else path.parent
    return recipe


def _first_problem(error: ValidationError, table: Any) -> str:
    """Say where the problem is in the recipe's own terms: its keys and its sources' names."""
    problems = error.errors()
    problem = next((p for p in problems if p["type"] == "value_error"), problems[0])
    place = []
    for step in problem["loc"]:
        if isinstance(table, list) and isinstance(step, int):
            table = table[step]
            name = table.get("name") if isinstance(table, dict) else None
            place.append(repr(name) if name else f"number {step + 1}")
        elif isinstance(table, dict) and step in table:
            table = table[step]
            place.append(str(step))
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        key = problem["loc"][-1]
        hint = ': [tokens] tokenizer = "tokenizer.json"' if key == "tokens" else ""
        message = f"add the required key {key!r}{hint}"
    elif problem["type"] == "model_type":
        message = "this should be a table: keys under a [heading], or { key = value }"
    elif problem["type"] == "tuple_type" and isinstance(table, dict):
        message = "this should be a list (a list of tables has [[double brackets]])"
    elif problem["type"] == "tuple_type":
        message = "this should be a list, or a string in quotes"
    elif isinstance(cause := problem.get("ctx", {}).get("error"), UnknownKey):
        # TOML puts a key that is added at the end of the file into the last table.
        if place and cause.key in _TOP_LEVEL_VALUES:
            message += f". The recipe's own {cause.key!r} goes at the top, above every [heading]"
        elif not place and cause.key in Source.model_fields:
            message += f". A source's {cause.key!r} goes under its [[source]]"
    return f"in {' '.join(place)}: {message}" if place else message
