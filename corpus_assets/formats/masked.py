"""Masking addresses in fields other than the text, however deep in JSON they lie."""

from collections.abc import Sequence

import msgspec
import numpy as np
import polars as pl

from corpus_assets.formats import dotted
from corpus_assets.formats import json_values as jv
from corpus_assets.text import masking

_ANY_JSON = msgspec.json.Decoder(msgspec.Raw)


def mask_strings(values: pl.Series, ip_exemptions: bool) -> pl.Series:
    """A string that holds JSON is masked as JSON, so that it stays valid and hides nothing."""

    def mask_plain(plain: pl.Series) -> pl.Series:
        return pl.Series(masking.mask(plain.to_arrow(), ip_exemptions).texts)

    def mask_suspects(suspects: pl.Series) -> pl.Series:
        is_json = suspects.str.contains(r'^\s*[\[{"]').to_numpy().copy()
        at = np.flatnonzero(is_json)
        is_json[at] = [_is_json(value) for value in suspects.gather(at).cast(pl.Binary)]
        suspects = jv.changed(suspects, pl.Series(~is_json), mask_plain)
        return jv.changed(suspects, pl.Series(is_json), lambda v: _mask_json(v, ip_exemptions))

    if jv.is_absent(values):
        return values
    return jv.changed(values, _is_suspect(values), mask_suspects)


def mask_objects(objects: pl.Series, verbatim: Sequence[str], ip_exemptions: bool) -> pl.Series:
    """Mask every string of some JSON objects but those at the `verbatim` paths."""
    if jv.is_absent(objects):
        return objects
    masked = jv.changed(objects, _is_suspect(objects), lambda v: _mask_json(v, ip_exemptions))
    at = jv.where(masked != objects)
    if not verbatim or not len(at):
        return masked
    restored = masked.gather(at).cast(pl.Binary).to_list()
    originals = objects.gather(at).cast(pl.Binary).to_list()
    for path in (name.split(".") for name in verbatim):
        restored = [dotted.edit(v, path, o) for v, o in zip(restored, originals, strict=True)]
    return jv.replaced(masked, at, jv.from_buffers(restored).cast(pl.String))


def _is_suspect(values: pl.Series) -> pl.Series:
    """Whether a string, or any string in the JSON that it may hold, can have an address.

    Any escape but that of a quote can hide one from a scan, and so can an exemption's context.
    """
    scanned = pl.Series(masking.mask(values.to_arrow(), ip_exemptions=False).texts)
    return (scanned != values) | values.str.contains(r'\\[^"]')


def _is_json(value: bytes) -> bool:
    try:
        jv.leniently(_ANY_JSON, value)
    except jv.INVALID:
        return False
    return True


def _mask_json(values: pl.Series, ip_exemptions: bool) -> pl.Series:
    tokens, counts = jv.tokens_of(values)
    at = jv.where(tokens.str.starts_with('"') & _is_suspect(tokens))
    if not len(at):
        return values
    before = jv.unquote(tokens.gather(at))
    after = mask_strings(before, ip_exemptions)
    differ = jv.where(before != after)
    if not len(differ):
        return values
    at = at[differ]
    following = tokens.shift(-1).gather(at)
    owner = np.searchsorted(np.cumsum(counts), at, side="right")
    masked = _distinct_keys(after.gather(differ), following.str.contains(r"^\s*:"), owner)
    return jv.join_runs(jv.replaced(tokens, at, jv.encode(masked)), counts, "")


def _distinct_keys(strings: pl.Series, is_key: pl.Series, owner: jv.Indexes) -> pl.Series:
    """Number the keys of one value that masking made equal, or a parser would keep only one."""
    if not is_key.any():
        return strings
    frame = pl.DataFrame({"string": strings, "is_key": is_key, "owner": owner})
    nth = pl.col("is_key").cum_sum().over("owner", "string")
    numbered = pl.when(pl.col("is_key") & (nth > 1)).then(pl.format("{}#{}", "string", nth))
    return frame.select(numbered.otherwise("string")).to_series()
