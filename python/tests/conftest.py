import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import embaudit

ROOT = Path(__file__).parents[2]
COMMAND = Path(sys.executable).with_name("embaudit")
ALL = os.environ.get("EMBAUDIT_TEST_ALL") == "1"


def need(present, what):
    if not present:
        (pytest.fail if ALL else pytest.skip)(f"needs {what}")
    return present


def shared(name):
    """Returns the path of some test data that lies beside the repository."""
    path = ROOT.parent / "shared/data" / name
    need(path.exists(), f"the test data ../shared/data/{name}")
    return path


def need_program(name):
    return need(shutil.which(name), name)


def need_slow():
    need(ALL, "EMBAUDIT_TEST_ALL=1, since it is slow")


@pytest.fixture(scope="session")
def models():
    need(importlib.util.find_spec("sentence_transformers"), "the extra `models`")


@pytest.fixture(scope="session")
def tiny(models, tmp_path_factory):
    """The folder of a small model of images with random weights. Like CLIP and DINOv2, it crops."""
    import torch
    from transformers import CLIPImageProcessor, ViTConfig, ViTModel

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("tiny")
    config = ViTConfig(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, image_size=32)
    ViTModel(config).save_pretrained(folder)
    CLIPImageProcessor(size={"shortest_edge": 40}, crop_size=32).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def minilm(models, tmp_path_factory):
    """One encoder of texts for many tests, since it takes a while to load."""
    return embaudit.Encoder("sentence-transformers/all-MiniLM-L6-v2", cache=tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EMBAUDIT_EMBEDDINGS", str(tmp_path / "cache"))


def blobs(rows=300, dims=24):
    """Three kinds of rows, of which row 5 has the wrong one. The score reads `a` and not `b`."""
    rng = np.random.default_rng(0)
    kinds = np.arange(rows) % 3
    vectors = (4 * rng.standard_normal((3, dims))[kinds] + rng.standard_normal((rows, dims))).astype(np.float32)
    kinds[5] = 0
    a, b, noise = rng.standard_normal((3, rows))
    names = np.array(["ant", "bee", "çat"])[kinds]
    return pd.DataFrame(
        {"id": [f"r{i}" for i in range(rows)], "kind": names, "a": a, "b": b, "score": a + noise / 2, "v": list(vectors)}
    )


@pytest.fixture
def frame():
    return blobs()


def by_binary(*flags):
    subprocess.run([COMMAND, "run", "--out", "by-binary", *flags], check=True, capture_output=True)
    return json.loads(Path("by-binary/result.json").read_bytes())
