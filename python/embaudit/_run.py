"""Turns a call into files and settings, and runs the binary on them."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from datetime import date as Date
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from . import _scratch
from ._audit import Audit, Place
from ._banks import Bank, write_bank
from ._binary import call, log
from ._encoder import Encoder
from ._errors import SpecError
from ._origin import origin_of
from ._progress import Progress
from ._signals import stoppable
from ._splits import Splits, is_split
from ._tables import is_pandas, is_table, write_array, write_table

Column = str | ArrayLike
Settings = dict[str, Any]


@stoppable()
@_scratch.naming_tmpdir()
def audit(
    data: object = None,
    *,
    out: Place | None = None,
    vector: str | None = None,
    id: Column | None = None,
    label: Column | None = None,
    split: Column | None = None,
    prediction: Column | None = None,
    loss: Column | None = None,
    segment: Column | None = None,
    group: Column | None = None,
    preview: Column | None = None,
    metadata: object = None,
    on_bad_row: Literal["fail", "skip"] | None = None,
    model: Place | Encoder | None = None,
    text: str | None = None,
    image: str | None = None,
    concepts: Bank | Literal["auto"] | None = None,
    classes: Bank | None = None,
    vocabulary: Bank | None = None,
    template: str = "{}",
    concept_columns: Sequence[str] | None = None,
    class_columns: Sequence[str] | None = None,
    prototypes: int | None = None,
    criticisms: int | None = None,
    polish: bool | None = None,
    given: Column | None = None,
    baseline: Place | Audit | None = None,
    gates: Mapping[str, object] | None = None,
    seed: int | None = None,
    spec: Place | None = None,
    settings: Mapping[str, object] | None = None,
    date: Date | str | None = None,
    redis: str | None = None,
    memory: str | None = None,
    threads: int | None = None,
    flags: Sequence[str] = (),
    progress: bool | None = None,
) -> Audit:
    """Audits embeddings, or with `model`, texts or images. A failed gate raises nothing: see Audit.raise_for_gates.

    Args:
        data: A path, an s3:// address or a glob; an array; a pandas, Polars, Arrow or Hugging Face table; or a dict with a
            table for each split. With `model`, also a list, an array or a file of texts or images, or a folder of them with
            a subfolder for each label.
        out: The folder or s3:// prefix for the results. By default they last as long as the Audit does.
        vector: The column with the embeddings, if several could be.
        id, label, split, prediction, loss, segment, group, preview: The name of that column, or its values.
        metadata: A path or a table with further columns, in the rows' order. To a folder's files it is joined by name.
        on_bad_row: Whether a bad row ends the audit, or is dropped and counted.
        model: A name on the Hugging Face hub, a folder, or an Encoder.
        text, image: The column to embed. Images are paths, bytes, arrays or PIL images.
        concepts, classes: Words for the model to embed, or a phrase or a vector for each name.
            With concepts="auto" the audit chooses them, and without classes it explains the loss or the predicted probability.
        vocabulary: Words for "auto" to choose from, which may be thousands. By default, those of the texts.
        template: The phrase around each word, such as "a photo of {}".
        concept_columns, class_columns: Columns that hold the concepts, and the scores to explain.
        prototypes, criticisms: How many to pick.
        polish: Whether to move the prototypes towards the middle of their rows, which makes them better rows to label.
        given: Which rows count as prototypes already, such as those that have labels: a column's name, or its truth values.
        baseline: The audit to compare with, or "previous" or "last_passed" if `out` contains {date}.
        gates: Conditions that the audit must meet, such as {"max_copy_share": 0.01}.
        seed: The seed of every random choice.
        spec: A spec file, which the other arguments override.
        settings: Any keys of the spec, dotted or nested, such as {"summary.per_label": True}.
        date: The day that {date} stands for.
        redis: The URL of a cluster's queue. Its workers must reach `out`.
        memory, threads: Bounds on the binary, such as "4GiB" and 8.
        flags: Any further flags of `embaudit run`.
        progress: Whether to show a bar. By default, in terminals and notebooks.

    Raises:
        InputError, SpecError, InvalidError: The data or a setting needs mending.
        RunError: The run failed, and may succeed if repeated.
    """
    if redis and not (out or spec):
        raise SpecError("a cluster needs out=, a folder or s3:// prefix that its workers can reach", key="out")
    named = {
        "out": out,
        "seed": seed,
        "baseline": baseline._copy if isinstance(baseline, Audit) else baseline,
        "data": {"vector": vector, "on_bad_row": on_bad_row},
        "summary": {"prototypes": prototypes, "criticisms": criticisms, "polish": polish},
        "importance": {"concepts.columns": concept_columns, "classes.columns": class_columns},
        "gates": gates,
    }
    chosen = dict(dotted(settings or {})) | dict(dotted(named))
    columns = {
        "id": id,
        "label": label,
        "split": split,
        "prediction": prediction,
        "loss": loss,
        "segment": segment,
        "group": group,
        "preview": preview,
        "given": given,
    }
    if isinstance(concepts, str) and concepts == "auto":
        concepts, chosen = vocabulary, automatic(columns, classes is not None) | chosen
    elif vocabulary is not None:
        raise SpecError('vocabulary= is what concepts="auto" chooses from', key="importance.auto_concepts")
    splits = Splits(data) if is_split(data) else None
    options = {"date": date, "memory": memory, "threads": threads}

    with tempfile.TemporaryDirectory(dir=_scratch.root().path) as temporary, Progress(progress) as bar:
        (inputs := Path(temporary, "inputs")).mkdir()
        chosen |= write_metadata(inputs, metadata, columns)
        made = write_inputs(
            inputs, splits.table() if splits else data, model, text, image, concepts, classes, template, chosen, bar
        )
        chosen |= write_values(inputs, columns)
        if spec is None:
            made["out"] = Path(temporary, "out")
        args = [f"--set={key}={to_json(key, value)}" for key, value in (made | chosen).items()]
        args += [f"--{name}={value}" for name, value in options.items() if value is not None]
        files = ["--", os.path.expanduser(spec)] if spec else []
        # The URL may hold a password, and command lines are public.
        ending = call(["run", *args, *flags, *files], bar, {"EMBAUDIT_REDIS": redis} if redis else None)

        result = Audit(ending.result["out"])
        result._stored = not Path(result.out).is_relative_to(temporary)
        counts = result.result["data"]
        tables = data, metadata if "data.metadata" in chosen else None, *columns.values()
        index = splits.index() if splits else next((table.index for table in tables if is_pandas(table)), None)
        run = json.loads((result._copy / "run.json").read_bytes())
        result._origin = origin_of(run, counts["rows"] + counts.get("skipped_rows", 0), index)
    return result


@stoppable()
def embed(
    data: object,
    out: Place,
    *,
    model: Place | Encoder,
    text: str | None = None,
    image: str | None = None,
    concepts: Bank | None = None,
    classes: Bank | None = None,
    template: str = "{}",
    settings: Mapping[str, object] | None = None,
    progress: bool | None = None,
) -> Path:
    """Writes what `audit` would audit into the folder `out`, and returns the path of the spec there.

    The arguments are as for `audit`. The spec's paths are relative, so the folder can be moved.
    """
    if "://" in os.fspath(out):
        raise SpecError(f"embed writes to a local folder, not to {out}; copy the files there afterwards", key="out")
    encoder, folder = to_encoder(model), Path(out).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    given, data = dict(dotted(settings or {})), Splits(data).table() if is_split(data) else data
    # Written aside first, so that a failure leaves the earlier files whole.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".") as aside, Progress(progress) as bar:
        made = write_inputs(Path(aside), data, encoder, text, image, concepts, classes, template, given, bar)
        for warning in made.get("data.warnings", ()):
            log.warning("%s", warning["message"])
        nested: dict[str, Any] = {}
        for key, value in (made | {"out": "out"} | given).items():
            if isinstance(value, Path) and value.parent == Path(aside):
                value = value.replace(folder / value.name).name
            elif key == "data.path" and "://" not in str(value):
                value = os.path.abspath(str(value))
            *sections, name = key.split(".")
            section = nested
            for outer in sections:
                section = section.setdefault(outer, {})
            section[name] = json.loads(to_json(key, value))
    import yaml

    (folder / "audit.yaml").write_text(yaml.safe_dump(nested, sort_keys=False, allow_unicode=True), encoding="utf-8")
    return folder / "audit.yaml"


def automatic(columns: Mapping[str, Column | None], has_classes: bool) -> Settings:
    """Returns the settings for concepts="auto"."""
    settings: Settings = {"importance.auto_concepts": True}
    role = next((role for role in ("loss", "prediction") if columns[role] is not None), None)
    if role and not has_classes:
        column = columns[role]
        settings["importance.classes.columns"] = [str(column) if isinstance(column, str | int) else role]
    return settings


def write_inputs(
    folder: Path,
    data: object,
    model: Place | Encoder | None,
    text: str | None,
    image: str | None,
    concepts: Bank | None,
    classes: Bank | None,
    template: str,
    given: Settings,
    progress: Progress,
) -> Settings:
    """Writes whatever is not a file of vectors yet, and returns the settings that name the files."""
    encoder = None if model is None else to_encoder(model)
    text, image = (None if name is None else str(name) for name in (text, image))  # a table without a header has numbers
    if encoder is None and (text or image):
        raise SpecError("text= and image= need model=, the name or folder of the model to embed them with", key="data.model")
    made: Settings = {}
    for kind, bank in (("concepts", concepts), ("classes", classes)):
        if bank is not None:
            made |= write_bank(folder, kind, bank, template, encoder)
    if encoder is not None:
        cached = encoder._cached  # which says what to install
        from .models.dataset import write_embedded

        made = {"data.model": encoder.name} | made
        if (classes is not None or given.get("importance.score") == "softmax") and (scale := cached.scale()):
            made["importance.softmax_scale"] = scale
        if embedded := write_embedded(folder, data, text, image, cached, given, progress):
            return embedded | made
    if isinstance(data, str | os.PathLike):
        return {"data.path": os.path.expanduser(data)} | made
    if data is None:
        return made
    path = write_table(folder / "table.arrows", data) if is_table(data) else write_array(folder / "array.npy", data)
    return {"data.path": path, "data.preview_root": Path.cwd()} | made


def write_metadata(folder: Path, metadata: object, columns: Mapping[str, Column | None]) -> Settings:
    """Returns the settings for the metadata, and for the columns that are given by name."""
    names = {role: str(column) for role, column in columns.items() if isinstance(column, str | int)}
    values = [role for role, column in columns.items() if column is not None and role not in names]
    if values and metadata is not None:
        raise SpecError(f"with metadata=, put {' and '.join(values)} in that table, and name the column", key="data.metadata")
    if not isinstance(metadata, str | os.PathLike | None):
        metadata = write_table(folder / "metadata.arrows", metadata)
    return dict(dotted({**{key_of(role): name for role, name in names.items()}, "data.metadata": metadata}))


def write_values(folder: Path, columns: Mapping[str, Column | None]) -> Settings:
    """Puts the columns that are given as values in a table, and returns its settings."""
    values = {role: column for role, column in columns.items() if not isinstance(column, str | int | None)}
    if not values:
        return {}
    return {"data.metadata": write_table(folder / "metadata.arrows", values), **{key_of(role): role for role in values}}


def key_of(role: str) -> str:
    return "summary.given" if role == "given" else f"data.{role}"


def to_encoder(model: Place | Encoder) -> Encoder:
    return model if isinstance(model, Encoder) else Encoder(model)


def dotted(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yields each setting that has a value under its whole key, so that it overrides no other."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        elif value is not None:
            yield prefix + key, value


def to_json(key: str, value: object) -> str:
    """JSON is YAML too, and leaves no doubt about what is text."""

    def plain(odd: object) -> object:
        if isinstance(odd, os.PathLike):
            return os.fspath(odd)
        if hasattr(odd, "tolist"):  # of NumPy or pandas
            return odd.tolist()
        raise SpecError(f"{key}: a {type(odd).__name__} cannot be a setting", key=key)

    if key in ("out", "baseline") and isinstance(value, str | os.PathLike):
        value = os.path.expanduser(value)
    return json.dumps(value, ensure_ascii=False, default=plain)
