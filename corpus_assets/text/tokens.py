"""Token ids of texts: no BOS, truncation or padding, whatever the tokenizer's file says."""

import json
import re
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import numpy.typing as npt
import pyarrow as pa

from corpus_assets.text.buffers import Offsets, string_buffers, strings_from
from corpus_assets.text.token_memo import TokenMemo, counts_by_length, joined_pieces

# Whatever tells pre-tokenizers and normalizers apart: case, marks, digits, spaces, scripts.
_PROBES = [
    "Καλημέρα, ΚΌΣΜΕ! Ἐν ἀρχῇ ἦν ὁ λόγος· ε\u0301να 2024 1234567 3,14 ½ ﬁ ①.\n\nΤο 1ο ΦΕΚ Α’/99",
    " Добрий день, п'ять їжаків — м’яч.\r\n\tI'LL say it's camelCase_snake x2y HTTP/2 a@b.c",
    "  two  spaces   \n \n\n/ ...!!! (a)[b] \u00a0\u0085\u3000\u200b 漢字かな 👩‍🔬 \x00 end ",
    "word",
    " ",
    "",
]
_ADDED_TOKENS_PROBED = 2000
# gigatoken remembers every word that it has met, so it is loaded anew after this much text.
_BYTES_BETWEEN_RELOADS = 500_000_000


class TokenIds(NamedTuple):
    """Text i has the tokens ids[offsets[i]:offsets[i + 1]]."""

    ids: npt.NDArray[np.uint32]
    offsets: Offsets


class Encoder:
    def __call__(self, texts: pa.Array) -> TokenIds:
        raise NotImplementedError

    def count(self, texts: pa.Array) -> Offsets:
        return np.diff(self(texts).offsets)


class PlainEncoder(Encoder):
    """The `tokenizers` library, which defines the right result and knows every kind of model."""

    def __init__(self, definition: str) -> None:
        from tokenizers import Tokenizer

        settings = json.loads(definition) | {"truncation": None, "padding": None}
        if settings["model"].get("dropout"):
            settings["model"]["dropout"] = None
        tokenizer: Any = Tokenizer.from_str(json.dumps(settings))
        # Version 1 encodes only when compiled; transformers keeps some users on 0.23.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def __call__(self, texts: pa.Array) -> TokenIds:
        encodings = self.tokenizer.encode_batch(texts.to_pylist(), add_special_tokens=False)
        offsets = np.cumsum([0, *map(len, encodings)], dtype=np.int64)
        ids = chain.from_iterable(encoding.ids for encoding in encodings)
        return TokenIds(np.fromiter(ids, np.uint32, offsets[-1]), offsets)


class FastEncoder(Encoder):
    """gigatoken, which reads Arrow's buffers in place and knows the common kinds of BPE."""

    def __init__(self, definition: str) -> None:
        self._definition = definition
        self._load()

    def count(self, texts: pa.Array) -> Offsets:
        self._limit_memory(texts)
        return self._memo(texts) if self._memo else self._count(texts)

    def _count(self, texts: pa.Array) -> Offsets:
        return np.diff(self._encode(texts).offsets)

    def _count_pieces(self, pieces: pa.Array) -> Offsets:
        """gigatoken is a third faster on long texts than on their words one by one."""
        if self._token_bytes is not None:
            data, offsets = string_buffers(pieces)
            ids = self._encode(strings_from(data, joined_pieces(data, offsets))).ids
            counts = np.empty(len(pieces), np.int64)
            if counts_by_length(ids, self._token_bytes, offsets, counts):
                return counts
        return self._count(pieces)

    @cached_property
    def _token_bytes(self) -> Offsets | None:
        """Each token's length, if a text's tokens spell it exactly."""
        settings = _settings(self._definition)
        added = settings.added_tokens or []
        adds_space = b'"add_prefix_space":true' in msgspec.json.encode(settings.pre_tokenizer)
        if settings.normalizer or adds_space or any(token.get("lstrip") for token in added):
            return None
        spelt = self._backend.vocab | {token["id"]: token["content"].encode() for token in added}
        lengths = np.zeros(max(spelt) + 1, np.int64)
        lengths[list(spelt)] = list(map(len, spelt.values()))
        return lengths

    @cached_property
    def _memo(self) -> TokenMemo | None:
        # SentencePiece merges across spaces, and an added token may hold or swallow one.
        splits_at_spaces = type(self._backend).__name__ == "BPETokenizer" and not any(
            token.get("rstrip") or re.search(r"\s", token["content"])
            for token in _added_tokens(self._definition)
        )
        return TokenMemo(self._count_pieces) if splits_at_spaces else None

    def _load(self) -> None:
        import gigatoken

        self._backend = gigatoken.Tokenizer.from_json(self._definition).backend
        self._bytes_encoded = 0

    def _limit_memory(self, texts: pa.Array) -> None:
        """By whole texts, not by what the memo passes on, which is all new words."""
        if self._bytes_encoded > _BYTES_BETWEEN_RELOADS:
            self._load()
        self._bytes_encoded += texts.nbytes

    def __call__(self, texts: pa.Array) -> TokenIds:
        self._limit_memory(texts)
        return self._encode(texts)

    def _encode(self, texts: pa.Array) -> TokenIds:
        import awkward as ak

        data, offsets = string_buffers(texts)
        content = ak.contents.NumpyArray(
            data[offsets[0] : offsets[-1]], parameters={"__array__": "byte"}
        )
        strings = ak.contents.ListOffsetArray(
            ak.index.Index64(offsets - offsets[0]), content, parameters={"__array__": "bytestring"}
        )
        encoded = self._backend.encode_batch(ak.Array(strings), parallel=False).layout
        return TokenIds(np.asarray(encoded.content.data), np.asarray(encoded.offsets.data))


class _Settings(msgspec.Struct):
    added_tokens: list[dict[str, Any]] | None = None
    normalizer: Any = None
    pre_tokenizer: Any = None


def _settings(definition: str) -> _Settings:
    return msgspec.json.decode(definition, type=_Settings)


def _added_tokens(definition: str) -> list[dict[str, Any]]:
    return _settings(definition).added_tokens or []


def fast_encoder_agrees(definition: str) -> bool:
    """Whether gigatoken may stand in: it ignores some settings of a tokenizer without a word."""
    plain = PlainEncoder(definition)
    added = [token["content"] for token in _added_tokens(definition)]
    in_context = [f"a{token}b  {token}  c{token}" for token in added[:_ADDED_TOKENS_PROBED]]
    probes = pa.array([*_PROBES, *in_context], pa.large_string())
    try:
        fast = FastEncoder(definition)(probes)
    except (RuntimeError, ValueError):
        return False
    right = plain(probes)
    return np.array_equal(fast.ids, right.ids) and np.array_equal(fast.offsets, right.offsets)
