import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import rltoolkit as rl
from rltoolkit.benchmark.report import figures

HOSTILE = ["a_b & 50% #$ {x} ~^\\", "[Gödel ą ε=0.1 学] <b>"]


def test_a_folder_has_what_a_paper_needs_and_redraws_only_what_changed(runs, folder, monkeypatch):
    records = runs(HOSTILE[0], [0.1, 0.2, 0.3, 0.8, None]) + runs(HOSTILE[1], [0.9, 1.0, 0.95])
    out = folder("out", records)
    rl.report(out)
    summary = pd.read_csv(out / "summary.csv").set_index(["env", "agent"])
    assert summary.loc[("world", HOSTILE[0]), ["return_iqm", "regret", "failed"]].tolist() == [5, 71.5, 1]
    found = summary.loc[("(all)", HOSTILE[0]), ["score_iqm", "score_mean", "optimality_gap"]]
    assert found.tolist() == pytest.approx([0.25, 0.35, 0.65])
    assert not pd.read_csv(out / "comparisons.csv")["better"].any()
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("It diverged.", "†", "more seed", "&lt;b&gt;"))
    pdfs = [path.read_bytes() for path in out.glob("figures/*.pdf")]
    assert len(pdfs) == 7
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in pdfs)
    assert r"a\_b \& 50\% \#{\char36} \{x\}" in (out / "tables/scores.tex").read_text(encoding="utf-8")
    if shutil.which("pdflatex"):
        inputs = "".join(rf"\input{{{path.as_posix()}}}\par" for path in out.glob("tables/*.tex"))
        document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{inputs}\end{{document}}"
        Path("paper.tex").write_text(document)
        subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)

    drawn = []
    monkeypatch.setattr(figures, "rendered", lambda draw: drawn.append(draw) or {"pdf": b"new", "svg": b"new"})
    rl.report(out)
    assert not drawn
    assert (out / "report.html").read_text(encoding="utf-8") == page
    (out / "tables/scores.tex").write_text("edited")
    folder("out", runs("third", [0.5], env="yonder", score=None))
    with pytest.warns(rl.ToolkitWarning, match=r"scores\.tex"):
        rl.report(out)
    assert len(drawn) == 2
    assert (out / "tables/scores.tex").read_text() == "edited"
    assert "for want of scores: yonder" in (out / "report.html").read_text(encoding="utf-8")


def test_an_old_folder_reports_its_returns_and_keeps_a_users_file(root, cli):
    shutil.copytree(root / "tests/saved/1/benchmark", "old")
    assert "for want of scores: cliff" in cli("report", "old").out
    assert pd.read_csv("old/summary.csv")["return_iqm"].tolist() == [-13]
    Path("old/runs/published").unlink()
    Path("old/summary.csv").write_text("mine")
    with pytest.warns(rl.ToolkitWarning, match=r"summary\.csv"):
        rl.report("old")
    assert Path("old/summary.csv").read_text() == "mine"
