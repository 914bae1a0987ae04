"""The `corpus-assets` command."""

import gc


def main() -> None:
    # Imported here because every worker process imports this module too.
    from corpus_assets.workers.pools import tune_process

    tune_process()
    from corpus_assets.cli.app import run

    try:
        run()
    finally:
        gc.freeze()  # Spares the exit half a second of collecting.
