"""The `corpus-assets` command."""


def main() -> None:
    # Imported here because every worker process imports this module too.
    from corpus_assets.cli.app import run

    run()
