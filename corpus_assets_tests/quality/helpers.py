from fractions import Fraction
from math import floor, isfinite


def slow_buckets(scores, weights, invert=False):
    """The definition, word for word."""
    sign = -1 if invert else 1
    present = [(sign * s, w) for s, w in zip(scores, weights, strict=True) if is_score(s)]
    total = sum(weight for _, weight in present)
    return [
        floor(20 * Fraction(sum(w for other, w in present if other < sign * score), total))
        if is_score(score)
        else None
        for score in scores
    ]


def is_score(value):
    return value is not None and isfinite(value)


def with_scores(project, *scores, **settings):
    project.settings["quality"] = {"score": list(scores), **settings}
    return project


def model(name, folder, **settings):
    return {"name": name, "model": str(folder), **settings}


def column(name, **settings):
    return {"name": name, "column": name, **settings}
