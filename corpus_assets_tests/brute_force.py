"""Deduplication as the method states it, comparing every pair."""

import unicodedata
from itertools import groupby


def slow_words(text):
    def in_word(character):
        return unicodedata.category(character)[0] in "LMN" and character != "\u02bc"

    folded = unicodedata.normalize("NFC", text).casefold()
    return tuple("".join(run) for inside, run in groupby(folded, in_word) if inside)


def slow_shingles(words, size=5):
    return {hash(words[start : start + size]) for start in range(len(words) - size + 1)}


def duplicates(ranked, threshold=0.85, size=5):
    """From (name, text) pairs, best first: each removed name's (kept name, reason, jaccard)."""
    kept, removed = [], {}
    for name, text in ranked:
        words = slow_words(text)
        shingles = slow_shingles(words, size)
        for other_name, other_text, other_words, other_shingles in kept:
            common = len(shingles & other_shingles)
            jaccard = common / (len(shingles) + len(other_shingles) - common) if common else 0
            if text == other_text:
                removed[name] = (other_name, "exact", 1.0)
            elif words and words == other_words:
                removed[name] = (other_name, "normalized", 1.0)
            elif jaccard >= threshold:
                removed[name] = (other_name, "near", jaccard)
            else:
                continue
            break
        else:
            kept.append((name, text, words, shingles))
    return removed
