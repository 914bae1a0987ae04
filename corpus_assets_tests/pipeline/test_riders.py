import shutil

from corpus_assets.dedup import fingerprints
from corpus_assets.release import token_counts
from corpus_assets_tests.support import words

RIDING = ("fingerprints[a]", "token_counts[a]")


def test_riders_write_what_their_stages_would_and_spare_the_reading(project, monkeypatch):
    texts = [f"{words(n % 7, 40)} a{n % 30}@example.gr" for n in range(60)]
    project.add("a", ["", *texts], clean="wave4").settings |= {"chunk_bytes": 700, "language": "el"}
    with monkeypatch.context() as patch:
        patch.delattr(token_counts, "shard_texts")
        patch.setattr(fingerprints, "_write_stored", None)
        ridden = project.build()
    for stage in ("fingerprints", "token_counts"):
        shutil.rmtree(project.data / "corpus" / "work" / stage)
    alone = project.build()
    for name in RIDING:
        assert alone[name].version == ridden[name].version
        assert ridden[name].tasks_run > 1
        assert ridden[name].task_seconds > 0


def test_a_new_tokenizer_rewrites_no_shard(project):
    project.add("a", [words(0, 20)]).build()
    copy = project.folder / "tokenizer.json"
    shutil.copy(project.settings["tokens"]["tokenizer"], copy)
    copy.write_text(copy.read_text("utf-8") + "\n", "utf-8")
    project.settings["tokens"]["tokenizer"] = copy.name
    assert list(project.build()) == ["token_counts[a]", "release"]
