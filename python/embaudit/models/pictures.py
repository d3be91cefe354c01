"""Reads images as a person sees them: upright, and on white."""

import io
import os

from PIL import Image, ImageOps, UnidentifiedImageError

# Those that the report can show.
SUFFIXES = {".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
THUMBNAIL = (128, 128)


def contents(image: object) -> bytes:
    """Returns the bytes of an image's file."""
    match image:
        case bytes():
            return image
        case str() | os.PathLike():
            with open(image, "rb") as file:
                return file.read()
        case Image.Image():
            encoded = io.BytesIO()
            ImageOps.exif_transpose(image if image.mode != "CMYK" else image.convert("RGB")).save(
                encoded, "PNG", compress_level=1
            )
            return encoded.getvalue()
    raise ValueError("the image is missing" if image is None else f"a value of type {type(image).__name__} is no image")


def decode(data: bytes) -> Image.Image:
    try:
        with Image.open(io.BytesIO(data)) as file:
            file.draft("RGB", (1024, 1024))  # decodes a large JPEG at a fraction of its size
            image = ImageOps.exif_transpose(file)
    except UnidentifiedImageError:
        raise ValueError("this is no image, or one in a format that Pillow cannot read") from None
    except (SyntaxError, Image.DecompressionBombError) as error:  # Pillow's words for a broken PNG, and for too many pixels
        raise ValueError(error) from error
    if image.mode.startswith("I;16"):  # converting would clip it to white
        image = image.convert("I").point(lambda level: level / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def thumbnail(image: Image.Image) -> bytes:
    small, encoded = image.copy(), io.BytesIO()
    small.thumbnail(THUMBNAIL)
    small.save(encoded, "JPEG", quality=90, optimize=True)
    return encoded.getvalue()
