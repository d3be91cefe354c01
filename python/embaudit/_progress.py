"""One progress bar, which follows a run from stage to stage."""

import sys
import warnings
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    from tqdm import tqdm


class Progress:
    """Shown=None shows the bar in terminals and notebooks, and keeps it out of logs."""

    def __init__(self, shown: bool | None) -> None:
        in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        self._shown = (in_notebook or sys.stderr.isatty()) if shown is None else shown
        self._bar: tqdm[Any] | None = None
        self._stage = ""

    def update(self, stage: str, done: int, total: int) -> None:
        """A total of 0 is not known yet."""
        if not self._shown:
            return
        if self._bar is None:
            with warnings.catch_warnings(action="ignore"):  # that a notebook without widgets gets a bar of text
                from tqdm.auto import tqdm
            self._bar = tqdm(desc=stage, total=total or None, leave=False, unit="", miniters=0)
        elif stage != self._stage:
            self._bar.set_description(stage, refresh=False)
            self._bar.total = None
            self._bar.reset(total or None)
        self._stage, self._bar.total = stage, total or None
        self._bar.update(done - self._bar.n)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
