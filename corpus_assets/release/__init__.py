"""From kept documents to a Hugging Face dataset folder."""
