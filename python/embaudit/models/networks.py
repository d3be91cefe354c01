"""Runs models with the field's libraries. They take seconds to import, so this is loaded only when something must be embedded."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoConfig, AutoImageProcessor, AutoModel, AutoTokenizer
from transformers.utils import logging

from .._errors import SpecError


class Network:
    """A model of texts, of images, or like CLIP and SigLIP of both."""

    def __init__(self, name: str, revision: str | None, device: str | None, image_size: int | None) -> None:
        self.name, self.revision, self.image_size = name, revision, image_size
        self.device = str(device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
        self.sentences = self.tokenizer = self.processor = None
        had_bars = logging.is_progress_bar_enabled()
        logging.disable_progress_bar()  # of loading weights, which would break into ours
        try:
            self.load()
        finally:
            if had_bars:
                logging.enable_progress_bar()

    def load(self) -> None:
        config = AutoConfig.from_pretrained(self.name, revision=self.revision)
        self.both = hasattr(config, "vision_config") and hasattr(config, "text_config")
        if self.image_size and not self.both:
            raise SpecError(f"image_size is for models like CLIP and SigLIP, and {self.name} is none", key="data.model")
        if not self.both and hasattr(config, "vocab_size"):
            from sentence_transformers import SentenceTransformer

            self.sentences = SentenceTransformer(self.name, revision=self.revision, device=self.device)
            return
        self.model = AutoModel.from_pretrained(self.name, revision=self.revision).to(self.device).eval()
        self.processor = AutoImageProcessor.from_pretrained(self.name, revision=self.revision)
        if self.both:
            self.tokenizer = AutoTokenizer.from_pretrained(self.name, revision=self.revision)

    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if self.sentences is not None:
            return unit(
                self.sentences.encode(list(texts), batch_size=len(texts), convert_to_tensor=True, show_progress_bar=False)
            )
        if self.tokenizer is None:
            raise SpecError(f"{self.name} embeds only images; for words too, use a model like CLIP or SigLIP", key="data.model")
        # SigLIP was trained on texts of the full length, and reads the last token.
        length = self.model.config.text_config.max_position_embeddings
        tokens = self.tokenizer(list(texts), padding="max_length", max_length=length, truncation=True, return_tensors="pt")
        with torch.inference_mode():
            return unit(self.model.get_text_features(**tokens.to(self.device)).pooler_output)

    def images(self, images: Sequence[Image.Image]) -> NDArray[np.float32]:
        if self.processor is None:
            raise SpecError(f"{self.name} embeds only texts; for images, use a model like CLIP or SigLIP", key="data.model")
        sizes, options = {}, {}
        if self.image_size:
            square = {"height": self.image_size, "width": self.image_size}
            sizes = (
                {"size": {"shortest_edge": self.image_size}, "crop_size": square}
                if self.processor.do_center_crop
                else {"size": square}
            )
            options = {"interpolate_pos_encoding": True}
        pixels = self.processor(list(images), return_tensors="pt", **sizes).to(self.device, self.model.dtype)
        with torch.inference_mode():
            output = self.model.get_image_features(**pixels, **options) if self.both else self.model(**pixels)
        # The pooler of a ViT that was trained to classify has random weights.
        by_class_token = self.model.config.model_type in ("vit", "deit") or getattr(output, "pooler_output", None) is None
        return unit(output.last_hidden_state[:, 0] if by_class_token else output.pooler_output)


def unit(vectors: torch.Tensor) -> NDArray[np.float32]:
    return np.asarray(torch.nn.functional.normalize(vectors.flatten(1).float()).cpu(), np.float32)
