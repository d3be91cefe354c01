"""The commands `embaudit` and `embaudit-worker`. All but `embaudit embed` become the binary."""

import argparse
import os
import shlex
import signal
import sys
from pathlib import Path
from typing import NoReturn

from ._binary import BIN, EXIT_INVALID
from ._encoder import Encoder
from ._errors import InputError, InvalidError, SpecError
from ._run import embed


def producer() -> None:
    if sys.argv[1:2] != ["embed"]:
        become("embaudit")
    try:
        embed_command(parser().parse_args(sys.argv[2:]))
    except (InvalidError, OSError) as error:
        print(f"embaudit: {error}", file=sys.stderr)
        sys.exit(EXIT_INVALID if isinstance(error, InvalidError) else 1)
    except KeyboardInterrupt:
        sys.exit("embaudit: interrupted; what was embedded is kept for the next run")


def worker() -> None:
    become("embaudit-worker")


def become(name: str) -> NoReturn:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # which Python ignores, and the binary would inherit
    os.execv(BIN / name, [name, *sys.argv[1:]])


def parser() -> argparse.ArgumentParser:
    p = argparse.ArgumentParser("embaudit embed", description="Embed texts or images, and write the files for an audit.")
    p.add_argument(
        "data", help="a folder with a subfolder for each label, a Parquet, Arrow, CSV or JSON table, or a text on each line"
    )
    p.add_argument("--model", required=True, help="a name on the Hugging Face hub, or a folder")
    p.add_argument("--out", required=True, metavar="FOLDER", help="where to write embeddings.parquet, the banks and audit.yaml")
    p.add_argument("--text", metavar="COLUMN", help="the table's column of texts")
    p.add_argument("--image", metavar="COLUMN", help="the table's column of images, or of their paths")
    p.add_argument("--id", metavar="COLUMN", help="the table's column of ids (default: id)")
    p.add_argument("--label", metavar="COLUMN", help="the table's column of labels (default: label)")
    p.add_argument(
        "--set",
        metavar="KEY=VALUE",
        action="append",
        default=[],
        help="a setting of the spec, such as data.csv.header=false; may be repeated",
    )
    p.add_argument("--concepts", metavar="FILE", type=Path, help="concept words, one on each line")
    p.add_argument("--classes", metavar="FILE", type=Path, help="class words, one on each line")
    p.add_argument("--template", default="{}", help="the phrase around each word, such as 'a photo of {}'")
    p.add_argument(
        "--on-bad-row", choices=["fail", "skip"], help="whether a damaged image or a missing text is fatal (default: fail)"
    )
    p.add_argument(
        "--batch-size", type=int, default=Encoder.batch_size, metavar="N", help="rows at a time (default: %(default)s)"
    )
    p.add_argument("--prompt", help="what goes before each text (default: what the model's authors prescribe)")
    p.add_argument("--revision", help="a branch, tag or commit of a model on the hub")
    p.add_argument("--trust-remote-code", action="store_true", help="run Python code that comes with the model")
    p.add_argument("--device", help="as PyTorch names it (default: a GPU, if there is one)")
    p.add_argument(
        "--image-size", type=int, metavar="PIXELS", help="a side of the images, for CLIP or SigLIP (default: the model's)"
    )
    p.add_argument("--cache", metavar="FOLDER", help="where embeddings are remembered (default: ~/.cache/embaudit)")
    return p


def embed_command(args: argparse.Namespace) -> None:
    options = ("prompt", "revision", "trust_remote_code", "batch_size", "device", "image_size", "cache")
    encoder = Encoder(args.model, **{name: getattr(args, name) for name in options})
    spec = embed(
        args.data,
        args.out,
        model=encoder,
        text=args.text,
        image=args.image,
        concepts=read_words(args.concepts),
        classes=read_words(args.classes),
        template=args.template,
        settings=dict(map(read_setting, args.set))
        | {"data": {"id": args.id, "label": args.label, "on_bad_row": args.on_bad_row}},
    )
    print(f"Texts and images embedded: {encoder.embedded:,}. Any others came from the cache.")
    print(f"Next: embaudit run {shlex.quote(os.path.relpath(spec))}")


def read_setting(flag: str) -> tuple[str, object]:
    import yaml

    key, equals, value = flag.partition("=")
    if not equals:
        raise SpecError(f"--set takes KEY=VALUE, not {flag!r}", key=key)
    try:
        return key, yaml.safe_load(value)
    except yaml.YAMLError as error:
        raise SpecError(f"the value of --set {key} is not YAML; put quotes around it", key=key) from error


def read_words(file: Path | None) -> list[str] | None:
    if file is None:
        return None
    try:
        return [word for line in file.read_text(encoding="utf-8-sig").splitlines() if (word := line.strip())]
    except (OSError, UnicodeError) as error:
        raise InputError(f"{file}: {error}; it must be UTF-8 text with a word on each line", file=str(file)) from error
