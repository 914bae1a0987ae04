"""A slow, obvious reader of the format, and tokenizers to order."""

import json
import struct

from corpus_assets.text.tokens import PlainEncoder
from corpus_assets.workspace.files import sha256

FORMATS = {4: "i", 8: "H"}


def read_shard(prefix):
    """Each document's ids."""
    index, tokens = (prefix.with_suffix(suffix).read_bytes() for suffix in (".idx", ".bin"))
    assert index[:9] == b"MMIDIDX\x00\x00"
    version, code, count, boundaries = struct.unpack_from("<QBQQ", index, 9)
    assert (version, boundaries) == (1, count + 1)
    values = struct.unpack(f"<{count}i{count}q{boundaries}q", index[34:])
    assert list(values[2 * count :]) == list(range(count + 1))
    documents, end = [], 0
    for length, pointer in zip(values[:count], values[count : 2 * count], strict=True):
        assert pointer == end
        layout = struct.Struct(f"<{length}{FORMATS[code]}")
        documents.append(list(layout.unpack_from(tokens, pointer)))
        end += layout.size
    assert end == len(tokens)
    return documents


def folder(project):
    return project.release.with_name("export")


def shards(project, split=""):
    return [read_shard(path) for path in sorted(folder(project).glob(f"{split}*.idx"))]


def exported(project, split=""):
    return [document for shard in shards(project, split) for document in shard]


def description(project):
    return json.loads((folder(project) / "export.json").read_text("utf-8"))


def hashes(project):
    return {path.name: sha256(path) for path in folder(project).iterdir()}


def released_ids(project, end_id):
    """The released documents, as the tokenizers library encodes them."""
    definition = (project.folder / project.settings["tokens"]["tokenizer"]).read_text("utf-8")
    encode = PlainEncoder(definition).tokenizer.encode
    texts = project.documents()["text"]
    return [[*encode(text, add_special_tokens=False).ids, end_id] for text in texts]


def word_tokenizer(size, special=("</s>",), ordinary=()):
    """Gives the word w<n> the id n. The named tokens have the last ids."""
    words = [f"w{n}" for n in range(size - len(special) - len(ordinary))]
    ids = {token: n for n, token in enumerate([*words, *ordinary, *special])}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    definition = {
        "version": "1.0",
        "added_tokens": [{"id": ids[t], "content": t, "special": True, **flags} for t in special],
        "pre_tokenizer": {"type": "WhitespaceSplit"},
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": "w0"},
    }
    return json.dumps(definition)


def use_word_tokenizer(project, *arguments, **options):
    (project.folder / "model").mkdir(exist_ok=True)
    (project.folder / "model/tokenizer.json").write_text(word_tokenizer(*arguments, **options))
    project.settings["tokens"] = {"tokenizer": "model/tokenizer.json"}
