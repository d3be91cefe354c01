"""Counts the rows of which the model did not see everything, for the audit's warnings."""

import hashlib
from array import array
from collections.abc import Sequence

import numpy as np
import pandas

from .cached import Kind, Reading

BLANK = hashlib.sha256(b"").digest()
CAUSES = {
    "text": "They have characters that it does not know, or differ from another text only in what it ignores, such as case",
    "image": "They have further frames, or look like another image once they are in 8 bits and on white",
}


class Losses:
    def __init__(self) -> None:
        self._rows = array("q")
        self._hashes = bytearray()  # 8 bytes each of a row's view and fingerprint
        self._unread: list[int] = []
        self._long: list[int] = []
        self._blank: list[int] = []

    def add(self, row: int, reading: Reading) -> None:
        self._rows.append(row)
        self._hashes += reading.view[:8] + reading.fingerprint[:8]
        if not reading.whole:
            self._unread.append(row)
        if reading.pieces > 1:
            self._long.append(row)
        if reading.fingerprint == BLANK:
            self._blank.append(row)

    def warnings(self, kind: Kind) -> dict[str, str]:
        """Returns a message for each code."""
        hashes = pandas.DataFrame(np.frombuffer(self._hashes, np.uint64).reshape(-1, 2), columns=["view", "fingerprint"])
        confused = np.asarray(self._rows)[hashes.groupby("view")["fingerprint"].transform("nunique") > 1]
        warnings = {}
        if unread := sorted({*self._unread, *confused.tolist()}):
            warnings["unread_rows"] = f"Rows that the model could not read whole: {counted(unread)}. {CAUSES[kind]}."
        if self._long:
            warnings["long_texts"] = (
                f"Texts too long for the model to read at once: {counted(self._long)}. Each has the mean vector of its pieces."
            )
        if self._blank:
            warnings["blank_texts"] = (
                f"Texts that are blank: {counted(self._blank)}. Remove any that are no data, such as a row of totals."
            )
        return warnings


def counted(rows: Sequence[int]) -> str:
    return f"{len(rows):,}, first in row {rows[0]}"
