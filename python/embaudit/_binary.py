"""Runs the binary, and follows the events that it sends. docs/reference/commands.md defines them."""

import json
import logging
import os
import selectors
import signal
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from . import _scratch
from ._errors import AuditError, InputError, InvalidError, RunError, SpecError, UnreadableError
from ._progress import Progress
from ._signals import ctrl_c, stoppable

BIN = Path(__file__).with_name("bin")
ERRORS: dict[str, type[AuditError]] = {"input": InputError, "spec": SpecError}
ENVELOPE = {"time", "level", "msg", "event"}
EXIT_INVALID, EXIT_GATE = 2, 3

log = logging.getLogger("embaudit")


@dataclass
class Ending:
    """What a command said by the time it ended."""

    result: dict[str, Any] = field(default_factory=dict)
    error: dict[str, Any] = field(default_factory=dict)
    stray: list[str] = field(default_factory=list)  # lines that are no events, as from a crash
    printed: str = ""


@stoppable()
def call(args: Sequence[str], progress: Progress, variables: Mapping[str, str] | None = None) -> Ending:
    """Runs one command, and raises unless it has a result."""
    level = "debug" if log.isEnabledFor(logging.DEBUG) else "info"
    command = [str(BIN / "embaudit"), "--log-format=events", f"--log-level={level}", *args]
    scratch = _scratch.root()
    # In a session of its own it gets one Ctrl-C, from here. A second would end it before it has tidied up.
    with (
        tempfile.TemporaryFile(dir=scratch.path) as stdout,
        subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(scratch.path), **(variables or {})},
            pass_fds=[scratch.pipe],  # so that the folder is deleted after its last write
            start_new_session=True,
        ) as process,
    ):
        try:
            ending = follow(lines_of(process.stderr) if process.stderr else (), progress)
            code = process.wait()
        except BaseException:
            stop(process)
            raise
        stdout.seek(0)
        ending.printed = stdout.read().decode(errors="replace")
    if code in (0, EXIT_GATE) and ending.result:
        return ending
    raise failure(ending, code)


def lines_of(stream: IO[bytes]) -> Iterator[bytes]:
    """Yields the lines of a stream without a buffer, and heeds Ctrl-C while it waits for them."""
    with selectors.DefaultSelector() as selector:
        selector.register(stream, selectors.EVENT_READ)
        while True:
            ctrl_c.check()
            if selector.select(0.2):
                if not (line := stream.readline()):
                    return
                yield line


def follow(lines: Iterable[bytes], progress: Progress) -> Ending:
    ending = Ending()
    for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            event = None
        match event:
            case {"event": "progress"}:
                progress.update(event["stage"], event["done"], event["total"])
            case {"event": "log"}:
                fields = "".join(f" {key}={value!r}" for key, value in event.items() if key not in ENVELOPE)
                log.log(logging.getLevelNamesMapping().get(event["level"], logging.INFO), "%s%s", event["msg"], fields)
            case {"event": "result"}:
                ending.result = event
            case {"event": "error"}:
                ending.error = event
            case None:
                ending.stray.append(line.decode(errors="replace"))
    return ending


def stop(process: subprocess.Popen[bytes]) -> None:
    """Lets the binary end in good order, unless another Ctrl-C comes."""
    try:
        process.send_signal(signal.SIGINT)
        process.communicate()
    finally:
        process.kill()


def failure(ending: Ending, code: int) -> AuditError:
    if not ending.error:
        cause = f"was ended by {signal.strsignal(-code)}" if code < 0 else f"exited with code {code}"
        if code == -signal.SIGABRT:
            cause = "crashed, which is a bug in embaudit"
        return RunError(f"the embaudit binary {cause}\n{''.join(ending.stray[:40])}".strip())
    kind = ERRORS.get(ending.error["kind"], InvalidError if code == EXIT_INVALID else RunError)
    if kind is InvalidError and "file" in ending.error:
        kind = UnreadableError
    return kind(ending.error["msg"], **{key: value for key, value in ending.error.items() if key in kind.__annotations__})
