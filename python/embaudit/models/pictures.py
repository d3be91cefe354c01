"""Reads images as a person sees them: upright, on white, and in 8 bits."""

import hashlib
import io
import os
import re
import threading
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from .._tables import off_device

# Pillow knows these by sight, but cannot decode them itself.
UNREADABLE = {"BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF"}
THUMBNAIL = (128, 128)

loading = threading.Lock()  # a list may hold one open image twice


class Picture(NamedTuple):
    image: Image.Image
    fingerprint: bytes
    """Of its pixels before they were scaled or put on white, so files that differ only in format share it."""
    whole: bool
    """False if it has further frames or pages."""


def has_ending(path: str | os.PathLike[str]) -> bool:
    form = Image.registered_extensions().get(os.path.splitext(path)[1].lower())
    return form == "MPO" or form in Image.OPEN and form not in UNREADABLE


def opens(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.format not in UNREADABLE
    except Exception:  # each of Pillow's readers has its own ways to fail on other files
        return False


def is_array(item: object) -> bool:
    """Whether it has a height and a width. A vector may have further axes too, but of length 1."""
    return sum(length > 1 for length in getattr(item, "shape", ())) > 1


def contents(item: object) -> bytes:
    """Returns the bytes of an image's file, or for one in memory, bytes that identify it."""
    match item:
        case bytes():
            return item
        case Path():
            return item.read_bytes()
    return decode(item).fingerprint


def decode(item: object) -> Picture:
    if isinstance(item, bytes | Path):
        return of_file(contents(item))
    if isinstance(item, Image.Image):
        with loading:
            upright = ImageOps.exif_transpose(item)
        return of_image(upright)
    if is_array(item):
        return of_array(np.asarray(off_device(item)))
    raise ValueError("the image is missing" if item is None else f"a value of type {type(item).__name__} is no image")


def of_file(data: bytes) -> Picture:
    try:
        with Image.open(io.BytesIO(data)) as file:
            if file.format in UNREADABLE:
                raise UnidentifiedImageError
            whole = file.format == "MPO" or not getattr(file, "is_animated", False)  # a phone's photo holds its own preview
            deep_colour = file.mode in ("RGB", "RGBA") and re.search(";16[BLN]", str(file.tile))
            file.draft("RGB", (1024, 1024))  # decodes a large JPEG at a fraction of its size
            image = ImageOps.exif_transpose(file)
    except UnidentifiedImageError:
        raise ValueError("this is no image, or one in a format that Pillow cannot read") from None
    except (SyntaxError, Image.DecompressionBombError) as error:  # Pillow's words for a broken PNG, and for too many pixels
        raise ValueError(error) from error
    picture = of_image(image)
    if whole and not deep_colour:
        return picture
    # Pillow keeps only the first frame, and only the high byte of a deep colour, so the file must tell such pictures apart.
    shown = Image.fromarray(to_8_bits(np.asarray(picture.image))) if deep_colour else picture.image
    return Picture(shown, hashlib.sha256(data).digest(), whole)


def of_array(levels: NDArray[Any]) -> Picture:
    if levels.ndim == 3 and levels.shape[2] > 4:  # channels first, as PyTorch has them
        levels = np.moveaxis(levels, 0, 2)
    if levels.dtype.kind not in "biuf" or levels.ndim > 3 or levels.ndim == 3 and levels.shape[2] > 4:
        raise ValueError(f"an array of {levels.dtype} with the shape {levels.shape} is no image of up to 4 channels")
    if levels.shape[2:] == (1,):
        levels = levels[..., 0]
    if levels.dtype == np.uint8:
        return of_image(Image.fromarray(levels))
    return of_image(Image.fromarray(to_8_bits(levels)))._replace(fingerprint=digest(levels.astype(np.float64)))


def of_image(image: Image.Image) -> Picture:
    if image.mode[0] in "IF":  # converting would clip them to black and white
        return of_array(np.asarray(image))
    if image.has_transparency_data and (clear := image.convert("RGBA")).getchannel("A").getextrema() != (255, 255):
        return Picture(Image.alpha_composite(Image.new("RGBA", image.size, "white"), clear).convert("RGB"), digest(clear), True)
    image = image.convert("RGB")
    return Picture(image, digest(image), True)


def to_8_bits(levels: NDArray[Any]) -> NDArray[np.uint8]:
    """Levels that make good use of 0 to 1, 255 or 65,535 keep that scale. Others are stretched from black to white."""
    values = levels.astype(np.float64)
    known = values[np.abs(values) < 1e30]  # maps mark "no data" with NaN or the largest float
    if known.size == 0:
        return np.zeros(values.shape, np.uint8)
    low, high = np.percentile(known, [0.1, 99.9], method="nearest")  # so that a hot pixel does not darken the rest
    if low == high:
        low, high = known.min(), known.max()
    full = next((full for full in (1, 255, 65535) if low >= 0 and high <= full), None)
    if full and (low == high or high - low > full / 4):
        low, high = 0, full
    scaled = (values.clip(low, high) - low) * (255 / (high - low or 1))
    return np.asarray(np.nan_to_num(scaled).round(), np.uint8)


def digest(pixels: Image.Image | NDArray[Any]) -> bytes:
    array = np.ascontiguousarray(pixels)
    return hashlib.sha256(f"{array.shape}".encode() + array.tobytes()).digest()


def thumbnail(image: Image.Image) -> bytes:
    small, encoded = image.copy(), io.BytesIO()
    small.thumbnail(THUMBNAIL)
    small.save(encoded, "JPEG", quality=90, optimize=True)
    return encoded.getvalue()
