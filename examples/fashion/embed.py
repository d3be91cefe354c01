"""Embeds Fashion-MNIST as for the demo: embed.py FOLDER_WITH_ITS_FILES OUT"""

import gzip
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import embaudit


def embed(folder: Path, out: Path, rows: int = 5000) -> Path:
    concepts, classes = (Path(__file__).with_name(f"{bank}.txt").read_text().splitlines() for bank in ("concepts", "classes"))
    pixels = np.frombuffer(gzip.decompress((folder / "t10k-images-idx3-ubyte.gz").read_bytes()), np.uint8, offset=16)
    labels = gzip.decompress((folder / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:]
    images = 255 - pixels.reshape(-1, 28, 28)  # dark on white, as in a shop's catalogue
    frame = pd.DataFrame(
        {"id": f"test-{i:04d}", "label": classes[labels[i]], "image": Image.fromarray(images[i])} for i in range(rows)
    )
    model = embaudit.Encoder("google/siglip-base-patch16-224", image_size=128)  # a third of the work of 224
    return embaudit.embed(frame, out, model=model, image="image", concepts=concepts, classes=classes)


if __name__ == "__main__":
    print(embed(Path(sys.argv[1]), Path(sys.argv[2])))
