"""Embeds texts of any length, as each model was trained to read them."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from transformers import AutoTokenizer

from .._signals import ctrl_c

LONGEST_WORD = 40  # characters that a cut may move to fall between words


class Piece(NamedTuple):
    text: str
    tokens: list[int]


@dataclass
class TextNetwork:
    tokenize: Callable[[str], list[int]]
    """With the prompt. It may stop one token past the limit."""
    limit: float
    vocabulary: Any
    forward: Callable[[list[str]], torch.Tensor]

    def __post_init__(self) -> None:
        if len(self.tokenize("")) > self.limit - 4:
            raise ValueError(f"the prompt leaves no room for a text in its {self.limit} tokens")
        known = self.vocabulary if isinstance(self.vocabulary, Mapping) else {}
        self.unknown: set[int] = {known[token] for token in ("[UNK]", "<unk>") if token in known}

    def pieces(self, text: str) -> list[Piece]:
        """Halves a text until the model can read each piece whole."""
        tokens = self.tokenize(text)
        if len(tokens) <= self.limit or len(text) < 2:
            return [Piece(text, tokens)]
        middle = len(text) // 2
        cut = next((i for i in range(middle, max(middle - LONGEST_WORD, 0), -1) if text[i].isspace()), middle)
        return self.pieces(text[:cut].rstrip()) + self.pieces(text[cut:].lstrip())

    def embed(self, texts: Sequence[Sequence[Piece]], batch_size: int) -> torch.Tensor:
        """A text's vector is the mean of its pieces' unit vectors, weighted by their tokens."""
        # Pieces of one length need no padding, which would change their vectors a little.
        by_length: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for i, pieces in enumerate(texts):
            for piece in pieces:
                by_length[len(piece.tokens)].append((i, piece.text))
        parts: list[list[torch.Tensor]] = [[] for _ in texts]
        for length, group in sorted(by_length.items()):
            for start in range(0, len(group), batch_size):
                ctrl_c.check()
                owners, batch = zip(*group[start : start + batch_size], strict=True)
                with torch.inference_mode():
                    vectors = torch.nn.functional.normalize(self.forward(list(batch)).float()).cpu()
                for i, vector in zip(owners, vectors, strict=True):
                    parts[i].append(max(length, 1) * vector)
        return torch.stack([sum(vectors) for vectors in parts])


def sentence_texts(name: str, options: Mapping[str, object], device: str, dtype: object, prompt: str) -> TextNetwork:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(name, device=device, model_kwargs={"dtype": dtype}, **options)
    tokenizer, limit = model.tokenizer, float("inf")
    if model.transformers_model is not None:
        limit = model.max_seq_length
        model.max_seq_length = limit + 1  # so that a text which is too long shows as one
        tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
        tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token  # GPT-2 has none
    elif hasattr(tokenizer, "no_truncation"):  # a static model has no reason to stop
        tokenizer.no_truncation()

    def tokenize(text: str) -> list[int]:
        return list(model.preprocess([text], prompt=prompt)["input_ids"].flatten().tolist())

    def forward(texts: list[str]) -> torch.Tensor:
        return model.encode(texts, prompt=prompt, batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False)

    return TextNetwork(tokenize, limit, tokenizer.get_vocab(), forward)


def paired_texts(name: str, options: Mapping[str, object], model: Any, prompt: str) -> TextNetwork:
    """The half for texts of a model like CLIP."""
    tokenizer = AutoTokenizer.from_pretrained(name, **options)
    limit = min(model.config.text_config.max_position_embeddings, tokenizer.model_max_length)
    # SigLIP was trained on lower case, padded to the full length. The tokenizer of SigLIP 2 keeps case.
    siglip = model.config.model_type.startswith("siglip")
    padding = {"padding": "max_length", "max_length": limit} if siglip else {}

    def as_trained(text: str) -> str:
        return (prompt + text).lower() if siglip else prompt + text

    def forward(texts: list[str]) -> torch.Tensor:
        tokens = tokenizer(list(map(as_trained, texts)), return_tensors="pt", **padding)
        return model.get_text_features(**tokens.to(model.device)).pooler_output

    return TextNetwork(lambda text: tokenizer(as_trained(text), verbose=False).input_ids, limit, tokenizer.get_vocab(), forward)
