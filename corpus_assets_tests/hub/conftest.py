from corpus_assets_tests.hub.stand_in import hub

__all__ = ["hub"]
