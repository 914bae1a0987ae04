import numpy as np
import pyarrow as pa

from corpus_assets.quality import store


def keys_of(*texts):
    return store.text_keys(pa.array(texts))


def find(keys, *folders):
    return store.Search(keys).scores(folders).to_list()


def test_merging_keeps_every_score(tmp_path):
    keys = keys_of(*map(str, range(400)))
    for first in range(0, 300, 2):
        store.save(tmp_path, keys[first : first + 2], np.arange(first, first + 2))
        if first % 100 == 98:
            store.merge_small_files(tmp_path)
    assert len([*tmp_path.iterdir()]) < 32
    assert find(keys[::-1], tmp_path) == [None] * 100 + [*range(299, -1, -1)]


def test_keys_that_share_one_half_are_told_apart(tmp_path):
    keys = np.array([(7, 1), (7, 2), (7, 3), (8, 1), (7, 1)], store.KEY)
    store.save(tmp_path, keys[:2], np.array([1, 2]))
    assert find(keys, tmp_path) == [1, 2, None, None, 1]


def test_the_first_folder_wins_and_nan_is_a_score(tmp_path):
    store.save(tmp_path / "a", keys_of("x"), np.array([1]))
    store.save(tmp_path / "b", keys_of("x", "y"), np.array([2, np.nan]))
    x, y = find(keys_of("x", "y"), tmp_path / "absent", tmp_path / "a", tmp_path / "b")
    assert x == 1
    assert np.isnan(y)


def test_a_damaged_file_gives_no_scores(tmp_path):
    store.save(tmp_path, keys_of("x"), np.array([1]))
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    assert find(keys_of("x"), tmp_path) == [None]
