"""Embeds only what no earlier run has, by the contents of the input and of the model."""

from __future__ import annotations

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray

from .._errors import InvalidError, SpecError
from . import pictures

if TYPE_CHECKING:
    from .._encoder import Encoder
    from .networks import Network

Kind = Literal["text", "image"]
T = TypeVar("T")

# A change to how inputs are prepared needs a new file.
CACHE_FILE = "embeddings-1.sqlite"


class Embedding(NamedTuple):
    vector: NDArray[np.float32]
    thumbnail: bytes | None


class CachedModel:
    def __init__(self, encoder: Encoder) -> None:
        self.encoder, self.name = encoder, os.path.expanduser(encoder.model)
        self.revision = None if os.path.isdir(self.name) else revision_of(self.name)
        self.identity = f"{digest_of(Path(self.name)) if self.revision is None else self.revision} {encoder.image_size}"
        usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "embaudit")
        self.file = Path(encoder.cache or os.environ.get("EMBAUDIT_EMBEDDINGS") or usual).expanduser() / CACHE_FILE

    @cached_property
    def network(self) -> Network:
        try:
            from .networks import Network

            return Network(self.name, self.revision, self.encoder.device, self.encoder.image_size)
        except (ImportError, OSError, ValueError, RuntimeError) as error:
            raise SpecError(f"the model {self.name} cannot be loaded: {error}", key="data.model") from error

    def embed(
        self, kind: Kind, items: Sequence[object], advance: Callable[[int], None] = lambda _: None
    ) -> list[Embedding | str]:
        """Returns each item's embedding, or why it is a bad row. Advance is told how many are done."""
        try:
            self.file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.file, timeout=600)) as cache, ThreadPoolExecutor() as pool:
                cache.execute("CREATE TABLE IF NOT EXISTS embeddings (key BLOB PRIMARY KEY, vector BLOB, thumbnail BLOB)")
                return self.embed_with(cache, pool, kind, items, advance)
        except (sqlite3.Error, OSError) as error:
            raise InvalidError(
                f"the cache {self.file}: {error}; delete it, or set EMBAUDIT_EMBEDDINGS to another folder"
            ) from error

    def embed_with(
        self,
        cache: sqlite3.Connection,
        pool: ThreadPoolExecutor,
        kind: Kind,
        items: Sequence[object],
        advance: Callable[[int], None],
    ) -> list[Embedding | str]:
        read: Callable[[object], bytes] = pictures.contents if kind == "image" else text_contents
        prefix = f"{self.identity} {kind} ".encode()
        each = pool.map if kind == "image" else map
        keys = list(each(guarded(lambda item: hashlib.sha256(prefix + read(item)).digest()), items))
        distinct = {key: item for key, item in zip(keys, items, strict=True) if not isinstance(key, Bad)}
        known: dict[bytes, Embedding | str] = {}
        for key in distinct:
            for vector, thumbnail in cache.execute("SELECT vector, thumbnail FROM embeddings WHERE key = ?", [key]):
                known[key] = Embedding(np.frombuffer(vector, "<f4"), thumbnail)

        missing = [key for key in distinct if key not in known]
        if kind == "text":  # so that a batch needs little padding
            missing.sort(key=lambda key: len(read(distinct[key])))
        prepare = guarded(lambda key: (pictures.decode if kind == "image" else bytes.decode)(read(distinct[key])))
        for start in range(0, len(missing), self.encoder.batch_size):
            advance(len(items) - len(missing) + start)
            batch = missing[start : start + self.encoder.batch_size]
            inputs = dict(zip(batch, each(prepare, batch), strict=True))
            known |= {key: bad.reason for key, bad in inputs.items() if isinstance(bad, Bad)}
            fresh = self.run(kind, {key: good for key, good in inputs.items() if key not in known})
            with cache:  # each batch on its own, so that an interruption loses little
                rows = [(key, e.vector.astype("<f4").tobytes(), e.thumbnail) for key, e in fresh.items()]
                cache.executemany("INSERT OR REPLACE INTO embeddings VALUES (?, ?, ?)", rows)
            known |= fresh
        advance(len(items))
        return [key.reason if isinstance(key, Bad) else known[key] for key in keys]

    def run(self, kind: Kind, inputs: dict[bytes, Any]) -> dict[bytes, Embedding]:
        if not inputs:
            return {}
        vectors = (self.network.images if kind == "image" else self.network.texts)(list(inputs.values()))
        self.encoder.embedded += len(inputs)
        return {
            key: Embedding(vector, pictures.thumbnail(item) if kind == "image" else None)
            for (key, item), vector in zip(inputs.items(), vectors, strict=True)
        }


class Bad(NamedTuple):
    reason: str


def guarded(function: Callable[[Any], T]) -> Callable[[Any], T | Bad]:
    def call(item: object) -> T | Bad:
        try:
            return function(item)
        except (OSError, ValueError) as error:
            return Bad(getattr(error, "strerror", None) or str(error))

    return call


def text_contents(text: object) -> bytes:
    match text:
        case str():
            return text.encode()
        case Path():
            try:
                return text.read_text(encoding="utf-8-sig").encode()
            except UnicodeError:
                raise ValueError("the file is not saved as UTF-8") from None
    raise ValueError("the text is missing" if text is None else f"a value of type {type(text).__name__} is no text")


def revision_of(name: str) -> str:
    """Returns the commit of a model on the hub. Offline, that is the one last fetched."""
    try:
        return Path(hf_hub_download(name, "config.json")).parent.name
    except Exception as error:  # of the hub, of its HTTP client, or of the name's form
        raise SpecError(f"the model {name!r} is no folder, and the Hugging Face hub gave: {error}", key="data.model") from error


def digest_of(folder: Path) -> str:
    whole = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(part.startswith(".") for part in name.parts):
            with path.open("rb") as file:
                whole.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
