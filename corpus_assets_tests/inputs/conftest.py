import pytest

from corpus_assets.inputs import Inputs
from corpus_assets_tests.hub.stand_in import hub
from corpus_assets_tests.inputs.helpers import Watcher

__all__ = ["hub"]


@pytest.fixture
def base(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def watcher():
    return Watcher()


@pytest.fixture
def build(base, watcher):
    """Makes the `Inputs` of one more build."""
    data = base / "data"
    return lambda recipe="corpus": Inputs(base, data / recipe / "pins", data / "downloads", watcher)
