"""What a worker does before its first chunk comes, while the run is still getting ready."""

import numpy as np
import pyarrow as pa

from corpus_assets.text.greek import greek_scores
from corpus_assets.text.masking import mask
from corpus_assets.text.minhash import signatures
from corpus_assets.text.mojibake import clean_and_score
from corpus_assets.text.shingles import shingle_sets
from corpus_assets.text.words import word_hashes

_SAMPLE = "<b>Ένα</b>  κείμενο &amp; (cid:1) ƀ….\r\n\n\nμε ε\u0301να a@example.org"


def load_kernels() -> None:
    """Importing this module loads every stage; the calls load machine code and build tables."""
    texts = pa.array([_SAMPLE], pa.large_string())
    greek_scores(texts)
    clean_and_score(texts)
    mask(texts)
    words = word_hashes(texts)
    signatures(words, 1, np.ones((2, 1), np.uint32))
    shingle_sets(words, 1)
