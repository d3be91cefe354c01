"""Embed images, class names and concept words into the files that audit.yaml reads.

    pip install torch transformers sentencepiece protobuf pyarrow pillow
    python embed.py FOLDER_WITH_FASHION_MNIST

For your own data, replace `examples`, edit classes.txt and concepts.txt, and set SIDE to
the size that the model was trained at.
"""

import argparse
import gzip
import io
import itertools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from numpy.typing import NDArray
from PIL import Image, ImageOps
from transformers import AutoModel, AutoTokenizer

HERE = Path(__file__).parent
MODEL = "google/siglip-base-patch16-224"
SIDE = 128  # a third of the work of 224, and these images have only 28 pixels a side
THUMBNAIL = (128, 128)
BATCH = 50

# Fashion-MNIST's rows and columns follow a 16-byte header, its labels an 8-byte one.
IMAGES, LABELS = "t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz"

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "label": pa.string(),
        "embedding": pa.list_(pa.float16()),
        "preview": pa.binary(),
    }
)


class Example(NamedTuple):
    id: str
    label: str
    image: Image.Image


def examples(folder: Path) -> Iterator[Example]:
    """Yield Fashion-MNIST's test images, dark on white as in a shop's catalogue."""
    pixels = gzip.decompress((folder / IMAGES).read_bytes())[16:]
    labels = gzip.decompress((folder / LABELS).read_bytes())[8:]
    classes = names("classes")
    for i, image in enumerate(np.frombuffer(pixels, np.uint8).reshape(-1, 28, 28)):
        yield Example(f"test-{i:04d}", classes[labels[i]], ImageOps.invert(Image.fromarray(image)))


def names(bank: str) -> list[str]:
    return (HERE / f"{bank}.txt").read_text(encoding="utf-8").splitlines()


class Encoder:
    """Maps images and phrases to unit vectors in one space."""

    def __init__(self) -> None:
        self.model = AutoModel.from_pretrained(MODEL).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)

    def images(self, images: Sequence[Image.Image]) -> NDArray[np.float16]:
        resized = [image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC) for image in images]
        # SigLIP takes pixels in [-1, 1]; another model's AutoProcessor knows its scaling.
        pixels = torch.from_numpy(np.array(resized)).permute(0, 3, 1, 2) / 127.5 - 1
        output = self.model.vision_model(pixels, interpolate_pos_encoding=True)
        return unit(output.pooler_output)

    def phrases(self, phrases: Sequence[str]) -> NDArray[np.float16]:
        tokens = self.tokenizer(phrases, padding="max_length", return_tensors="pt")
        return unit(self.model.text_model(**tokens).pooler_output)


def unit(vectors: torch.Tensor) -> NDArray[np.float16]:
    return np.asarray(torch.nn.functional.normalize(vectors), dtype=np.float16)


def thumbnail(image: Image.Image) -> bytes:
    small = image.copy()
    small.thumbnail(THUMBNAIL)
    png = io.BytesIO()
    small.save(png, "PNG", optimize=True)
    return png.getvalue()


def record_batch(encoder: Encoder, batch: Sequence[Example]) -> pa.RecordBatch:
    ids, labels, images = zip(*batch, strict=True)
    vectors = list(encoder.images(images))
    return pa.record_batch([ids, labels, vectors, list(map(thumbnail, images))], SCHEMA)


def main() -> None:
    parser = argparse.ArgumentParser(description="Embed images and concept words.")
    parser.add_argument("folder", type=Path, help="where the images are")
    parser.add_argument("--rows", type=int, default=5000, help="how many to embed")
    args = parser.parse_args()

    torch.set_grad_enabled(False)
    encoder = Encoder()
    for bank in ("classes", "concepts"):
        np.save(HERE / f"{bank}.npy", encoder.phrases(names(bank)))

    rows = itertools.islice(examples(args.folder), args.rows)
    batches = []
    while batch := list(itertools.islice(rows, BATCH)):
        batches.append(record_batch(encoder, batch))
        print(f"embedded {batch[-1].id}", file=sys.stderr)

    # Small row groups let a reader fetch a few previews without reading them all.
    pq.write_table(
        pa.Table.from_batches(batches),
        HERE / "images.parquet",
        row_group_size=1000,
        compression="zstd",
        use_dictionary=["label"],
        use_byte_stream_split=["embedding.list.element"],
    )


if __name__ == "__main__":
    main()
