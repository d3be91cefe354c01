import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from conftest import COMMAND, ROOT, blobs, need_slow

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
    tickets = runpy.run_path(str(ROOT / "examples/tickets/make_tickets.py"))["shortcut"](40)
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


NUMBER = re.compile(r"[-+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?")


def says_the_same(shown, printed):
    """Figures may differ a little, as they do between kinds of CPU."""
    words = [NUMBER.sub("0", line).split() for line in (shown, printed)]
    figures = [[float(text.replace(",", "")) for text in NUMBER.findall(line)] for line in (shown, printed)]
    return words[0] == words[1] and figures[1] == pytest.approx(figures[0], rel=0.1, abs=0.021)


@pytest.mark.parametrize("name", ["clean", "label", "review", "errors", "nightly", "encoder"])
def test_a_walk_through_goes_as_told(name, capsys, monkeypatch):
    """A `text` block has lines that the block before it prints, and a `yaml` block begins with its file's name."""
    need_slow()
    Path("examples").symlink_to(ROOT / "examples")
    monkeypatch.setenv("PATH", f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}")
    page = (ROOT / f"docs/walkthroughs/{name}.md").read_text()
    names, printed = {}, ""
    for language, block in re.findall(r"```(\w*)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(block, names)
            printed = capsys.readouterr().out
        elif language == "yaml":
            Path(block.splitlines()[0].removeprefix("# ")).write_text(block)
        elif language == "sh":
            for line in block.splitlines():
                done = subprocess.run(line, shell=True, capture_output=True, text=True)
                assert done.returncode == (3 if "# exits 3" in line else 0), done.stderr
                printed = done.stdout
        else:
            for shown in block.splitlines():
                assert any(says_the_same(shown, line) for line in printed.splitlines()), printed
    reports = re.findall(r"`(\S+/report.html)`", page)
    assert reports and all(Path(report).is_file() for report in reports)


def test_the_notebook(models):
    import nbclient
    import nbformat

    need_slow()
    book = nbformat.read(ROOT / "examples/tickets/tickets.ipynb", 4)
    checks = """
assert (suspects.planted == "wrong label").sum() >= 25
assert sorted(tickets.planted[audit.rows[audit.rows.keep].nlargest(6, "outlier_score").row]) == ["blank"] + ["broken"] * 5
assert set(tickets.planted[audit.rows.row[audit.rows.copy_of.notna()]]) == {"blank"}
assert verdicts.concept.iloc[0] == "iPhone" and verdicts.status.iloc[0] == "important"
assert dict(zip(review.gates["class"], review.gates.passed)) == {"p_shortcut": False, "p_clean": True}
"""
    book.cells.append(nbformat.v4.new_code_cell(checks))
    nbclient.execute(book, cwd=str(ROOT / "examples/tickets"), timeout=600)
    outputs = [output for cell in book.cells for output in cell.get("outputs", [])]
    assert any("<iframe" in output.get("data", {}).get("text/html", "") for output in outputs)
    assert any("embed:" in output.get("text", "") for output in outputs)  # the bar
