import csv
import io

import pandas as pd
import pytest

from obsr_core.crossview.results import overview_numbers
from obsr_core.errors import ObsrError
from obsr_core.reports.formats.exports import export_table
from obsr_core.reports.formats.html import to_html
from obsr_core.reports.formats.latex import to_latex
from obsr_core.reports.formats.markdown import to_markdown
from obsr_core.reports.formats.table import Cell, Row, Span, Table, column
from obsr_core.reports.leaderboard import flat_paper_table, paper_tables_by_resolution
from obsr_core.results.paper_tables import Entry, paper_table
from tests.viz.test_reports import Page, compiled, needs_latex, needs_poppler, pdf_text

PAPER = pd.DataFrame(
    {
        ("measured", 9, "=mine"): [Entry("-0.006 ± 0.005", -0.00625, 0.005), Entry("undefined")],
        ("published", 9, "=mine"): [Entry("0.400", 0.4), None],
    },
    index=["R²", "MAPE"],
).rename_axis(columns=["source", "resolution", "embedder"])


def csv_rows(table):
    return list(csv.reader(io.StringIO(export_table(table, ".csv").decode())))


def test_markdown_escapes_what_it_would_read():
    table = Table.from_frame(pd.DataFrame({"a|b": ["**x** 5%\n_y_ $1", None]}))
    assert to_markdown(table) == "| a\\|b |\n|---|\n| \\*\\*x\\*\\* 5% \\_y\\_ \\$1 |\n|  |\n"


def test_every_part_of_a_cell_stays_text_in_html():
    text = '"><script>&amp;</script>'
    cell = Cell([Span(text, text)], notes=[text], mark=text, link=text, tooltip=text)
    page = Page("</style>" + to_html(Table([column(text)], [Row([cell], panel=text)])))
    assert page.tags == {"table", "thead", "tbody", "tr", "th", "td", "a", "span", "small"}
    assert (page.texts.count(text), page.links) == (4, [text])


@needs_latex
@needs_poppler
def test_latex_compiles_and_prints_users_names(tmp_path):
    names = ["ridge_λ & 5%", "[x] *y* #1 $2", "0.4 ± 0.1", "東", "αβγδεζηθικλμνξπρστυφχψω", "ΓΔΘΛΞΠΣΥΦΨΩ"]
    source = to_latex(Table.from_frame(pd.DataFrame({"R²": names})))
    text = pdf_text(compiled(tmp_path, "% Needs \\usepackage{booktabs}.\n" + source))
    assert all(part in text for part in ("λ & 5%", "[x] *y* #1 $2", "0.4 ± 0.1", "[U+6771]"))
    assert text.count("[U+") == 1
    assert r"ridge\_$\lambda$" in source


def test_in_csv_a_mean_and_its_deviation_are_numbers_in_their_own_columns():
    ours, theirs = "'=mine, res. 9 (measured)", "'=mine, res. 9 (published)"
    assert csv_rows(flat_paper_table(PAPER)) == [
        ["Metric", ours, f"{ours}, deviation", theirs],
        ["R²", "-0.00625", "0.005", "0.4"],
        ["MAPE", "", "", ""],
    ]
    assert "| R² | -0.006 ± 0.005 | 0.400 |" in to_markdown(flat_paper_table(PAPER))


def test_a_doubtful_published_figure_keeps_its_note_in_csv():
    data = flat_paper_table(paper_table([], "airbnb", "strpp")).data.set_index("Metric")
    (notes,) = [name for name in data if name.endswith(", note")]
    assert data.index[data[notes] != ""].tolist() == ["MSE"]
    assert (data.drop(columns=notes).dtypes == "float64").all()


def test_citycubes_accuracy_and_its_interval_are_numbers():
    counts = {"questions": 3, "of": 4, "failed": 1, "circular_questions": 0}
    shares = {"accuracy": 1 / 3, "interval": [0.06, 0.79], "chance": 0.25, "unread": 0.0, "circular_accuracy": None}
    header, row = csv_rows(Table.from_frame(overview_numbers([{"model": "m", "id": "a1", **counts, **shares}])))
    cells = dict(zip(header, row, strict=True))
    assert [float(cells[name]) for name in ("Accuracy", "Accuracy, low", "Accuracy, high")] == [1 / 3, 0.06, 0.79]
    assert (cells["Answered"], cells["Questions"], cells["Circular"]) == ("3", "4", "")


def test_on_screen_a_published_figure_stands_under_ours():
    (table,) = paper_tables_by_resolution(PAPER)
    assert [row.cells[1].lines for row in table.rows] == [["-0.006 ± 0.005", "published 0.400"], ["undefined"]]


def test_an_unknown_suffix_is_refused_with_the_known_ones():
    with pytest.raises(ObsrError, match=r"\.csv, \.md or \.tex"):
        export_table(flat_paper_table(PAPER), ".xlsx")
