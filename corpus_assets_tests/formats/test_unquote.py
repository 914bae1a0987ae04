import json
import random

import polars as pl

from corpus_assets.formats.json_values import as_text


def test_unquoting_equals_the_json_module():
    chance = random.Random(0)
    pieces = [*'"\\/\b\f\n\r\t\x01uα€\ufffd😀', "plain text " * 7]
    texts = ["".join(chance.choices(pieces, k=chance.randrange(12))) for _ in range(2000)]
    quoted = [json.dumps(t, ensure_ascii=chance.random() < 0.5).replace("/", "\\/") for t in texts]
    assert as_text(pl.Series([*quoted, None])).to_list() == [*texts, None]
