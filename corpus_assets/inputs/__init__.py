"""Where files come from: this machine, the Hugging Face Hub or HTTPS."""

from corpus_assets.inputs.file import InputFile, Keep
from corpus_assets.inputs.resolver import Inputs

__all__ = ["InputFile", "Inputs", "Keep"]
