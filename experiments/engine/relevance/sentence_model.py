"""A pretrained sentence model on ONNX Runtime, from the Hugging Face hub or a folder."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from experiments.engine.relevance.vectors import Singles

WEIGHTS = ("onnx/model.onnx", "model.onnx", "onnx/model_quantized.onnx", "model_quantized.onnx")
MAX_TOKENS = 128  # a title and a lead
BATCH = 32


class TextModelError(Exception):
    """Its message names the cause, for an operator."""


def _file(model: str, name: str, download: bool) -> Path | None:
    if (folder := Path(model).expanduser()).is_dir():
        return folder / name if (folder / name).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, name, local_files_only=not download))
    except EntryNotFoundError:  # also where the hub cannot be reached
        return None


class SentenceModel:
    def __init__(self, model: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        if model.startswith(("/", ".", "~")) and not Path(model).expanduser().is_dir():
            raise FileNotFoundError("there is no such folder")
        # A copy on disk comes first: the hub may be down, or have other weights by now.
        for download in (False, True):
            vocabulary = _file(model, "tokenizer.json", download)
            found = (_file(model, name, download) for name in WEIGHTS if vocabulary)
            if weights := next(filter(None, found), None):
                break
        else:
            raise FileNotFoundError(
                f"no folder or reachable hub model of that name has tokenizer.json and {WEIGHTS[0]}"
            )
        pooling = _file(model, "1_Pooling/config.json", download)
        self._first = pooling and json.loads(pooling.read_text()).get("pooling_mode_cls_token")
        tokenizer = Tokenizer.from_file(str(vocabulary))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self._tokenizer = tokenizer.compile()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores serve readers
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
        self.memory: dict[str, Singles] | None = None  # for a caller that repeats its texts
        self.width = len(self._run([self._tokenizer.encode("news").ids])[0])

    def encode(self, texts: Sequence[str]) -> Singles:
        """Unit vectors."""
        if self.memory is None:
            return self._encode(texts)
        new = [text for text in texts if text not in self.memory]
        self.memory.update(zip(new, self._encode(new), strict=True))
        return np.array([self.memory[text] for text in texts], np.float32).reshape(-1, self.width)

    def _encode(self, texts: Sequence[str]) -> Singles:
        """Only texts of one length share a batch, so none needs padding."""
        tokens = [self._tokenizer.encode(text).ids for text in texts]
        lengths = np.array([*map(len, tokens)])
        vectors = np.zeros((len(texts), self.width), np.float32)
        for length in np.unique(lengths[lengths > 0]):
            rows = np.flatnonzero(lengths == length)
            for batch in np.split(rows, range(BATCH, len(rows), BATCH)):
                vectors[batch] = self._run([tokens[row] for row in batch])
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
        return vectors

    def _run(self, tokens: list[list[int]]) -> Singles:
        ids = np.array(tokens, np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        wanted = {given.name: inputs[given.name] for given in self._session.get_inputs()}
        outputs = [output.name for output in self._session.get_outputs()]
        name = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        found: Singles = self._session.run([name], wanted)[0]
        return found if found.ndim == 2 else found[:, 0] if self._first else found.mean(axis=1)


@lru_cache(1)
def sentence_model(model: str) -> SentenceModel:
    try:
        return SentenceModel(model)
    except ImportError as error:
        raise TextModelError(
            f"ABOVEFOLD_TEXT_MODEL needs {error.name}: install Abovefold's extra `embeddings`."
        ) from None
    except Exception as error:  # these libraries' errors share no narrower class
        reason = str(error).strip().partition("\n")[0]
        raise TextModelError(f"Cannot load ABOVEFOLD_TEXT_MODEL {model!r}: {reason}") from None
