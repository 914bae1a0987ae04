"""Benchmarks of corpus-assets. Each prints Markdown tables and adds them to WORK/results.jsonl."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from benchmarks import Skipped
from benchmarks.accuracy import accuracy
from benchmarks.bench import Bench
from benchmarks.floods import FLOODS, floods
from benchmarks.kernels import signatures
from benchmarks.measure import Failed
from benchmarks.scale import growth, scale
from benchmarks.shapes import SHAPES, shapes
from benchmarks.throughput import peers
from benchmarks.tools import OURS, TOOLS
from benchmarks.training import training


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()


def _some_of(choices: Sequence[str], default: Sequence[str] | None = None) -> dict[str, Any]:
    return {"nargs": "+", "choices": choices, "default": default or choices}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(run: Callable[..., None]) -> Callable[..., object]:
        added = commands.add_parser(run.__name__, help=run.__doc__, description=run.__doc__)
        added.set_defaults(run=run)
        option = added.add_argument
        option("--text", type=_path, help="a folder of Parquet, JSON Lines or .txt files")
        option("--tokenizer", type=_path, dest="tokenizer_file", help="or TEXT/tokenizer.json")
        option("--work", type=_path, default=Path(__file__).resolve().with_name("work"))
        option("--keep", action="store_true", help="leave each run's files in WORK/runs")
        option("--timeout", type=float, help="seconds after which one run is stopped")
        return option

    option = command(peers)
    option("--size", type=float, default=1000, metavar="MB")
    option("--tools", **_some_of(TOOLS, [OURS, "datatrove", "text-dedup"]))
    option("--repeats", type=int, default=1)

    option = command(accuracy)
    option("--size", type=float, default=50, metavar="MB", help="of generated text; 0 for none")
    option("--real", type=_path, nargs="+", default=[], metavar="FILE")
    option("--tools", **_some_of(TOOLS))

    option = command(signatures)
    option("--size", type=float, default=100, metavar="MB")
    option("--repeats", type=int, default=3)

    option = command(shapes)
    option("--sizes", type=float, nargs="+", default=[5, 500], metavar="MB")
    option("--only", **_some_of(list(SHAPES)))
    option("--english", type=_path, help="a folder of English text, instead of docstrings")

    option = command(floods)
    option("--only", **_some_of(FLOODS))
    option("--documents", type=int, nargs="+", default=[50_000, 100_000, 200_000])
    option("--templates", type=int, nargs="+", default=[2500, 10_000, 40_000])
    option("--megabytes", type=float, nargs="+", default=[1, 4])

    option = command(training)
    option("--size", type=float, default=200, metavar="MB")
    option("--items", type=int, default=10_000, help="benchmark questions to look for")

    command(scale)("--documents", type=int, default=53_000_000)
    command(growth)("--size", type=float, default=1000, metavar="MB")
    return parser


def main() -> None:
    options = vars(_parser().parse_args())
    bench = Bench(**{field.name: options.pop(field.name) for field in fields(Bench)})
    try:
        options.pop("run")(bench, **options)
    except Skipped as reason:
        print(f"Skipped. {reason}")
    except Failed as problem:
        sys.exit(f"Failed: {problem}")


if __name__ == "__main__":
    main()
