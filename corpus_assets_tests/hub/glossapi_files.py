"""Small files in the layout of each glossapi-v2 source, served by the stand-in Hub."""

import hashlib
import io
import json
import random
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import zstandard

from corpus_assets.inputs.address import HubAddress
from corpus_assets.recipe import load_recipe
from corpus_assets.recipe.loading import recipe_path
from corpus_assets_tests.hub.repositories import sha256
from corpus_assets_tests.support import TOKENIZER

HPLT_HOST = "https://data.hplt-project.org"
ADDRESS = "maria@example.org"
SECOND_RENDERING = "δεύτερη απόδοση"
ROWS_PER_FILE = 2


def prose(seed):
    """Pronounceable Greek that passes the badness limit and matches no other seed's."""
    chance = random.Random(seed)
    syllables = [first + second for first in "κλμνπρτ" for second in "αεηιο"]
    return " ".join("".join(chance.choices(syllables, k=3)) for _ in range(40))


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), sink := io.BytesIO())
    return sink.getvalue()


def nanochat_row(source, key):
    return {
        "source_dataset": source.name,
        "source_doc_id": key,
        "text": f"{prose(key)} <b>τέλος</b>",
        "title": "Τίτλος",
        "author": None,
        "source_metadata_json": json.dumps({"url": f"https://example.org/?to={ADDRESS}"}),
        "greek_badness_score": 1.5,
    }


def added_row(source, key):
    row = {field: f"{field}:{key}" for field in source.id_fields}
    row[source.text_field] = f"{prose(key)} <b>τέλος</b> {ADDRESS}"
    if source.name == "glossAPI/diavgeia":
        return row | {"metadata_json": json.dumps({"subject": "Θέμα απόφασης"})}
    if source.name == "glossAPI/amna-press":
        row["text_clean"] = SECOND_RENDERING
    return {field: "Όνομα" for field in (source.title, source.author) if field} | row


def hplt_shard(name):
    texts = {"good": prose(name), "translated": prose(name + "mt"), "bad": "κξψθ γξχξσ " * 30}
    lines = [
        {
            "id": key,
            "u": f"https://example.org/{key}",
            "text": text,
            "xml": SECOND_RENDERING,
            "lang": ["ell_Grek"],
            "doc_scores": [8.5, 10],
            "web-register": {"MT": 0.9 if key == "translated" else 0.1, "NA": 0.5, "ne": 0.95},
        }
        for key, text in texts.items()
    ]
    return zstandard.compress("".join(json.dumps(line) + "\n" for line in lines).encode())


def archive(content):
    with tarfile.open(fileobj=(sink := io.BytesIO()), mode="w:gz") as tar:
        for name, data in {"set/README.md": b"# About", "set/data.parquet": content}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return sink.getvalue()


def serve(hub, folder):
    """Fill the Hub and `folder`/archives, and write the built-in recipe into `folder`.

    The copy differs in HPLT's host and in the four SHA-256 pins, which no stand-in could meet.
    """
    recipe = load_recipe("glossapi-v2")
    substitutes = {HPLT_HOST: f"{hub.web_url}/web"}

    def put(address, path, content):
        name = str(address.repository)
        if name not in hub.repositories:
            gated = name.startswith("datasets/glossAPI/")
            hub.add(name, {"unused.parquet": b"unused"}, commit=address.revision, gated=gated)
        hub.repositories[name].files[path] = content

    def rows(make, source, file):
        return parquet([make(source, f"{file}:{row}") for row in range(ROWS_PER_FILE)])

    for source in recipe.sources:
        if source.hplt:
            paths = [url.removeprefix(f"{HPLT_HOST}/") for url in source.files]
            hub.web |= {path: hplt_shard(path) for path in paths}
            sums = [
                f"{hashlib.md5(hub.web[path]).hexdigest()}  {path.removeprefix('three/sorted/')}\n"
                for path in paths
            ]
            hub.web[source.checksums.removeprefix(f"{HPLT_HOST}/")] = "".join(sums).encode()
        elif source.download_from:
            path = folder / source.files[0]
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(archive(rows(added_row, source, path.name)))
            substitutes[source.sha256] = sha256(path.read_bytes())
        elif source.priority:
            endings = [".part-00000", ".part-00001"] if source.name == "greek_phd" else [""]
            for ending in endings:
                path = f"data/{source.name.replace('/', '__')}{ending}.parquet"
                put(HubAddress.parse(source.files[0]), path, rows(nanochat_row, source, path))
        else:
            for address in map(HubAddress.parse, source.files):
                put(address, address.path, rows(added_row, source, address.path))

    tokenizer = TOKENIZER.read_bytes()
    address = HubAddress.parse(recipe.tokens.tokenizer)
    put(address, address.path, tokenizer)
    substitutes[recipe.tokens.sha256] = sha256(tokenizer)

    text = recipe_path("glossapi-v2").read_text("utf-8")
    for real, substitute in substitutes.items():
        text = text.replace(real, substitute)
    (folder / "glossapi-v2.toml").write_text(text, "utf-8")
    return folder / "glossapi-v2.toml"
