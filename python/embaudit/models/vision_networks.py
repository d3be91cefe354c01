"""Embeds pictures, taking from each family of models the output that its authors use."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from PIL import Image, ImageOps
from transformers import AutoConfig, AutoImageProcessor, AutoModel, CLIPVisionModelWithProjection

# Up to 16:9, a picture is cropped as the model's card says. Beyond that, most of it would be lost.
WIDEST_CROPPED = 1.8


def pooled(output: Any) -> torch.Tensor:
    if getattr(output, "image_embeds", None) is not None:
        return output.image_embeds
    if getattr(output, "pooler_output", None) is None:
        raise ValueError("its output has no pooler_output; embed the data yourself, and audit the vectors")
    return output.pooler_output.flatten(1)


def class_token(output: Any) -> torch.Tensor:
    return output.last_hidden_state[:, 0]


def mean_of_tokens(output: Any) -> torch.Tensor:
    return output.last_hidden_state.mean(1)


def mean_of_map(output: Any) -> torch.Tensor:
    return output.last_hidden_state.mean((2, 3))


PAIRED = {"align", "altclip", "chinese_clip", "clip", "metaclip_2", "siglip", "siglip2"}
"""The families that embed texts too."""

POOLING: dict[str, Callable[[Any], torch.Tensor]] = {
    # The pooler of a ViT is not trained, or has random weights.
    **dict.fromkeys(["deit", "vit", "vit_mae", "vit_msn"], class_token),
    **dict.fromkeys(["poolformer", "pvt_v2", "segformer"], mean_of_map),
    "ijepa": mean_of_tokens,
    **dict.fromkeys(["beit", "data2vec-vision", "dinov2", "dinov2_with_registers", "dinov3_vit", "swin", "swinv2"], pooled),
    **dict.fromkeys(["bit", "convnext", "convnextv2", "dinov3_convnext", "efficientnet", "focalnet", "regnet", "resnet"], pooled),
    **dict.fromkeys(["levit", "mobilenet_v1", "mobilenet_v2", "mobilevit", "mobilevitv2"], pooled),
    **dict.fromkeys(["clip_vision_model", "siglip_vision_model", "timm_wrapper"], pooled),
}


class VisionNetwork:
    def __init__(self, name: str, options: Mapping[str, object], device: str, dtype: object, size: int | None) -> None:
        config = AutoConfig.from_pretrained(name, **options)
        self.family, self.size = config.model_type, size
        if self.family == "vit_mae":
            config.mask_ratio = 0.0
        loader = CLIPVisionModelWithProjection if config.architectures == ["CLIPVisionModelWithProjection"] else AutoModel
        pooler = {"add_pooling_layer": True} if self.family == "data2vec-vision" else {}
        model, loaded = loader.from_pretrained(name, config=config, dtype=dtype, output_loading_info=True, **pooler, **options)
        if missing := sorted(key for key in loaded["missing_keys"] if not key.startswith("pooler.") and "mask_token" not in key):
            raise ValueError(f"its files lack {len(missing)} weights, such as {missing[0]}, which would be random")
        self.model = model.to(device).eval()
        self.processor = AutoImageProcessor.from_pretrained(name, **options)

    def embed(self, images: Sequence[Image.Image]) -> torch.Tensor:
        sizes, options = {}, {}
        if self.size:
            square = {"height": self.size, "width": self.size}
            sizes = (
                {"size": {"shortest_edge": self.size}, "crop_size": square} if self.processor.do_center_crop else {"size": square}
            )
            options["interpolate_pos_encoding"] = True
        pixels = self.processor(list(map(self.whole, images)), return_tensors="pt", **sizes).to(
            self.model.device, self.model.dtype
        )
        if self.family == "vit_mae":  # which would shuffle the patches at random
            patches = self.model.embeddings.patch_embeddings.num_patches
            options["noise"] = torch.arange(patches, device=self.model.device).expand(len(images), -1)
        with torch.inference_mode():
            output = (self.model.get_image_features if self.family in PAIRED else self.model)(**pixels, **options)
        return POOLING.get(self.family, pooled)(output)

    def whole(self, image: Image.Image) -> Image.Image:
        """Squeezes a wide or tall picture into the square that the processor's crop keeps."""
        if max(image.size) <= WIDEST_CROPPED * min(image.size) or (kept := self.cropped_to()) is None:
            return image
        side = min(max(image.size), 1024)
        return ImageOps.expand(image.resize((side, side)), round(side * (1 / kept - 1) / 2), "white")

    def cropped_to(self) -> float | None:
        """Returns the share of a square's side that the processor keeps, or None if it never crops."""
        processor = self.processor
        if share := getattr(processor, "data_config", {}).get("crop_pct") or getattr(processor, "crop_pct", None):
            return min(float(share), 1)
        if not getattr(processor, "do_center_crop", False):
            return None
        share = processor.crop_size["height"] / (processor.size.get("shortest_edge") or processor.size["height"])
        return min(float(share), 1) * (224 / 256 if self.family == "levit" else 1)
