"""The public face of a model. It imports no model library until it is used."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError, InvalidError
from ._signals import stoppable

if TYPE_CHECKING:
    from .models.cached import CachedModel


@dataclass
class Encoder:
    """Turns texts and images into unit vectors, and remembers them. It needs `embaudit[models]`.

    A model's name alone does as well wherever the defaults suit.
    """

    model: str | os.PathLike[str]
    """A name on the Hugging Face hub, or a folder."""
    _: KW_ONLY
    prompt: str | None = None
    """What goes before each text. By default what the model's authors prescribe, such as "query: " for E5."""
    revision: str | None = None
    """A branch, tag or commit of a model on the hub."""
    trust_remote_code: bool = False
    """Whether to run Python code that comes with the model."""
    batch_size: int = 32
    device: str | None = None
    """As PyTorch names it. By default a GPU, if there is one."""
    image_size: int | None = None
    """Pixels a side for CLIP or SigLIP, in place of the model's own. Fewer are faster."""
    cache: str | os.PathLike[str] | None = None
    """The folder of the cache. By default $EMBAUDIT_EMBEDDINGS, or else ~/.cache/embaudit."""
    embedded: int = field(default=0, init=False)
    """How many texts and images have gone through the model, and not come from the cache."""

    @property
    def name(self) -> str:
        """The spec's `data.model`. Audits are compared only if they agree on it."""
        return self._cached.name

    @stoppable()
    def texts(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Returns a row for each text."""
        outcomes, vectors = self._cached.embed("text", list(texts)), []
        from .models.cached import Bad

        for i, outcome in enumerate(outcomes):
            if isinstance(outcome, Bad):
                raise InputError(f"text {i}: {outcome.reason}", row=i)
            vectors.append(outcome.vector)
        return np.array(vectors)

    @cached_property
    def _cached(self) -> CachedModel:
        try:
            from .models.cached import CachedModel
        except ModuleNotFoundError as error:
            raise InvalidError(
                f"a model needs the extra `models` of embaudit, which brings {error.name}: see docs/python.md"
            ) from error
        if self.batch_size < 1:
            raise InvalidError(f"batch_size must be at least 1, not {self.batch_size}")
        return CachedModel(self)
