"""This process's folder in TMPDIR, which does not outlive the process however it ends."""

import atexit
import errno
import os
import shutil
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ._errors import RunError

# A process that is killed cannot tidy up, so a shell waits for the end of its input and does it.
JANITOR = """trap '' HUP INT TERM; exec 3<&0; (read -r _ <&3; command -p rm -rf -- "$0") &"""
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Root(NamedTuple):
    path: Path
    pipe: int
    """The folder is deleted once no process has this open."""


roots: dict[tuple[int, str], Root] = {}
lock = threading.Lock()


def temporary_folder() -> str:
    # tempfile passes over a TMPDIR that is full, and would put the data on another disk.
    named = os.environ.get("TMPDIR", "")
    return os.path.abspath(named) if os.path.isdir(named) else tempfile.gettempdir()


def root() -> Root:
    key = os.getpid(), temporary_folder()
    with lock:
        if key not in roots or not roots[key].path.is_dir():
            path, (theirs, ours) = tempfile.mkdtemp(prefix="embaudit-", dir=key[1]), os.pipe()
            quiet = subprocess.DEVNULL
            subprocess.run(["/bin/sh", "-c", JANITOR, path], stdin=theirs, stdout=quiet, stderr=quiet, start_new_session=True)
            os.close(theirs)
            roots[key] = Root(Path(path), ours)
        return roots[key]


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=root().path))


def remove(folder: Path, owner: int) -> None:
    if owner == os.getpid():  # a forked child must leave its parent's files
        shutil.rmtree(folder, ignore_errors=True)


@atexit.register
def remove_all() -> None:
    for (owner, _), (path, _) in list(roots.items()):
        remove(path, owner)


@contextmanager
def naming_tmpdir() -> Iterator[None]:
    """Says what to do if a write to TMPDIR, by this process or the binary, finds no room."""
    try:
        yield
    except (OSError, RunError) as error:
        text = str(error).lower()
        if isinstance(error, OSError):
            full = error.errno in FULL
        else:
            ours = any(str(path).lower() in text for path, _ in list(roots.values()))
            full = ours and any(os.strerror(code).lower() in text for code in FULL)
        if not full:
            raise
        raise RunError(
            f"there is no room in TMPDIR ({temporary_folder()}): free some, or set TMPDIR to another folder"
        ) from error
