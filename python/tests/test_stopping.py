"""Signals, and what is left in TMPDIR."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import embaudit

START = """
import embaudit, numpy, sys, threading
from concurrent.futures import ThreadPoolExecutor

def long_audit(**options):
    embaudit.audit(numpy.random.rand(30_000, 64), prototypes=20_000, threads=1, progress=True, **options)
"""
IN_THREADS = """
with ThreadPoolExecutor() as pool:
    jobs = [pool.submit(long_audit, out=out) for out in "ab"]
    jobs[0].result()
"""


@contextmanager
def running(program, until):
    Path("tmp").mkdir()
    options = {"env": os.environ | {"TMPDIR": "tmp"}, "stderr": subprocess.PIPE, "start_new_session": True}
    with subprocess.Popen([sys.executable, "-c", START + program], **options) as python:
        try:
            screen = b""
            while until not in screen:
                assert (more := python.stderr.read1()), screen
                screen += more
            yield python
        finally:
            python.kill()


def left():
    return [name for _, _, names in os.walk("tmp") for name in names]


@pytest.mark.parametrize("send", [os.killpg, os.kill], ids=["terminal", "process"])
def test_ctrl_c_stops_audits_in_threads(send):
    with running(IN_THREADS, b"ingest") as python:
        send(python.pid, signal.SIGINT)
        python.communicate(timeout=30)
    assert python.returncode == -signal.SIGINT and not list(Path().glob("*/result.json")) and not os.listdir("tmp")


def test_a_thread_leaves_ctrl_c_to_the_main_one_too():
    program = """
threading.Thread(target=long_audit).start()
try:
    threading.Event().wait()
except KeyboardInterrupt:
    with ThreadPoolExecutor() as pool:
        sys.exit(pool.submit(embaudit.audit, numpy.random.rand(42, 4)).result().result["data"]["rows"])
"""
    with running(program, b"ingest") as python:
        python.send_signal(signal.SIGINT)
        python.communicate(timeout=30)
    assert python.returncode == 42


def test_sigterm_ends_the_process_with_tmpdir_empty():
    with running("long_audit()", b"ingest") as python:
        assert "array.npy" in left()
        python.terminate()
        assert python.wait(30) == -signal.SIGTERM and not os.listdir("tmp")


@pytest.mark.parametrize(
    ("program", "until", "number"),
    [
        (IN_THREADS, b"ingest", signal.SIGTERM),
        (
            "kept = embaudit.audit(numpy.random.rand(99, 4)); print('idle', file=sys.stderr); threading.Event().wait()",
            b"idle",
            signal.SIGTERM,
        ),
        ("long_audit()", b"ingest", signal.SIGKILL),
    ],
    ids=["in threads", "after the audit", "killed"],
)
def test_tmpdir_is_emptied_when_python_cannot_do_it(program, until, number):
    with running(program, until) as python:
        assert left()
        os.killpg(python.pid, number)
        assert python.wait(30) == -number
    deadline = time.monotonic() + 30
    while os.listdir("tmp"):
        assert time.monotonic() < deadline, left()
        time.sleep(0.05)


def test_the_programs_own_handler_stays(frame):
    for handler in (print, signal.SIG_DFL):
        signal.signal(signal.SIGTERM, handler)
        embaudit.audit(frame)
        assert signal.getsignal(signal.SIGTERM) == handler


@pytest.mark.parametrize("data", ["x", "{'v': x}", "'x.npy'"], ids=["array", "table", "the binary's files"])
def test_a_tmpdir_without_room_is_named(data):
    """A bound on the size of files stands in for a full disk, which only root could make."""
    program = f"""
import resource
numpy.save("x.npy", x := numpy.random.rand(3000, 64))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
embaudit.audit({data})
"""
    with running(program, b"") as python:
        last = python.communicate(timeout=30)[1].decode().splitlines()[-1]
    assert f"RunError: there is no room in TMPDIR ({Path('tmp').absolute()})" in last and not os.listdir("tmp")
