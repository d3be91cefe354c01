"""Audit a model's embeddings: what is typical, what looks wrong, what a classifier relies on, and what changed.

import embaudit

audit = embaudit.audit(frame, label="category")
audit.rows.nlargest(20, "label_doubt")
"""

from ._apply import apply
from ._audit import Audit, load
from ._encoder import Encoder
from ._errors import AuditError, GateError, InputError, InvalidError, RunError, SpecError, UnreadableError
from ._run import audit, embed

__all__ = [
    "Audit",
    "AuditError",
    "Encoder",
    "GateError",
    "InputError",
    "InvalidError",
    "RunError",
    "SpecError",
    "UnreadableError",
    "apply",
    "audit",
    "embed",
    "load",
]
