"""Finds the pictures or texts in a folder, and the labels and the split that its subfolders give."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

from . import files, pictures
from .cached import Kind

SPLIT = re.compile(r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval|holdout)(set)?(?![a-z])", re.IGNORECASE)
ABOUT_THE_DATA = re.compile(r"(readme|license|licence|copying|_success)(\.txt)?", re.IGNORECASE)
# What embaudit wrote, should its results lie among the data, by a file that shows it.
OUTPUTS = {
    "audit.yaml": re.compile(r"audit\.yaml|embeddings\.parquet|(concepts|classes)\.(npy|txt)"),
    "report.html": re.compile(r"audit|report\.html|(result|run)\.json|(prototypes|criticisms|importance)\.(csv|parquet)"),
}
OF_VECTORS = (*files.TABLES, ".npy", ".npz", ".safetensors")


def walk(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yields files in the order of their paths. It follows links, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    ours = [names for sign, names in OUTPUTS.items() if (folder / sign).exists()]
    for path in sorted(folder.iterdir()):
        if not path.name.startswith(".") and path.name != "__MACOSX" and not any(names.fullmatch(path.name) for names in ours):
            yield from walk(path, above | {real}) if path.is_dir() else [path]


def kind_of(path: Path) -> Kind | None:
    if pictures.has_ending(path):
        return "image"
    if ABOUT_THE_DATA.fullmatch(path.name) or files.ending(path) in OF_VECTORS:
        return None
    if path.suffix.lower() == ".txt":
        return "text"
    if not path.is_file():
        return None
    if pictures.opens(path):
        return "image"
    return "text" if not re.fullmatch(r"\.[a-zA-Z]\w*", path.suffix) and b"\0" not in files.opening(path) else None


def contents(root: Path) -> tuple[Kind, list[Path], list[Path]] | None:
    """Returns what to embed and the other files, or None if the folder seems to hold vectors."""
    found: dict[Kind | None, list[Path]] = defaultdict(list)
    for path in walk(root):
        found[kind_of(path)].append(path)
    # Pictures often have a caption or a description beside each, which must not outvote them.
    stems = {path.stem for path in found["image"]}
    texts, others = (
        [path for path in found[kind] if stems.isdisjoint([path.stem, Path(path.stem).stem])] for kind in ("text", None)
    )
    kind: Kind
    if len(texts) > max(len(found["image"]), len(others)) and any(map(files.holds_words, texts)):
        kind = "text"
    elif len(found["image"]) > sum(files.ending(path) in OF_VECTORS for path in others):
        kind = "image"
    else:
        return None
    return kind, found.pop(kind), sorted(path for rest in found.values() for path in rest)


def name_in(root: Path, path: Path) -> str:
    return files.printable(path.relative_to(root))


def layout(names: Sequence[str]) -> dict[str, list[str | None]]:
    """Returns the columns `split` and `label`, where the paths give them.

    A level of folders is the split if most of its names say so, since a class may be called "train" too.
    The label is the first other level that tells the files apart, so that a folder around them all does not count.
    """
    folders = [PurePosixPath(name).parts[:-1] for name in names]
    columns: dict[str, list[str | None]] = {}
    labels: list[str | None] = []
    for depth in range(max(map(len, folders))):
        level = [parts[depth] if depth < len(parts) else None for parts in folders]
        distinct = set(filter(None, level))
        if 2 * sum(bool(SPLIT.search(name)) for name in distinct) > len(distinct):
            columns.setdefault("split", level)
        elif len(set(filter(None, labels))) < 2:
            labels = level
    return {"label": labels, **columns} if labels else columns
