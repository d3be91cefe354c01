import json
import os
import pty
import signal
import socket
import subprocess
import sys
import termios
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, need_program

import embaudit

LONG_AUDIT = "import embaudit; embaudit.audit('x.npy', out='out', prototypes=20_000)"


def test_a_terminal_gets_a_bar_and_ctrl_c_stops_the_binary():
    np.save("x.npy", np.random.default_rng(0).standard_normal((30_000, 64), np.float32))
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with subprocess.Popen([sys.executable, "-c", LONG_AUDIT], stderr=theirs, start_new_session=True) as python:
        os.close(theirs)
        screen = b""
        while b"prototypes:" not in screen:
            screen += os.read(ours, 4096)
        os.killpg(python.pid, signal.SIGINT)
        assert python.wait(60) == -signal.SIGINT
    os.close(ours)
    assert b"%|" in screen
    status = subprocess.check_output([COMMAND, "status", "--out", "out", "--json"])
    assert json.loads(status)["state"] == "interrupted" and not Path("out/result.json").exists()


def test_a_log_gets_no_bar(frame, capfd):
    embaudit.audit(frame)
    assert capfd.readouterr() == ("", "")


def test_a_crash_is_a_run_error(frame, tmp_path, monkeypatch):
    (tmp_path / "embaudit").write_text("#!/bin/sh\necho 'panic: oh no' >&2; exit 2\n")
    (tmp_path / "embaudit").chmod(0o700)
    monkeypatch.setattr(embaudit._binary, "BIN", tmp_path)
    with pytest.raises(embaudit.RunError, match="code 2\npanic: oh no"):
        embaudit.audit(frame)


def test_a_cluster_gives_the_same_result(frame, caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, server = f"redis://:sesame@127.0.0.1:{port}", need_program("redis-server")
    with ExitStack() as stack:

        def start(*command, **options):
            process = stack.enter_context(subprocess.Popen(command, **options))
            stack.callback(process.kill)
            return process

        redis = start(
            server, "--bind", "127.0.0.1", "--port", str(port), "--requirepass", "sesame", "--save", "", stdout=subprocess.PIPE
        )
        next(line for line in redis.stdout if b"Ready to accept" in line)
        start(COMMAND.with_name("embaudit-worker"), "--redis", url, "--listen", "127.0.0.1:0", "--threads", "1")
        with caplog.at_level("DEBUG", "embaudit"):
            audit = embaudit.audit(frame, label="kind", out="out", redis=url)
    assert audit.result == embaudit.audit(frame, label="kind").result
    assert json.loads(Path("out/run.json").read_bytes())["workers"][0]["threads"] == 1
    assert caplog.text and "sesame" not in caplog.text


def test_a_crash_of_the_real_binary_is_named_as_one(frame, monkeypatch):
    start = subprocess.Popen

    def start_and_crash(*args, **options):
        process = start(*args, **options)
        process.stderr.readline()
        process.send_signal(signal.SIGSEGV)
        return process

    monkeypatch.setattr(subprocess, "Popen", start_and_crash)
    with socket.socket() as deaf, pytest.raises(embaudit.RunError, match="crashed, which is a bug in embaudit\nSIGSEGV"):
        deaf.bind(("127.0.0.1", 0))  # a Redis that is away keeps the run alive
        embaudit.audit(frame, out="out", redis=f"redis://127.0.0.1:{deaf.getsockname()[1]}")
