import re
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from matplotlib import font_manager

import rltoolkit as rl
from rltoolkit.benchmark.report import figures, looks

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
    assert len(pdfs) == 5
    assert all(b"/FontFile2" in pdf and b"/Type3" not in pdf for pdf in pdfs)
    assert r"a\_b \& 50\% \#{\char36} \{x\}" in (out / "tables/scores.tex").read_text(encoding="utf-8")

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


@pytest.mark.parametrize(("end", "kind"), [("optimal_return", "optimum"), ("threshold", "threshold")])
def test_runs_from_before_scores_get_them_if_random_play_ran_too(runs, folder, end, kind):
    lacking = dict.fromkeys(("score", "random_return", "reference_return", "reference", "optimal_return"))
    old = lacking | {end: 80.0}
    records = runs("ours", [0.2, 0.5, 0.9], **old) + runs("random", [-0.1, 0.1], env_steps=0, **old)
    records += runs("ours", [0.5], env="alone", **old)
    table = rl.report(folder("old", records)).set_index(["env", "agent", "seed"]).sort_index()
    assert table.loc[("world", "ours"), "score"].tolist() == pytest.approx([0.2, 0.5, 0.9])
    assert set(table.loc["world", "reference"]) == {kind}
    assert table.loc["alone", "score"].isna().all()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="Needs LaTeX")
@pytest.mark.parametrize(
    ("packages", "inches", "others"), [("booktabs", 6.75, ["sarsa"]), ("booktabs,graphicx", 3.25, HOSTILE)]
)
def test_tables_compile_and_fit_the_line(runs, folder, monkeypatch, packages, inches, others):
    monkeypatch.setattr(figures, "rendered", lambda draw: {"pdf": b"new", "svg": b"new"})
    labels = [*others, "Q-learning with a very long label and a falling rate (ours, final)"]
    out = folder("out", [run for label in labels for run in runs(label, [0.1, 0.2, 0.3, 0.8, 0.5])])
    rl.report(out)
    names = ["scores", "world-returns"] + ["improvement"] * ("graphicx" in packages)
    inputs = "".join(rf"\noindent\input{{out/tables/{name}}}\par" for name in names)
    preamble = rf"\documentclass{{article}}\usepackage{{{packages}}}\textwidth={inches}in"
    Path("paper.tex").write_text(rf"{preamble}\begin{{document}}{inputs}\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
    assert b"Overfull" not in Path("paper.log").read_bytes()


@pytest.mark.parametrize(
    ("returns", "written"),
    [
        ([0.125, 0.74, 0.0139], ["0.125", "0.740", "0.014"]),
        ([-73, -76.69, -1094.2], ["-73.0", "-76.7", "-1,094.2"]),
        ([5000.125, 5000.5], ["5,000.125", "5,000.500"]),
        ([2e-9, 3.5e-9], ["2.000e-09", "3.500e-09"]),
        ([0.0, -0.0], ["0.00", "0.00"]),
    ],
)
def test_a_column_of_returns_lines_up_and_tells_them_apart(runs, folder, cli, monkeypatch, returns, written):
    monkeypatch.setattr(figures, "rendered", lambda draw: {"pdf": b"new", "svg": b"new"})
    lacking = dict.fromkeys(("score", "random_return", "reference_return", "optimal_return"))
    records = [runs(f"a{place}", [0], mean_return=value, **lacking)[0] for place, value in enumerate(returns)]
    assert re.findall(r"samples +1 +(\S+)", cli("report", str(folder("out", records))).out) == written


def test_an_agent_whose_failures_flatter_it_is_not_the_leader(runs, folder, cli, monkeypatch):
    monkeypatch.setattr(figures, "rendered", lambda draw: {"pdf": b"new", "svg": b"new"})
    records = runs("lucky", [1.0, 0.99, *[None] * 4]) + runs("steady", [0.9] * 6) + runs("poor", [0.1] * 6)
    assert "steady is better than poor." in cli("report", str(folder("out", records))).out


def test_a_font_installed_after_matplotlib_listed_them_is_used(monkeypatch):
    manager = font_manager.fontManager
    newcomer = font_manager.findfont("DejaVu Sans")
    monkeypatch.setattr(manager, "ttflist", [font for font in manager.ttflist if font.name == "STIXGeneral"])
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: [newcomer])
    monkeypatch.setattr(looks, "_list_new_fonts", looks._list_new_fonts.__wrapped__)
    monkeypatch.setattr(looks, "_font_with", looks._font_with.__wrapped__)
    with looks.styled():
        assert looks.as_text(["שלום"])["fontfamily"] == ["STIXGeneral", "DejaVu Sans"]
