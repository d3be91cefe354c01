"""Concepts and classes: words or vectors, written as the files that the spec names."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from numpy.typing import ArrayLike

from ._encoder import Encoder
from ._errors import SpecError
from ._tables import write_array

Bank = Iterable[str] | Mapping[str, str | ArrayLike]
"""Words, or a phrase or a vector for each name."""


def write_bank(folder: Path, kind: str, bank: Bank, template: str, encoder: Encoder | None) -> dict[str, object]:
    """Returns the settings of the bank `concepts` or `classes`."""
    key = f"importance.{kind}"
    if isinstance(bank, str):
        raise SpecError(f"{kind} takes a list of words, as in {kind}=[{bank!r}]", key=key)
    if "{}" not in template:
        raise SpecError(f'the template {template!r} has no {{}} for the word, as "a photo of {{}}" has', key=key)
    entries = list(bank.items()) if isinstance(bank, Mapping) else [(word, template.replace("{}", str(word))) for word in bank]
    names = [str(name) for name, _ in entries]
    if not names or any(len(name.strip().splitlines()) != 1 for name in names):
        raise SpecError(f"{kind} needs at least one name, and each must be one line of text: {names}", key=key)

    vectors = [value for _, value in entries]
    if phrases := {i: value for i, value in enumerate(vectors) if isinstance(value, str)}:
        if encoder is None:
            columns = {"concepts": "concept_columns", "classes": "class_columns"}[kind]
            raise SpecError(f"{kind} are words: give model= to embed them, or {columns}= if they name columns", key=key)
        for i, vector in zip(phrases, encoder.texts(list(phrases.values())), strict=True):
            vectors[i] = vector
    (folder / f"{kind}.txt").write_text("".join(f"{name}\n" for name in names), encoding="utf-8")
    return {f"{key}.path": write_array(folder / f"{kind}.npy", vectors), f"{key}.names": folder / f"{kind}.txt"}
