import csv
import io
import os
import re
import shutil
import subprocess
import tomllib
import zipfile
from html.parser import HTMLParser
from itertools import permutations, product
from pathlib import Path

import pytest

from obsr_core.benchmarks.findings import (
    JUDGE_VERSION,
    Contest,
    CurvePoint,
    Findings,
    Gain,
    Gap,
    Rank,
    Score,
    Transfer,
    Verdict,
)
from obsr_core.benchmarks.recipes import Recipe
from obsr_core.errors import ObsrError
from obsr_core.reports import tables
from obsr_core.reports.files import check_folder, report_files, write_report, zipped
from obsr_core.reports.page import html_page
from obsr_core.reports.ranges import axis_range

ODD_NAMES = ["<b>x</b> & {{ 7*7 }}", r"[a]_$\frac$ 5% #1 ^~", "=1+1", "Łódź São Wałęsa 東京", "_mine"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex with booktabs")
needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext, from poppler")


def made_up(embedders=("contextual", "count", "location"), datasets=("chicago_shootings", "king_county"), **changes):
    """Each embedder's R² is 0.1 below that of the one before it, and 0.3 lower under blocks. Prices have RMSE."""
    rows = {kind: [] for kind in ("contests", "scores", "comparisons", "gains", "curve", "transfer")}
    for place, (dataset, split) in enumerate(product(datasets, ("cells", "blocks"))):
        metric, scale = ("rmse", -200_000) if dataset == "king_county" else ("r2", 1)
        row = {"contest": place, "dataset": dataset, "target": "price", "split": split, "metric": metric}
        top = 100_000 if metric == "rmse" else 0.45 if split == "cells" else 0.15
        floor, half = top - 0.15 * scale, abs(0.06 * scale)
        facts = {"measures": "Things", "task": "value", "unit": "USD", "model": "ridge", "resolution": 9, "items": 1234}
        credit = {"source": "", "licence": "", "fingerprint": "f00d"}
        rows["contests"].append(
            Contest(**row, **facts, **credit, title=dataset, floor=floor, floor_name="Nearest cells")
        )
        values = {name: top - 0.1 * rank * scale for rank, name in enumerate(embedders)}
        for rank, (name, value) in enumerate(values.items()):
            found = row | {"embedder": name, "floor": floor, "run": "r"}
            score = found | {"value": value, "interval": [value - half, value + half]}
            rows["scores"].append(Score(**score, mark={0: "best", 1: "tied"}.get(rank, ""), against_floor="unclear"))
            rows["curve"] += [
                CurvePoint(**score, train_fraction=1),
                CurvePoint(**found, value=value - 0.2 * scale, interval=None, train_fraction=0.1),
            ]
            rows["transfer"].append(Transfer(**score, train_on="my_city", local=value))
        for first, second in permutations(embedders, 2):
            gap = values[first] - values[second]
            outcome = "unclear" if abs(gap / scale) < 0.15 else "better" if gap / scale > 0 else "worse"
            verdict = row | {"first": first, "second": second, "difference": gap, "interval": [gap - half, gap + half]}
            verdict |= {"p_value": 0.2 if outcome == "unclear" else 0.0002, "outcome": outcome, "detectable": 2 * half}
            rows["comparisons"].append(Verdict(**verdict))
            if second == embedders[-1]:
                rows["gains"].append(Gain(**verdict, embedder=first))
    ranking = [
        Rank(embedder=name, rank=rank, rank_interval=[max(1, rank - 1), rank], win_share=1 / rank, contests=4)
        for rank, name in enumerate(embedders, 1)
    ]
    made_with = {"versions": {"numpy": "2.3.3"}, "fingerprints": {"king_county": "f00d"}}
    fields = {
        "id": "b",
        "created": "2026-01-02T03:04:05+00:00",
        "recipe": Recipe(datasets=list(datasets), embedders=list(embedders), made_with=made_with),
        "embedders": sorted(embedders),
        "finished": True,
        "judge_version": JUDGE_VERSION,
        "answer": [f"{embedders[0]} ranks first.", "Nothing beats the floor."],
        "ranking": ranking,
        "not_covered": [Gap(dataset="far", target=None, splits=["cells"], embedders=[embedders[0]], reason="No cell.")],
        "warnings": ["The map is thin."],
    }
    return Findings(**fields | rows | changes)


def bare(**changes):
    """Without figures, which take most of the time."""
    return made_up(datasets=(), **{"ranking": []} | changes)


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(source[source.index("</style>") :])
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def files():
    return report_files(made_up())


@pytest.fixture(scope="module")
def odd_files():
    return report_files(made_up(ODD_NAMES, ["Zürich $1_a$"]))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def pdf_text(data):
    return subprocess.run(["pdftotext", "-layout", "-", "-"], input=data, capture_output=True).stdout.decode()


def compiled(folder, table, options="", end=""):
    (folder / "table.tex").write_text(table, encoding="utf-8")
    body = (
        "".join(re.findall(r"% Needs (\S+)\.", table)) + r"\begin{document}Text.\input{table}" + end + r"\end{document}"
    )
    (folder / "paper.tex").write_text(rf"\documentclass[{options}]{{article}}{body}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert not re.findall(r"Overfull.*|Float too large.*", done.stdout)
    return (folder / "paper.pdf").read_bytes()


def test_the_score_table_has_ranked_embedders_marks_and_the_floor():
    findings = made_up()
    del findings.scores[-1]
    found = tables.leaderboard_tables(findings)
    assert list(found) == ["random", "whole areas"]
    assert list(found["whole areas"].columns) == [
        "Target",
        "Metric",
        "contextual",
        "count",
        "location",
        "Strongest baseline",
    ]
    assert found["whole areas"].loc[1].tolist() == ["chicago_shootings", "R² ↑", "0.150*", "0.050†", "−0.050", "0.000"]
    assert found["whole areas"].loc[3].tolist() == [
        "king_county",
        "RMSE (USD) ↓",
        "100,000*",
        "120,000†",
        "–",
        "130,000",
    ]
    assert tables.leaderboard_tables(findings, intervals=True)["random"].loc[0, "location"] == "0.250 [0.190 to 0.310]"


def test_each_pair_is_listed_once_and_an_unclear_one_says_what_was_detectable():
    rows = tables.comparison_table(made_up(datasets=["a"])).query("Split == 'random'").to_numpy()[:, 2:].tolist()
    assert rows == [
        ["contextual", "count", "R² ↑", "+0.100", "0.040 to 0.160", "0.200", "unclear", "0.120"],
        ["contextual", "location", "R² ↑", "+0.200", "0.140 to 0.260", "<0.001", "better", ""],
        ["count", "location", "R² ↑", "+0.100", "0.040 to 0.160", "0.200", "unclear", "0.120"],
    ]


def test_the_curve_has_a_column_for_each_share_and_a_row_for_the_floor():
    curve = tables.curve_table(made_up(["a"], ["b"])).query("Split == 'random'")
    assert curve[["Embedder", "10%", "100%"]].to_numpy().tolist()[:2] == [
        ["a", "0.250", "0.450 [0.390 to 0.510]"],
        ["Strongest baseline", "0.300", "0.300"],
    ]


def test_the_page_opens_with_the_answer_and_needs_nothing_else(files):
    source = files["report.html"].decode()
    page = Page(source)
    assert page.text.startswith("Benchmark of spatial embeddings contextual ranks first. Nothing beats the floor.")
    assert not page.tags & {"script", "img", "iframe", "link", "object"}
    assert not re.search(r"url\(|@import|https?://", source)
    assert all(f'id="{link[1:]}"' in source for link in page.links)
    for expected in (
        "contextual 0.450 0.390 to 0.510 unclear",
        "Baseline: Nearest cells 0.300",
        "Hochberg’s method within three families",
        "same model, ridge",
        "of 5 folds",
        "far under cells, for contextual: No cell.",
        "The map is thin.",
        "obsr benchmark chicago_shootings king_county --embedders contextual,count,location",
        "numpy 2.3.3",
        "King County, Washington. Licence: CC0.",
        "© OpenStreetMap contributors",
    ):
        assert expected in page.text


def test_users_names_stay_text_in_the_page_and_in_csv(odd_files):
    page = Page(odd_files["report.html"].decode())
    assert all(name in page.texts for name in ODD_NAMES)
    rows = list(csv.DictReader(io.StringIO(odd_files["ranking.csv"].decode())))
    assert [row["embedder"] for row in rows] == [name.replace("=", "'=") for name in ODD_NAMES]


@needs_poppler
def test_users_names_stay_text_in_figures(odd_files):
    for figure in ("scores", "ranking", "curve"):
        text = pdf_text(odd_files[f"{figure}.pdf"])
        assert all(name in text for name in (r"[a]_$\frac$ 5% #1 ^~", "Łódź São Wałęsa", "[U+6771]", "_mine"))


def test_csv_files_hold_unrounded_numbers_with_intervals_as_two_columns(files):
    first = next(csv.DictReader(io.StringIO(files["scores.csv"].decode())))
    assert [float(first[name]) for name in ("value", "low", "high")] == [0.45, 0.45 - 0.06, 0.45 + 0.06]
    assert files["ranking.csv"].decode().splitlines()[2] == "count,2,1,2,0.5,4"
    assert tomllib.loads(files["benchmark.toml"].decode())["made_with"]["fingerprints"] == {"king_county": "f00d"}


def test_figures_are_a_column_wide_with_truetype_fonts(files):
    for figure in ("scores", "ranking", "gains", "curve"):
        data = files[f"{figure}.pdf"]
        assert set(re.findall(rb"/MediaBox \[ 0 0 ([\d.]+)", data)) == {b"237.6"}
        assert b"/FontFile2" in data
        assert b"/Type3" not in data


def test_the_archive_has_the_same_bytes_whatever_matplotlib_is_set_to(files):
    import matplotlib

    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "savefig.bbox": "tight"}):
        archive = zipfile.ZipFile(io.BytesIO(zipped(made_up())))
        assert matplotlib.rcParams["font.size"] == 30
    assert {name: archive.read(name) for name in archive.namelist()} == files


def test_one_very_wide_interval_does_not_squeeze_the_others():
    low, high = axis_range([0.4, 0.5, 0.6], [[0.35, 0.45], [0.45, 0.55], [-84, 0.65]])
    assert 0 < low < 0.35
    assert 0.65 < high < 0.7


def test_undefined_scores_and_an_unfinished_benchmark_still_give_a_report():
    findings = made_up(["a", "b"], ["flat"], finished=False, answer=[], transfer=[])
    for row in (*findings.scores, *findings.curve):
        row.value = row.interval = row.floor = None
    for row in (*findings.comparisons, *findings.gains):
        row.difference = row.interval = row.p_value = row.detectable = None
        row.outcome = "unknown"
    findings.contests[0].floor = None
    findings.ranking[1] = Rank(embedder="b", rank=None, rank_interval=None, win_share=None, contests=0)
    made = report_files(findings)
    text = Page(made["report.html"].decode()).text
    assert "has not finished" in text
    assert "a undefined no interval" in text
    assert "None" not in text
    assert made["ranking.csv"].decode().splitlines()[1:] == ["a,1,1,1,1.0,4", "b,,,,,0"]


def test_the_map_is_credited_only_where_an_embedder_reads_it():
    assert "OpenStreetMap" not in html_page(made_up(["location", "mine"]))
    assert "OpenStreetMap" in html_page(made_up(["location", "mine+hex2vec"]))


def test_a_new_report_replaces_the_old_one_and_leaves_other_files(tmp_path):
    folder = tmp_path / "new" / "report"
    check_folder(folder)
    assert not list(tmp_path.iterdir())
    assert folder / "gaps.csv" in write_report(bare(), folder)
    (folder / "notes.txt").write_text("mine")
    written = write_report(bare(not_covered=[]), folder)
    assert written[0].name == "report.html"
    assert set(folder.iterdir()) == {*written, folder / "notes.txt"}
    assert not (folder / "gaps.csv").exists()


@pytest.mark.parametrize("name", ["benchmark.toml", "scores.csv", "report.sha256"])
def test_a_file_that_the_user_wrote_or_changed_is_never_replaced(name, tmp_path):
    write_report(bare(), tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for attempt in (check_folder, lambda folder: write_report(bare(), folder)):
        with pytest.raises(ObsrError, match=name):
            attempt(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "taken").write_text("mine")
    for folder in (tmp_path / "taken", tmp_path / "taken" / "below"):
        with pytest.raises(ObsrError, match="taken is a file"):
            check_folder(folder)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() == 0, reason="needs a user whom permissions bind")
def test_a_folder_that_cannot_be_written_is_refused(tmp_path):
    tmp_path.chmod(0o500)
    with pytest.raises(ObsrError, match="cannot be written"):
        check_folder(tmp_path / "report")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs a process that can be killed midway")
@pytest.mark.parametrize("steps", [0, 1, 3, 5])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_a_kill_the_same_report_is_written_and_no_draft_stays(steps, tmp_path, monkeypatch):
    write_report(bare(), tmp_path)
    findings, replace, calls = bare(answer=["Another."]), Path.replace, []
    files = report_files(findings, tmp_path)
    monkeypatch.setattr("obsr_core.reports.files.report_files", lambda *_: files)

    def dies(path, target):
        if len(calls) == steps:
            os._exit(9)
        calls.append(replace(path, target))

    child = os.fork()
    if not child:
        Path.replace = dies
        write_report(findings, tmp_path)
        os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    write_report(findings, tmp_path)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files


@pytest.mark.parametrize("failing", range(6))
@pytest.mark.parametrize("is_new", [False, True])
def test_a_failure_at_any_step_changes_nothing(failing, is_new, tmp_path, monkeypatch):
    write_report(bare(), tmp_path)
    before, rename, calls = contents(tmp_path), Path.replace, []

    def fails_once(path, target):
        calls.append(path)
        if len(calls) == 1 + (failing % 4 if is_new else failing):
            raise OSError(28, "No space left on device")
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", fails_once)
    with pytest.raises(ObsrError, match="No space left"):
        write_report(bare(answer=["Another."]), tmp_path / "a" / "b" if is_new else tmp_path)
    assert contents(tmp_path) == before
