import json
import pickle

import pyarrow as pa

from corpus_assets import formats
from corpus_assets.inputs import InputFile
from corpus_assets.recipe.reading import Reading
from corpus_assets.workspace.files import sha256


def input_file(path):
    return InputFile(path.name, path, path.stat().st_size, sha256(path))


def write(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def jsonl(records, **options):
    return "".join(json.dumps(record, **options) + "\n" for record in records).encode()


def chunks_of(*paths, chunk_bytes=1_000_000, **settings):
    files = [input_file(path) for path in paths]
    scratch = paths[0].parent / "scratch"
    chunks = list(formats.split(files, Reading(**settings), chunk_bytes, scratch))
    assert sum(chunk.stored for chunk in chunks) == sum(file.size for file in files)
    return pickle.loads(pickle.dumps(chunks))


def read_all(*paths, chunk_bytes=1_000_000, asking=None, **settings):
    """Every record as a dict, with its metadata still a JSON text."""
    chunks = chunks_of(*paths, chunk_bytes=chunk_bytes, **settings)
    tables = [formats.read(chunk, Reading(**settings), **asking or {}).table for chunk in chunks]
    return pa.concat_tables(tables).to_pylist() if tables else []


def column(records, name):
    return [record[name] for record in records]


def metadata(records):
    return [json.loads(record["metadata"] or "null") for record in records]


def inspect(*paths, **settings):
    formats.inspect([input_file(path) for path in paths], Reading(**settings))
