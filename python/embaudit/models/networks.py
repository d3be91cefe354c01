"""Chooses how to run a model. Its libraries take seconds to import, so this is loaded only when something must be embedded."""

from typing import TYPE_CHECKING, NamedTuple

import torch
from transformers.models.auto import modeling_auto as auto
from transformers.utils import logging

from .._errors import SpecError
from .repository import Repository
from .text_networks import TextNetwork, paired_texts, sentence_texts
from .vision_networks import PAIRED, POOLING, VisionNetwork

if TYPE_CHECKING:
    from .._encoder import Encoder

OF_TEXTS = {
    *auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
    *auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
    *auto.MODEL_FOR_TEXT_ENCODING_MAPPING_NAMES,
}


class Network(NamedTuple):
    """A model of texts, of images, or like CLIP and SigLIP of both."""

    texts: TextNetwork | None = None
    images: VisionNetwork | None = None
    scale: float | None = None
    """What the model multiplies a cosine by, to make it a logit."""


def load(repository: Repository, encoder: "Encoder", prompt: str) -> Network:
    had_bars = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()  # of loading weights, which would break into ours
    try:
        return by_family(repository, encoder, prompt)
    finally:
        if had_bars:
            logging.enable_progress_bar()


def by_family(repository: Repository, encoder: "Encoder", prompt: str) -> Network:
    """Raises ValueError for a family whose output has no known meaning."""
    name, modules = repository.name, repository.read("modules.json")
    options = {"revision": repository.commit, "trust_remote_code": encoder.trust_remote_code}
    device = str(encoder.device or torch.accelerator.current_accelerator(check_available=True) or "cpu")
    # In half precision a vector depends on its batch, and a CPU gains little by it.
    dtype = torch.float32 if device == "cpu" else "auto"

    subfolder = modules[0]["path"] if modules else ""  # where Sentence Transformers keeps its CLIP
    config = repository.read(f"{subfolder}/config.json".lstrip("/"))
    family = config.get("model_type", "timm_wrapper" if "pretrained_cfg" in config else None)
    if encoder.image_size and (family not in PAIRED or family in ("align", "siglip2")):
        raise SpecError(f"image_size is for models like CLIP and SigLIP of a fixed size, and {name} is none", key="data.model")

    if family in PAIRED:
        options["subfolder"] = subfolder
        images = VisionNetwork(name, options, device, dtype, encoder.image_size)
        scale = getattr(images.model, "logit_scale", None)
        return Network(paired_texts(name, options, images.model, prompt), images, None if scale is None else scale.exp().item())

    custom = "auto_map" in config and family not in auto.MODEL_MAPPING_NAMES
    if custom and not encoder.trust_remote_code:
        raise ValueError(
            "it runs code of its own; if you trust that, use Encoder(..., trust_remote_code=True) or --trust-remote-code"
        )
    if (purpose := repository.sentence_settings.get("model_type", "SentenceTransformer")) != "SentenceTransformer":
        raise ValueError(f"it is a {purpose}, which gives no single dense vector for a text; choose an embedding model")
    only_texts = "vision_config" not in config and not repository.find("preprocessor_config.json")
    if family not in POOLING and (modules or only_texts and (custom or family in OF_TEXTS)):
        return Network(texts=sentence_texts(name, options, device, dtype, prompt))
    if family in POOLING or custom:
        return Network(images=VisionNetwork(name, options, device, dtype, None))
    raise ValueError(
        f"embaudit does not know which output of the family {family!r} is the embedding; "
        "choose a model like CLIP, SigLIP, DINOv2 or one of Sentence Transformers, or embed the data yourself"
    )
