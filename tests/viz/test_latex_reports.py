"""The report's table and citations, as LaTeX compiles them."""

import re
import subprocess

import pytest

from obsr_core.reports import tables
from obsr_core.reports.citations import bibtex
from obsr_core.reports.method import method_references
from obsr_core.reports.page import html_page
from obsr_core.reports.scores_tex import latex_table
from tests.viz.test_reports import Page, compiled, files, made_up, needs_latex, needs_poppler, odd_files, pdf_text  # noqa: F401


def test_the_table_marks_the_best_and_its_ties(files):  # noqa: F811
    table = files["table.tex"].decode()
    assert re.search(r"contextual & .*textbf\{0.450\}.*0.390, 0.510.* & .*textbf\{100,000\}", table)
    assert re.search(r"count & .*underline\{0.350\}.* & .*underline\{120,000\}", table)
    assert re.search(r"location & .*\}\$-\$0.050\\.* & .*\}140,000\\", table)
    assert "1,234 items" in table
    assert r"Strongest baseline &  & 0.300 & 130,000 \\" in table
    assert all(words in table for words in ("model: ridge", "5 folds", "false discovery rate"))


def test_a_score_on_a_part_of_the_cells_is_marked(files):  # noqa: F811
    findings = made_up()
    findings.scores[2].coverage = 0.24
    assert r"0.250{\scriptsize \,(24\%)}" in latex_table(findings)
    assert "covers 24%" in Page(html_page(findings)).text
    assert rb"\%)" not in files["table.tex"]


@pytest.mark.parametrize(
    ("metric", "heading", "best"),
    [("accuracy@1", "Next cell right ↑", "45.0%*"), ("dtw@10", "Path mismatch, 10 steps (m) ↓", "0.450*")],
)
def test_trips_have_their_own_units_and_a_single_side_is_not_called_folds(metric, heading, best):
    findings = made_up(datasets=["porto_taxi"])
    for contest, split in zip(findings.contests, ("trips", "time"), strict=True):
        contest.metric, contest.split = metric, split
    for score in findings.scores[3:]:
        score.value = 0.45
    assert tables.leaderboard_tables(findings)["trips"].loc[0].tolist()[1:3] == [heading, best]
    assert "it is of a single test set." in latex_table(findings)


def test_the_table_says_which_targets_are_not_ranked():
    findings = made_up()
    for contest in findings.contests[:2]:
        contest.unranked = "Its data is simulated."
    table = latex_table(findings)
    assert "(a) Not ranked. Its data is simulated." in table
    assert table.count("(a)") == 2


@needs_latex
@needs_poppler
def test_the_table_compiles_with_users_names_as_text(odd_files, tmp_path):  # noqa: F811
    text = pdf_text(compiled(tmp_path, odd_files["table.tex"].decode(), "twocolumn"))
    assert all(name in text for name in ("<b>x</b> &", r"$\frac$ 5% #1", "[U+6771]", "=1+1"))


@needs_latex
@pytest.mark.parametrize(("embedders", "targets"), [(8, 55), (45, 2)])
def test_a_large_table_is_divided_to_fit_the_page(embedders, targets, tmp_path):
    names = [f"hex2vec(dimensions={size})" for size in range(embedders)]
    table = latex_table(made_up(names, ["king_county", *(f"cityrep_singapore: band_{n}" for n in range(targets - 1))]))
    compiled(tmp_path, table)
    assert table.count(r"\textbf{") - 1 == 2 * targets
    assert table.count(r"\caption") <= 20


@needs_latex
def test_citations_credit_publishers_and_go_through_bibtex(tmp_path):
    findings = made_up(datasets=["king_county", "cityrep_singapore", "chicago_simulated_trips", "mine@home"])
    text = bibtex(findings, method_references(findings))
    entries = re.split(r"^@", text, flags=re.M)[1:]
    assert all("author = " in entry and "year = " in entry for entry in entries)
    assert all(word in text for word in ("King County", "CITYREP", "OpenStreetMap", "Benjamini", "OBSR"))
    assert "% mine_home is your own data." in text
    assert "% my_city is your own data." in text
    (tmp_path / "citations.bib").write_text(text)
    end = r"\sloppy\nocite{*}\bibliographystyle{plain}\bibliography{citations}"
    compiled(tmp_path, "", end=end)
    done = subprocess.run(["bibtex", "paper"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, "Warning" in done.stdout) == (0, False)
    compiled(tmp_path, "", end=end)
