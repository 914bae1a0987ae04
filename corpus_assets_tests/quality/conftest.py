import pytest

from corpus_assets_tests.hub.stand_in import hub

__all__ = ["hub"]


@pytest.fixture(scope="session")
def tiny():
    for library in ("torch", "transformers"):
        pytest.importorskip(library, reason='model scores need the extra: pip install ".[quality]"')
    from corpus_assets_tests.quality import tiny_models

    return tiny_models


@pytest.fixture(scope="session")
def heads(tiny, tmp_path_factory):
    """Three classifiers on one encoder."""
    return [tiny.save_model(tmp_path_factory.mktemp("head"), head) for head in (1, 2, 3)]
