"""Commands that work on the Hugging Face Hub: the source audit, and publishing a release."""
