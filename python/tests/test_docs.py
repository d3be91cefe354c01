import re
import shutil
from pathlib import Path

import pandas as pd
import pytest
from conftest import ROOT, blobs, need_slow

import embaudit

PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()]


def furnish():
    """Makes the files and the frame that the pages speak of."""
    frame = blobs().rename(columns={"kind": "category", "a": "income", "b": "age", "score": "p_approve", "v": "embedding"})
    frame.to_parquet("embeddings.parquet")
    embaudit.audit(frame, label="category", out="audit")
    Path("embeddings").mkdir()
    shutil.copy("embeddings.parquet", "embeddings/2026-12-24.parquet")
    for row in pd.read_parquet(ROOT / "examples/fashion/images.parquet").query("label in ['shirt', 'coat']").head(8).itertuples():
        Path("photos", row.label).mkdir(parents=True, exist_ok=True)
        Path("photos", row.label, f"{row.id}.png").write_bytes(row.preview)
    tickets = pd.read_parquet(ROOT / "examples/tickets/shortcut.parquet").head(40)
    tickets.to_parquet("tickets.parquet")
    return {"frame": frame, "tickets": tickets}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_snippets_run(page, models):
    need_slow()
    names = furnish()
    for snippet in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(snippet.replace("s3://", ""), names)
    assert any(
        isinstance(value, embaudit.Audit | pd.DataFrame) for name, value in names.items() if name not in ("frame", "tickets")
    )
