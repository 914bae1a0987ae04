"""The recipe's tokenizer, as something that a task can carry to a worker."""

import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TypeVar

import pyarrow as pa

from corpus_assets.errors import UserError
from corpus_assets.inputs import InputFile
from corpus_assets.recipe import Recipe
from corpus_assets.stage import Wanted
from corpus_assets.text.buffers import Offsets
from corpus_assets.text.tokens import (
    Encoder,
    FastEncoder,
    PlainEncoder,
    TokenIds,
    fast_encoder_agrees,
)
from corpus_assets.workspace.outputs import Pin

File = TypeVar("File", InputFile, Pin)

_loaded = threading.local()


@dataclass(frozen=True)
class TokenizerFile:
    path: Path
    sha256: str
    fast: bool

    def encode(self, texts: pa.Array) -> TokenIds:
        return self._encoder()(texts)

    def count(self, texts: pa.Array) -> Offsets:
        return self._encoder().count(texts)

    def _encoder(self) -> Encoder:
        """Each worker loads the tokenizer once, and gains from the words that it has met."""
        if getattr(_loaded, "sha256", None) != self.sha256:
            kind = FastEncoder if self.fast else PlainEncoder
            _loaded.encoder, _loaded.sha256 = kind(self.path.read_text("utf-8")), self.sha256
        return _loaded.encoder


def wanted_tokenizer(recipe: Recipe) -> Wanted:
    return Wanted(recipe.tokens.location)


def tokenizer_among(files: list[File]) -> File:
    """The file that the recipe names, or the tokenizer.json in the folder that it names."""
    named = [file for file in files if len(files) == 1 or Path(file.name).name == "tokenizer.json"]
    if len(named) != 1:
        raise UserError(
            f"[tokens] tokenizer matches {len(files):,} files. Name one tokenizer.json file."
        )
    return named[0]


def open_tokenizer(files: list[InputFile]) -> TokenizerFile:
    return _open(tokenizer_among(files))


@cache
def _open(file: InputFile) -> TokenizerFile:
    try:
        fast = fast_encoder_agrees(file.path.read_text("utf-8"))
    except Exception as error:  # tokenizers 0.23 raises the bare class.
        raise UserError(
            f"{file.name} is not a tokenizer that the tokenizers library loads "
            f"({type(error).__name__}: {str(error)[:200]}). Name your model's tokenizer.json."
        ) from None
    return TokenizerFile(file.path, file.sha256, fast)
