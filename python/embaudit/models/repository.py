"""What a model's files say of it, read without loading it."""

import hashlib
import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from huggingface_hub.errors import EntryNotFoundError

from .._errors import SpecError

# What training and people leave beside a model. It does not change the vectors.
BESIDE = re.compile(
    r"\..*|.*\.(md|log|csv|png)|(optimizer|scheduler|scaler|rng_state|training_args|trainer_state|events)\b.*|.*results\.\w+"
)
# These were trained with a prompt on every text, and only their model cards say so.
CARD_PROMPTS = {
    r"(?<![a-z0-9])e5-(small|base|large)(?!.*instruct)": "query: ",
    r"nomic-embed-text|modernbert-embed": "clustering: ",
}


class Repository:
    """A model's folder, or one commit of it on the hub."""

    def __init__(self, model: str | os.PathLike[str], revision: str | None) -> None:
        self.name, self.revision = os.path.expanduser(model), revision
        self.folder = Path(self.name) if os.path.isdir(self.name) else None

    @cached_property
    def commit(self) -> str | None:
        """Offline, it is the one last fetched. A folder has none."""
        if self.folder:
            return None
        for file in ("config.json", "modules.json"):  # a static model has only the second
            try:
                return Path(hf_hub_download(self.name, file, revision=self.revision)).parent.name
            except Exception as error:  # of the hub, of its HTTP client, or of the name's form
                cause = error
        raise SpecError(
            f"the model {self.name!r} is no folder, and the Hugging Face hub gave: {cause}", key="data.model"
        ) from cause

    @cached_property
    def version(self) -> str:
        """The commit, or a digest of the folder's files."""
        if self.folder is None:
            return str(self.commit)
        paths = set(self.folder.iterdir())
        for module in self.read("modules.json"):
            paths.update((self.folder / module["path"]).rglob("*") if module["path"] else ())
        whole = hashlib.sha256()
        for path in sorted(paths):
            if path.is_file() and not BESIDE.fullmatch(path.name):
                with path.open("rb") as file:
                    whole.update(os.fsencode(path.relative_to(self.folder)) + hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()

    def find(self, file: str) -> Path | None:
        if self.folder:
            return self.folder / file if (self.folder / file).is_file() else None
        try:
            return Path(hf_hub_download(self.name, file, revision=self.commit))
        except EntryNotFoundError:
            return None

    def read(self, file: str) -> Any:
        """Returns what a JSON file holds, which is nothing if the model lacks it."""
        path = self.find(file)
        try:
            return json.loads(path.read_bytes()) if path else {}
        except ValueError as error:
            raise SpecError(f"the model's file {path} is damaged: {error}", key="data.model") from error

    @cached_property
    def sentence_settings(self) -> dict[str, Any]:
        return dict(self.read("config_sentence_transformers.json"))

    @property
    def default_prompt(self) -> str:
        """What Sentence Transformers puts before a text unasked."""
        return str((self.sentence_settings.get("prompts") or {}).get(self.sentence_settings.get("default_prompt_name")) or "")

    @cached_property
    def prompt(self) -> str:
        """What the model's authors put before texts that are compared with one another."""
        if self.default_prompt:
            return self.default_prompt
        prompts = {task.lower(): prompt for task, prompt in (self.sentence_settings.get("prompts") or {}).items() if prompt}
        if "document" in prompts or "passage" in prompts:  # so it never saw a bare text
            return str(next(prompts[task] for task in ("clustering", "query", "document", "passage") if task in prompts))
        # A copy in a folder may have any name, but keeps the title of its model card.
        card = self.find("README.md") if self.folder else None
        title = re.search(r"^# (\S+)(: .*)?$", card.read_text("utf-8", "replace"), re.MULTILINE) if card else None
        name = os.path.basename(re.sub("/snapshots/[0-9a-f]{40}$", "", os.path.abspath(self.name)))  # in the hub's cache too
        names = f"{name}\n{title[1] if title else ''}".lower()
        return next((prompt for pattern, prompt in CARD_PROMPTS.items() if re.search(pattern, names)), "")
