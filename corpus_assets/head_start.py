"""Starting the workers first of all, so that they load their code while the command loads its own.

Nothing heavy is imported before then.
"""

from contextlib import suppress
from pathlib import Path

from corpus_assets.errors import UserError
from corpus_assets.inputs import Inputs
from corpus_assets.progress import Progress
from corpus_assets.recipe import Recipe
from corpus_assets.workspace.outputs import Node
from corpus_assets.workspace.store import Workspace

_SAMPLE = "<b>Ένα</b>  κείμενο &amp; (cid:1) ƀ….\r\n\n\nμε ε\u0301να a@example.org"


def unread_bytes(recipe: Recipe, data: Path) -> int:
    """The size of the local sources that were never read, as far as a glance tells."""
    workspace, size = Workspace(data, recipe.name), 0
    inputs = Inputs(recipe.folder, workspace.pins, workspace.downloads, Progress())
    for source in recipe.sources:
        is_local = not any("://" in pattern for pattern in source.files)
        if is_local and not workspace.output(Node("documents", source.slug)):
            with suppress(UserError, OSError):  # The run itself reports it, with any others.
                size += inputs.total_size(source)
    return size


def load_kernels() -> None:
    """A worker's first task: load the machine code and build the tables that reading needs."""
    import numpy as np
    import pyarrow as pa

    import corpus_assets.sources.prepare  # noqa: F401
    from corpus_assets.text.greek import greek_scores
    from corpus_assets.text.masking import mask
    from corpus_assets.text.minhash import signatures
    from corpus_assets.text.mojibake import clean_and_score
    from corpus_assets.text.words import word_hashes

    texts = pa.array([_SAMPLE], pa.large_string())
    greek_scores(texts)
    clean_and_score(texts)
    mask(texts)
    signatures(word_hashes(texts), 1, np.ones((2, 1), np.uint32))
