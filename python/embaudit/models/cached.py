"""Embeds only what no earlier run has, by the contents of the input and of the model."""

from __future__ import annotations

import hashlib
import os
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from .._errors import InvalidError, SpecError
from .._signals import ctrl_c
from . import pictures
from .repository import Repository

if TYPE_CHECKING:
    from .._encoder import Encoder
    from .networks import Network

Kind = Literal["text", "image"]
T = TypeVar("T")

# A change to how inputs are prepared, or outputs pooled, needs a new file.
CACHE_FILE = "embeddings-2.sqlite"
# Inputs with one view share one vector, so theirs are equal to the last bit in whichever batch they came.
SCHEMA = """
CREATE TABLE IF NOT EXISTS inputs (key BLOB PRIMARY KEY, fingerprint BLOB, view BLOB, pieces INT, whole INT, thumbnail BLOB);
CREATE TABLE IF NOT EXISTS vectors (view BLOB PRIMARY KEY, vector BLOB);
CREATE TABLE IF NOT EXISTS scales (model TEXT PRIMARY KEY, scale REAL);
"""


class Reading(NamedTuple):
    """How the model read an input."""

    fingerprint: bytes
    """A hash of the input."""
    view: bytes
    """A hash of what the model saw of it: the tokens or the pixels."""
    pieces: int
    whole: bool
    thumbnail: bytes | None


class Embedding(NamedTuple):
    vector: NDArray[np.float32]
    reading: Reading


class Bad(NamedTuple):
    reason: str


class CachedModel:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.repository = encoder, Repository(encoder.model, encoder.revision)
        self.prompt = self.repository.prompt if encoder.prompt is None else encoder.prompt
        self.identity = repr((self.repository.version, encoder.image_size, self.prompt, encoder.trust_remote_code))
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "embaudit")
        self.file = Path(encoder.cache or os.environ.get("EMBAUDIT_EMBEDDINGS") or usual).expanduser() / CACHE_FILE

    @property
    def name(self) -> str:
        source, size = self.repository, self.encoder.image_size
        name = os.path.basename(os.path.abspath(source.name)) if source.folder else source.name
        name += f" at {size} px" if size else ""
        name += f" with the prompt {self.prompt!r}" if self.prompt != source.default_prompt else ""
        # The hub's name alone stands for the latest commit, as most commits change only the model card.
        return f"{name}@{source.version[:12]}" if source.folder or source.revision else name

    @cached_property
    def network(self) -> Network:
        try:
            from .networks import load

            return load(self.repository, self.encoder, self.prompt)
        except (ImportError, OSError, ValueError, RuntimeError) as error:
            raise SpecError(f"the model {self.repository.name} cannot be loaded: {error}", key="data.model") from error

    @contextmanager
    def cache(self) -> Iterator[sqlite3.Connection]:
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=600)) as cache:
                cache.executescript(SCHEMA)
                yield cache
        except (sqlite3.Error, OSError) as error:
            raise InvalidError(
                f"the cache {self.file}: {error}; delete it, or set EMBAUDIT_EMBEDDINGS to another folder"
            ) from error

    def scale(self) -> float | None:
        """Returns what the model multiplies a cosine by to make it a logit, if it has learnt that."""
        with self.cache() as cache, cache:
            if not (found := cache.execute("SELECT scale FROM scales WHERE model = ?", [self.identity]).fetchone()):
                found = [self.network.scale]
                cache.execute("INSERT OR IGNORE INTO scales VALUES (?, ?)", [self.identity, *found])
        return found[0] and float(found[0])

    def embed(
        self, kind: Kind, items: Sequence[object], advance: Callable[[int], None] = lambda _: None
    ) -> list[Embedding | Bad]:
        """Returns each item's embedding, or why it is a bad row. Advance is told how many are done."""
        contents = pictures.contents if kind == "image" else lambda item: text_of(item).encode()
        with self.cache() as cache, ThreadPoolExecutor() as pool:
            each = pool.map if kind == "image" else map
            keys = []
            for key in each(guarded(lambda item: self.hashed(kind, contents(item))), items):
                ctrl_c.check()
                keys.append(key)
            distinct = {key: item for key, item in zip(keys, items, strict=True) if not isinstance(key, Bad)}
            known: dict[bytes, Embedding | Bad] = {**look_up(cache, distinct)}

            missing, step = [key for key in distinct if key not in known], self.encoder.batch_size
            if kind == "text":  # so that many have the same number of tokens, and can share a batch
                missing.sort(key=lambda key: len(contents(distinct[key])))
                step *= 8
            for start in range(0, len(missing), step):
                ctrl_c.check()
                advance(len(items) - len(missing) + start)
                self.half(kind)  # a model that cannot be loaded is no fault of a row
                batch = missing[start : start + step]
                read = guarded(self.read_image if kind == "image" else self.read_text)
                outcomes = dict(zip(batch, each(read, [distinct[key] for key in batch]), strict=True))
                self.store(cache, kind, {key: good for key, good in outcomes.items() if not isinstance(good, Bad)})
                known |= {key: bad for key, bad in outcomes.items() if isinstance(bad, Bad)} | look_up(cache, batch)
        advance(len(items))
        return [key if isinstance(key, Bad) else known[key] for key in keys]

    def hashed(self, kind: Kind, contents: bytes) -> bytes:
        return hashlib.sha256(f"{self.identity} {kind} ".encode() + contents).digest()

    def half(self, kind: Kind) -> Any:
        if found := self.network.images if kind == "image" else self.network.texts:
            return found
        has, lacks = ("texts", "images") if kind == "image" else ("images", "words too")
        raise SpecError(
            f"{self.repository.name} embeds only {has}; for {lacks}, use a model like CLIP or SigLIP", key="data.model"
        )

    def read_image(self, item: object) -> tuple[Reading, object]:
        image, fingerprint, whole = pictures.decode(item)
        return Reading(fingerprint, self.hashed("image", pictures.digest(image)), 1, whole, pictures.thumbnail(image)), image

    def read_text(self, item: object) -> tuple[Reading, object]:
        text, network = text_of(item), self.half("text")
        pieces = network.pieces(text)
        tokens = [piece.tokens for piece in pieces]
        whole = all(map(network.unknown.isdisjoint, tokens)) and (any(tokens) or not text)
        return Reading(
            hashlib.sha256(text.encode()).digest(), self.hashed("text", repr(tokens).encode()), len(pieces), whole, None
        ), pieces

    def store(self, cache: sqlite3.Connection, kind: Kind, inputs: dict[bytes, tuple[Reading, object]]) -> None:
        """Embeds a few inputs and commits them, so that an interruption loses little."""
        views = {reading.view: prepared for reading, prepared in inputs.values()}
        new = {
            view: views[view] for view in views if not cache.execute("SELECT 1 FROM vectors WHERE view = ?", [view]).fetchone()
        }
        vectors = self.run(kind, list(new.values())) if new else []
        with cache:
            cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", zip(new, vectors, strict=True))
            cache.executemany(
                "INSERT OR IGNORE INTO inputs VALUES (?, ?, ?, ?, ?, ?)", [(key, *read) for key, (read, _) in inputs.items()]
            )
        self.encoder.embedded += len(inputs)

    def run(self, kind: Kind, prepared: list[object]) -> list[bytes]:
        network = self.half(kind)
        try:
            output = network.embed(prepared) if kind == "image" else network.embed(prepared, self.encoder.batch_size)
        except ValueError as error:
            raise SpecError(f"the model {self.repository.name} cannot be used: {error}", key="data.model") from error
        vectors = output.float().numpy(force=True)
        return [(vector / (np.linalg.norm(vector) or 1)).astype("<f4").tobytes() for vector in vectors]


def look_up(cache: sqlite3.Connection, keys: Iterable[bytes]) -> dict[bytes, Embedding]:
    query = "SELECT vector, fingerprint, view, pieces, whole, thumbnail FROM inputs JOIN vectors USING (view) WHERE key = ?"
    return {
        key: Embedding(np.frombuffer(vector, "<f4"), Reading(*reading))
        for key in keys
        for vector, *reading in cache.execute(query, [key])
    }


def guarded(function: Callable[[Any], T]) -> Callable[[Any], T | Bad]:
    def call(item: object) -> T | Bad:
        try:
            return function(item)
        except (OSError, ValueError) as error:
            return Bad(getattr(error, "strerror", None) or str(error))

    return call


def text_of(item: object) -> str:
    """Returns a text, or that of a file. Neither the form of its accents nor space around it makes it another text."""
    if isinstance(item, Path):
        try:
            item = item.read_text(encoding="utf-8-sig")
        except UnicodeError:
            raise ValueError("the file is not saved as UTF-8") from None
    if not isinstance(item, str):
        raise ValueError("the text is missing" if item is None else f"a value of type {type(item).__name__} is no text")
    return unicodedata.normalize("NFC", item.strip())
