"""The exceptions. Their details are plain attributes, so that they survive pickling."""

from collections.abc import Sequence
from typing import Any


class AuditError(Exception):
    """The base of all that embaudit raises."""

    def __init__(self, message: str, **details: object) -> None:
        super().__init__(message)
        self.__dict__.update(details)


class InvalidError(AuditError, ValueError):
    """Something that running again cannot mend. The message says what to change."""


class InputError(InvalidError):
    """A file or a row cannot be read. Each detail is None where it is not known."""

    file: str | None = None
    row: int | None = None
    line: int | None = None
    column: str | None = None


class SpecError(InvalidError):
    """A setting is wrong."""

    key: str | None = None


class UnreadableError(InvalidError):
    """A stored audit is damaged, or from a later version. `file` is the one at fault, within the audit."""

    file: str | None = None


class RunError(AuditError):
    """The run failed or was stopped. Running it again may succeed."""


class GateError(AuditError):
    """The audit is complete, but some gates did not pass."""

    gates: Sequence[dict[str, Any]] = ()
