"""What the tests of texts and pictures share."""

from pathlib import Path

import numpy as np
import pandas as pd

import embaudit

MINILM, SIGLIP = "sentence-transformers/all-MiniLM-L6-v2", "google/siglip-base-patch16-224"


def noise(seed, width=40, height=24):
    from PIL import Image

    return Image.fromarray(np.random.default_rng(seed).integers(256, size=(height, width, 3), dtype=np.uint8))


def save_pictures(names):
    for i, name in enumerate(names):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        noise(i).save(name, "PNG")
    return list(map(Path, names))


def pictures(count=8):
    return save_pictures([f"photos/{['cat', 'dog'][2 * i // count]}/{i}.png" for i in range(count)])


def embedded(data, model, **arguments):
    return pd.read_parquet(embaudit.embed(data, "embedded", model=model, **arguments).with_name("embeddings.parquet"))


def vectors(data, model, **arguments):
    return np.stack(embedded(data, model, **arguments).embedding)


def warned(audit):
    return dict(audit.warnings[["code", "message"]].values)
