import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, by_binary, need_program, need_slow

AUDIT = """
import embaudit, pandas
embaudit.audit(pandas.read_parquet("x.parquet"), label="kind", out="out")
try:
    embaudit.audit(["a text"], model="any")
except embaudit.InvalidError as error:
    print(error)
"""


def check_install(frame, requirement, path):
    def run(*command):
        return subprocess.check_output(command, env=os.environ | {"PATH": path}, text=True)

    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "fresh"], check=True)
    run(sys.executable, "-m", "pip", "--python", "fresh", "install", "--quiet", "--no-compile", requirement)
    frame.to_parquet("x.parquet")
    assert "extra `models`" in run("fresh/bin/python", "-c", AUDIT)
    by_binary("--data=x.parquet", "--set=data.label=kind")
    assert Path("out/result.json").read_bytes() == Path("by-binary/result.json").read_bytes()
    assert json.loads(Path("out/run.json").read_bytes())["cpu_paths"] != ["generic"]
    assert run("fresh/bin/embaudit", "--version").startswith("embaudit version v")
    assert run("fresh/bin/embaudit-worker", "--version").startswith("embaudit-worker version v")


@pytest.fixture(autouse=True)
def slow():
    need_slow()


def test_the_wheel_needs_no_go(frame, tmp_path):
    platform = "/".join(subprocess.check_output([need_program("go"), "env", "GOOS", "GOARCH"], text=True).split())
    subprocess.run(
        ["make", "-C", ROOT, "wheels", f"DIST={tmp_path}", f"PLATFORMS={platform}", f"PYTHON={sys.executable}"], check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    check_install(frame, wheel, path=str(tmp_path))


def test_a_git_url_builds_the_binaries(frame):
    commit = subprocess.check_output([need_program("git"), "-C", ROOT, "rev-parse", "HEAD"], text=True).strip()
    check_install(frame, f"git+{ROOT.as_uri()}@{commit}", path=os.environ["PATH"])
