"""What export needs to know of the tokenizer: its end token, and how wide its ids are."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from corpus_assets.errors import UserError
from corpus_assets.export.megatron import token_type
from corpus_assets.inputs import InputFile
from corpus_assets.recipe import Recipe
from corpus_assets.recipe.location import Location, is_web
from corpus_assets.stage import Files, Wanted
from corpus_assets.text.tokens import PlainEncoder
from corpus_assets.tokenizer import TokenizerFile, open_tokenizer, wanted_tokenizer

CONVENTIONAL_END_TOKENS = ("</s>", "<|endoftext|>", "<|end_of_text|>", "<eos>")
_CONFIG = "tokenizer_config.json"
_ADVICE = "Set [export] end_token to the token that ends a document."


@dataclass(frozen=True)
class Vocabulary:
    end_token: str
    end_id: int
    dtype: str


class _AddedToken(msgspec.Struct):
    content: str


class _Config(msgspec.Struct):
    eos_token: str | _AddedToken | None = None


def wanted_files(recipe: Recipe) -> dict[str, Wanted]:
    wanted, address = {"tokenizer": wanted_tokenizer(recipe)}, recipe.tokens.tokenizer
    if not is_web(address) and address.rpartition("/")[2] == "tokenizer.json":
        # The pattern matches the tokenizer too, so a missing config is no error.
        beside = Location(files=(f"{address.removesuffix('.json')}*.json",))
        wanted["tokenizer config"] = Wanted(beside, _is_config)
    return wanted


def _is_config(name: str) -> bool:
    return name.rpartition("/")[2] == _CONFIG


def read_vocabulary(files: Files, end_token: str | None) -> Vocabulary:
    tokenizer = open_tokenizer(files["tokenizer"])
    fetched = (file for group in files.values() for file in group)
    config = next((f for f in fetched if f.path == tokenizer.path.with_name(_CONFIG)), None)
    return _read(tokenizer, config, end_token)


@cache
def _read(file: TokenizerFile, config: InputFile | None, token: str | None) -> Vocabulary:
    definition = file.path.read_text("utf-8")
    ids: dict[str, int] = PlainEncoder(definition).tokenizer.get_vocab()
    named_by = "[export] end_token"
    if token is None and config:
        token, named_by = _configured(config.path), f"The eos_token of {config.name}"
    if token is None:
        added = msgspec.json.decode(definition).get("added_tokens") or []
        token = _conventional({one["content"] for one in added if one.get("special")}, ids)
    if token not in ids:
        raise UserError(f"{named_by}, {token!r}, is not in the tokenizer. {_ADVICE}")
    return Vocabulary(token, ids[token], token_type(max(ids.values())))


def _configured(path: Path) -> str | None:
    try:
        token = msgspec.json.decode(path.read_bytes(), type=_Config).eos_token
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UserError(f"{path} can't be read ({error}). {_ADVICE}") from None
    return token.content if isinstance(token, _AddedToken) else token


def _conventional(special: set[str], ids: dict[str, int]) -> str:
    """Special tokens come first, as a vocabulary may also have learnt `</s>` from HTML."""
    present = [token for token in CONVENTIONAL_END_TOKENS if token in ids]
    found = [token for token in present if token in special] or present
    if len(found) == 1:
        return found[0]
    has = " and ".join(found) if found else f"none of {', '.join(CONVENTIONAL_END_TOKENS)}"
    raise UserError(f"The tokenizer has {has}, and no {_CONFIG} names its eos_token. {_ADVICE}")
