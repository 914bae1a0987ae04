"""Small random classifiers, and their scores by plain transformers. Import it after the skip."""

import random

import numpy as np
import tokenizers
import torch
import transformers

transformers.logging.disable_progress_bar()

LETTERS = "абвгдежзиіклмнопрстуфхцчшя"
SYLLABLES = [a + b for a in "бвгдклмнпрст" for b in "аеиіоу"]
SIZE = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
    # Large enough for texts to score far apart.
    "initializer_range": 0.3,
}


def texts(count, seed=0, longest=900):
    """Distinct texts, from one word to more than a model reads."""
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices(SYLLABLES, k=rng.randint(1, 4))) + rng.choice(["", "", "", ","])

    lengths = (round(longest ** rng.random()) for _ in range(count))
    return [f"{seed} {n} " + " ".join(word() for _ in range(k)) for n, k in enumerate(lengths)]


def unigram_tokenizer(**options):
    pieces = ["▁", *LETTERS, *"0123456789,", *SYLLABLES, *(f"▁{s}" for s in SYLLABLES)]
    vocab = [(piece, 0.0) for piece in ("<s>", "<pad>", "</s>", "<unk>", "<mask>")]
    vocab += [(piece, -3.0 - n % 7 / 3) for n, piece in enumerate(pieces)]
    return transformers.XLMRobertaTokenizer(vocab=vocab, **options)


def wordpiece_tokenizer(**options):
    pieces = [*LETTERS, *"0123456789,", *SYLLABLES]
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, *(f"##{p}" for p in pieces)]
    return transformers.BertTokenizer(vocab={p: n for n, p in enumerate(vocab)}, **options)


def byte_tokenizer():
    backend = tokenizers.ByteLevelBPETokenizer()
    backend.train_from_iterator(texts(20), vocab_size=400, show_progress=False)
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend._tokenizer)


def save_model(folder, head, kind="xlm-roberta", tokenizer=None, edit=None, **settings):
    """Models of one kind have one encoder; `head` seeds the rest, and `edit` may change any."""
    is_roberta = kind in ("xlm-roberta", "roberta", "camembert")
    tokenizer = tokenizer or (unigram_tokenizer() if is_roberta else wordpiece_tokenizer())
    settings = {
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "max_position_embeddings": 514 if is_roberta else 512,
        "num_labels": 1,
        **SIZE,
        **settings,
    }
    config = transformers.AutoConfig.for_model(kind, **settings)
    torch.manual_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    torch.manual_seed(head)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if not name.startswith(model.base_model_prefix):
                parameter.normal_(0, 0.2)
        if edit:
            edit(model)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def plain_logits(folder, documents, limit=512):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(folder)
    with torch.no_grad():
        inputs = (
            tokenizer(text, truncation=True, max_length=limit, return_tensors="pt")
            for text in documents
        )
        return np.stack([model(**one).logits[0].numpy() for one in inputs])
