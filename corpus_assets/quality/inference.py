"""Running classifiers. This alone imports PyTorch and transformers."""

import json
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np
import pyarrow as pa
import torch
import transformers
import xxhash

from corpus_assets.errors import UserError
from corpus_assets.quality import tokens
from corpus_assets.quality.binning import Scores
from corpus_assets.quality.models import Model, Scoring
from corpus_assets.workspace.files import digest

MOST_TOKENS = 512

_READ_FIRST_TOKEN = {"bert", "camembert", "roberta", "xlm-roberta"}
# These ignore padding, and their heads need only the encoder's output. Others are run whole.
_SEPARABLE = {*_READ_FIRST_TOKEN, "deberta-v2", "distilbert", "electra", "modernbert"}
_NOT_OF_ENCODER = {
    *("_name_or_path", "architectures", "transformers_version", "dtype", "use_cache"),
    *("id2label", "label2id", "problem_type", "finetuning_task"),
}
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}

_current = threading.local()


class _Encoded(torch.nn.Module):
    """Stands in a classifier for its encoder, which this thread has just run."""

    def forward(self, *_: Any, **__: Any) -> Any:
        return _current.encoded


class _Tokenizer:
    def __init__(self, model: Model) -> None:
        loaded = transformers.AutoTokenizer.from_pretrained(model.folder, **_LOCAL)
        self.backend = loaded.backend_tokenizer
        self.backend.no_truncation()
        self.backend.no_padding()
        self.longest: int = loaded.model_max_length
        self.side = cast(tokens.Side, loaded.truncation_side)
        self.inputs: list[str] = ["input_ids", "attention_mask"]
        self.inputs += {"token_type_ids"}.intersection(loaded.model_input_names)
        rules = xxhash.xxh3_128_hexdigest(self.backend.to_str().encode())
        self.key = digest(rules, self.inputs, self.side, self.backend.encode_special_tokens)


class _Head:
    """A classifier, and which of its outputs is the score."""

    def __init__(self, network: Any, model: Model) -> None:
        self.network = network
        config = network.config
        labels = [config.id2label[number] for number in range(config.num_labels)]
        if model.label not in labels and (model.label or len(labels) > 1):
            raise UserError(
                f"Set `label` for {model.name} to the class that it should score: its model has "
                f"{', '.join(map(repr, labels[:20]))}."
            )
        self._output = labels.index(model.label) if model.label else 0
        self._raw = len(labels) == 1 or config.problem_type == "regression"
        self._independent = config.problem_type == "multi_label_classification"

    def __call__(self, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
        logits = self.network(**inputs, return_dict=True).logits
        if not self._raw:
            logits = logits.sigmoid() if self._independent else logits.softmax(1)
        return logits[:, self._output].float()


class _Group:
    """Classifiers that one tokenization and one encoder pass serve."""

    def __init__(self, network: Any, tokenizer: _Tokenizer, limit: int) -> None:
        self.heads: dict[str, _Head] = {}
        self.tokenizer, self.limit = tokenizer, limit
        self.pad_id = getattr(network.config, "pad_token_id", None) or 0
        kind = network.config.model_type
        self.encoder = network.base_model if kind in _SEPARABLE else None
        if kind in _READ_FIRST_TOKEN and not network.config.chunk_size_feed_forward:
            # After the last attention no other token matters, which saves most of that layer.
            network.base_model.encoder.layer[-1].attention.output.register_forward_pre_hook(
                lambda _, states: tuple(state[:, :1].contiguous() for state in states)
            )

    def add(self, key: str, head: _Head) -> None:
        if self.encoder is not None:
            setattr(head.network, head.network.base_model_prefix, _Encoded())
        self.heads[key] = head

    def move(self, device: str, dtype: torch.dtype) -> None:
        """Only the encoder's matrices lose precision: scores in 16 bits would tie by thousands.

        Heads get float64, which costs nothing, since float32 rounds a product with one output
        differently for each place in the batch.
        """
        for head in self.heads.values():
            if self.encoder is None:
                _move(head.network, device, torch.float32)
            else:
                head.network.to(device, torch.float64)
        if self.encoder is not None:
            _move(self.encoder, device, dtype)

    def run(
        self, inputs: dict[str, torch.Tensor], keys: list[str], dtype: torch.dtype
    ) -> torch.Tensor:
        if self.encoder is not None:
            device = inputs["input_ids"].device.type
            with torch.autocast(device, dtype, enabled=dtype != torch.float32):
                encoded = self.encoder(**inputs, return_dict=True)
            states = {name: s.double() for name, s in encoded.items() if torch.is_tensor(s)}
            _current.encoded = type(encoded)(**states)
        return torch.stack([self.heads[key](inputs) for key in keys])


def _move(network: torch.nn.Module, device: str, dtype: torch.dtype) -> None:
    for module in network.modules():
        if isinstance(module, torch.nn.Linear):
            # A copy is aligned in memory, whatever its place in the file, and so rounds alike.
            # Embeddings stay mapped from the file, and processes share them.
            for parameter in module.parameters():
                parameter.data = parameter.data.to(device, dtype, copy=True)
    network.to(device)


class Ensemble:
    """A recipe's classifiers, loaded once. Any number of threads may score at a time."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        self._preparing, self._prepared = threading.Lock(), False
        self._tokenizers: dict[tuple[str, ...], _Tokenizer] = {}
        self.groups: dict[str, _Group] = {}
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        for model in {model.key: model for model in scoring.models}.values():
            try:
                self._load(model)
            except UserError:
                raise
            except Exception as error:  # Bad files raise many kinds, the bare class among them.
                reason = " ".join(str(error).split())[:200]
                raise UserError(
                    f"The model of {model.name} can't be loaded ({type(error).__name__}: {reason})."
                    "\nName a sequence classifier that transformers loads without remote code."
                ) from None

    def _load(self, model: Model) -> None:
        network = _network(model)
        config = network.config
        kind = (model.tokenizer_key, config.model_type, getattr(config, "tokenizer_class", ""))
        if kind not in self._tokenizers:
            self._tokenizers[kind] = _Tokenizer(model)
        tokenizer = self._tokenizers[kind]
        if tokenizer.backend.get_vocab_size() > network.get_input_embeddings().num_embeddings:
            raise ValueError("its tokenizer has more tokens than it has embeddings")
        limit = min(MOST_TOKENS, tokenizer.longest, _positions(network))
        weights = _encoder_key(network) if config.model_type in _SEPARABLE else model.key
        key = digest(weights, tokenizer.key, limit)
        if key not in self.groups:
            self.groups[key] = _Group(network, tokenizer, limit)
        self.groups[key].add(model.key, _Head(network, model))

    @cached_property
    def device(self) -> str:
        if self._scoring.device != "cpu" and torch.cuda.is_available():
            return "cuda"
        if self._scoring.device == "cuda":
            raise UserError(
                '[quality] has device = "cuda", but PyTorch sees no GPU. '
                "Install a CUDA build of it, or remove that setting."
            )
        return "cpu"

    @cached_property
    def precision(self) -> str:
        if self._scoring.precision != "auto":
            return self._scoring.precision
        if self.device == "cpu":
            return "float32"
        return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"

    def prepare(self) -> None:
        """Do what a first call would, so that it doesn't count towards an estimate of the time."""
        # A product that several threads share is rounded differently for each number of them.
        torch.set_num_threads(1)
        with self._preparing:
            if not self._prepared:
                for group in self.groups.values():
                    group.move(self.device, getattr(torch, self.precision))
                    self._score_group(group, pa.array(["a"]), [*group.heads], lambda: None)
                self._prepared = True

    def score(
        self, texts: pa.Array, keys: Sequence[str], between: Callable[[], None] = lambda: None
    ) -> dict[str, Scores]:
        """The scores of the models with these keys. `between` is called before each batch."""
        self.prepare()
        found: dict[str, Scores] = {}
        for group in self.groups.values():
            if wanted := [key for key in keys if key in group.heads]:
                scores = self._score_group(group, texts, wanted, between)
                found.update(zip(wanted, scores, strict=True))
        return found

    @torch.inference_mode()
    def _score_group(
        self,
        group: _Group,
        texts: pa.Array,
        keys: list[str],
        between: Callable[[], None],
    ) -> Scores:
        dtype = getattr(torch, self.precision)
        batching = tokens.ON_GPU if self.device == "cuda" else tokens.ON_CPU
        if group.encoder is None:
            batching = tokens.ALONE
        encodings = tokens.truncated(
            group.tokenizer.backend, texts, group.limit, group.tokenizer.side
        )
        scores = np.empty((len(keys), len(texts)), np.float32)
        for numbers, arrays in tokens.batches(encodings, batching, group.limit, group.pad_id):
            between()
            inputs = {
                n: torch.from_numpy(arrays[n]).to(self.device) for n in group.tokenizer.inputs
            }
            scores[:, numbers] = group.run(inputs, keys, dtype)[:, : len(numbers)].cpu().numpy()
        return scores


def _network(model: Model) -> Any:
    settings = json.loads((model.folder / "config.json").read_bytes())
    if "auto_map" in settings and settings.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError("it comes with code of its own")
    config = transformers.AutoConfig.from_pretrained(model.folder, **_LOCAL)
    # Each of these can make transformers fetch kernels from the Hub, which are code.
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantized")
    config._attn_implementation = config._experts_implementation = None
    network, report = transformers.AutoModelForSequenceClassification.from_pretrained(
        model.folder,
        config=config,
        dtype=torch.float32,
        use_safetensors=True,
        output_loading_info=True,
        **_LOCAL,
    )
    if missing := sorted(report["missing_keys"]):
        raise UserError(
            f"The model of {model.name} has no weights for {missing[0]}, so its scores would be "
            "random. Name a trained sequence classifier, not a bare encoder."
        )
    return network.eval()


def _positions(network: Any) -> int:
    """How many tokens the model can take. RoBERTa numbers them from after its padding id."""
    positions = getattr(network.config, "max_position_embeddings", None) or 0
    padding = getattr(getattr(network.base_model, "embeddings", None), "padding_idx", None)
    if positions <= 0:
        return MOST_TOKENS
    return int(positions if padding is None else positions - padding - 1)


def _encoder_key(network: Any) -> str:
    """Of every weight and setting that the encoder's output depends on."""
    settings = {
        name: value
        for name, value in network.config.to_dict().items()
        if name not in _NOT_OF_ENCODER and "drop" not in name
    }
    weights = {
        name: (tuple(tensor.shape), xxhash.xxh3_128_hexdigest(tensor.contiguous().numpy().data))
        for name, tensor in network.base_model.state_dict().items()
    }
    return digest(json.dumps(settings, sort_keys=True, default=str), weights)
