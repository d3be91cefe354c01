"""The model sees the whole of each input, and inputs that differ are no copies."""

import io

import numpy as np
import pandas as pd
import pytest
from conftest import need_slow, shared
from samples import MINILM, embedded, noise, vectors, warned

import embaudit

pytestmark = pytest.mark.usefixtures("models")


def copies(audit):
    return audit.rows.copy_of.dropna().to_dict()


def saved(image, form, **options):
    image.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def test_long_texts_are_no_copies(minilm):
    audit = embaudit.audit(shared("wrong-answers/long-texts/texts.csv"), model=minilm, text="text")
    assert copies(audit) == {} and list(warned(audit)) == ["long_texts"] and ": 4, first" in warned(audit)["long_texts"]


def test_every_part_of_a_long_text_counts(minilm):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(MINILM)
    cats, loan = "The cat sleeps on the mat. " * 30, "My bank wants a loan back. " * 30  # of one length, and 210 tokens each
    want = model.encode([cats, loan]).sum(0)
    np.testing.assert_allclose(minilm.texts([cats + loan])[0], want / np.linalg.norm(want), atol=1e-5)
    fits = "cat " * 253 + "loan"  # with its two marks, just what the model reads at once
    np.testing.assert_allclose(minilm.texts([fits]), model.encode([fits]), atol=1e-5)
    for filler in ("cat " * 2000, "中" * 2000):
        assert len(np.unique(minilm.texts([filler + "a", filler + "b"]), axis=0)) == 2


def test_texts_that_the_model_cannot_read_are_counted_and_no_copies(minilm):
    texts = list(pd.read_csv(shared("wrong-answers/unknown-script/texts.csv")).text)
    audit = embaudit.audit(texts, model=minilm)
    assert copies(audit) == {} and f": 4, first in row {len(texts) - 4}" in warned(audit)["unread_rows"]

    emoji = [chr(0x1F600 + i) for i in range(40)]  # all one token to the model, and enough for a pile
    audit = embaudit.audit([*emoji, emoji[3], "Café", "cafe", " Cafe\u0301\n", "a card"], model=minilm)
    assert copies(audit) == {40: 3, 43: 41} and ": 44, " in warned(audit)["unread_rows"]


def test_wide_pictures_are_no_copies():
    need_slow()
    encoder, folder = embaudit.Encoder("facebook/dinov2-small"), shared("wrong-answers/wide-pictures")
    audit = embaudit.audit(folder, model=encoder)
    assert copies(audit) == {} and audit.warnings.empty
    got = vectors(folder, encoder)
    assert (got @ got.T - np.eye(12)).max() < 0.999


@pytest.mark.parametrize("turned", [False, True])
def test_the_very_ends_of_a_strip_are_seen(tiny, turned):
    strips = np.zeros((3, 20, 2000), np.uint8)
    strips[1, :, :60] = strips[2, :, -60:] = 255
    got = vectors(strips.swapaxes(1, 2) if turned else strips, tiny)
    assert np.linalg.norm(got[1:] - got[0], axis=1).min() > 0.01


@pytest.mark.parametrize("depth", ["f32", "i32"])
def test_deep_tiffs_differ(tiny, depth):
    table = embedded(shared(f"wrong-answers/deep-tiff/{depth}"), tiny)
    assert len(np.unique(np.stack(table.embedding), axis=0)) == table.preview.nunique() == 10


@pytest.mark.parametrize(
    ("dtype", "black", "white"),
    [("u2", 0, 4080), ("u2", 30_000, 30_255), ("i4", -1000, 2**30), ("f4", 0, 1), ("f4", 0, 1e-6), ("f4", -3e5, 8e5)],
)
def test_a_deep_picture_looks_like_its_8_bit_twin(tiny, dtype, black, white):
    from PIL import Image

    grey = np.array(noise(0, 64, 64).getchannel(0))
    grey[0, :2] = 0, 255
    deep = (black + grey * ((white - black) / 255)).astype(dtype)
    deep[0, 1] = min(1000 * white, np.iinfo(dtype).max) if dtype != "f4" else 1000 * white  # a hot pixel
    if dtype == "f4":
        deep[0, 0] = np.nan
    got = vectors([grey, saved(Image.fromarray(deep), "TIFF"), Image.fromarray(deep), deep], tiny)
    np.testing.assert_allclose(got[1:], got[[0, 0, 0]], atol=2e-3)


def test_pictures_are_copies_if_their_pixels_are_equal(tiny):
    from PIL import Image

    shapes = [Image.merge("LA", [Image.new("L", (40, 24), 255), noise(i).getchannel(0)]) for i in (1, 2)]  # white on clear
    films = [saved(noise(3), "TIFF", save_all=True, append_images=[noise(i)]) for i in (4, 5)]
    equal = [saved(noise(0), "PNG"), saved(noise(0), "BMP"), noise(0).convert("RGBA")]
    audit = embaudit.audit([*equal, *shapes, *films, *map(noise, range(6, 12))], model=embaudit.Encoder(tiny, batch_size=2))
    assert copies(audit) == {1: 0, 2: 0} and ": 4, first in row 3" in warned(audit)["unread_rows"]


def test_a_vector_does_not_depend_on_its_batch():
    texts = list(pd.read_parquet(shared("tickets/shortcut.parquet")).text[:60])
    alone, together = (embaudit.Encoder(MINILM, batch_size=size, cache=str(size)) for size in (1, 32))
    np.testing.assert_allclose(alone.texts(texts), together.texts(texts), atol=1e-6)
    np.testing.assert_array_equal(together.texts([texts[7].upper()]), together.texts(texts)[[7]])
