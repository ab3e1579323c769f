"""CSV as people and spreadsheets save it."""

import pytest

from obsr_core.errors import ObsrError
from tests.importing.helpers import load, noted, table

CLEAN = "lat,lon,price,category\n41.15002,-8.61003,1200.52,Café\n41.16,-8.62,80,São João\n"
RIGHT = [[41.15002, -8.61003, 1200.52, "Café"], [41.16, -8.62, 80, "São João"]]
SPELLINGS = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": 'Prices by latitude\n"Exported, 2024"\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n"),
    "spaces": CLEAN.replace(",", ", "),
    "other names": CLEAN.replace("lat,lon,price", "Latitude (deg),LONGITUDE , Price"),
    "separator ends all lines": CLEAN.replace("\n", ",\n"),
    "separator ends the rows": CLEAN.replace("é\n", "é,\n"),
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "typographic minus": CLEAN.replace("-", "−"),
    "money": CLEAN.replace("1200.52", '"$1,200.52"'),
}


def rows():
    return sorted(table()[["lat", "lon", "value", "category"]].to_numpy().tolist())


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_rows(spelling):
    assert load(SPELLINGS[spelling], target="price")["dropped"] == {}
    assert rows() == RIGHT


def test_utf8_in_mixed_scripts_is_not_taken_for_windows_text():
    load(CLEAN.replace("Café", "哥藉勘绘") + "41.17,-8.63,90,São João loft\n" * 5, target="price")
    assert set(table().category) == {"哥藉勘绘", "São João", "São João loft"}


def test_a_guessed_code_page_is_named_and_can_be_changed():
    polish = "lat,lon,category\n51.1,17.03,Wrocław\n".encode("cp1250")
    assert noted(load(polish), "--encoding")
    assert load(polish, encoding="cp1250")["notes"] == []
    assert table().category[0] == "Wrocław"


def test_broken_characters_are_replaced_and_counted():
    starred = (CLEAN + "41.17,-8.63,5,Loft ★ あ\n" * 3).encode()
    report = load(starred.replace("★".encode(), b"\xe2\x98?", 2))
    assert table().category.tolist() == ["Café", "São João", "Loft \ufffd? あ", "Loft \ufffd? あ", "Loft ★ あ"]
    assert noted(report, "2 broken characters")


@pytest.mark.parametrize("encoding", ["utf-9", "utf-16", "hex"])
def test_an_encoding_that_cannot_apply_is_refused(encoding):
    with pytest.raises(ObsrError, match=f"--encoding {encoding} does not fit"):
        load(CLEAN, encoding=encoding)


@pytest.mark.parametrize("delimiter", ";\t|")
@pytest.mark.parametrize("title", ["", "Wohnungen, Stand 2024\n"])
def test_decimal_commas_do_not_split_a_file_whose_names_are_all_unknown(delimiter, title):
    content = title + "Breite;Länge;Preis, €\n52,34916;4,97879;88,5\n52,35;4,98;90,25\n".replace(";", delimiter)
    with pytest.raises(ObsrError, match="It has: Breite, Länge, Preis, €"):
        load(content)
    load(content, lat="Breite", lon="Länge", target="Preis, €")
    assert table()[["lat", "lon", "value"]].to_numpy().tolist() == [[52.34916, 4.97879, 88.5], [52.35, 4.98, 90.25]]


def test_a_late_decimal_is_not_rounded_to_the_integers_before_it():
    load("lat,lon,price\n" + "41.15,-8.61,1\n" * 50_000 + "41.16,-8.61,1.6\n", target="price")
    assert table().value.iloc[-1] == 1.6


def test_a_few_damaged_rows_are_counted():
    report = load(CLEAN + "41.1,-8.6,5,a,b\n41.1,-8.6,n/a,a\nlat,lon,price,category\nTotal,,1280,\n", target="price")
    assert report["dropped"] == {
        "damaged rows": 1,
        "rows without a usable value": 1,
        "rows without a usable position": 2,
    }
    assert rows() == RIGHT


def test_the_largest_float_stands_for_no_data():
    report = load(CLEAN + "41.1,-8.6,-3.4028235e+38,a\n", target="price")
    assert report["dropped"] == {"rows without a usable value": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "cp1252"])
def test_a_file_longer_than_the_sample_that_settles_its_encoding(encoding):
    load((CLEAN + "41.17,-8.63,5,Crêperie à côté\n" * 12_000).encode(encoding))
    assert table().category.value_counts().to_dict() == {"Crêperie à côté": 12_000, "Café": 1, "São João": 1}


def test_a_short_row_is_kept_with_a_note():
    report = load(CLEAN + "41.17,-8.63,5\n", target="price")
    assert report["rows"] == 3
    assert noted(report, "fewer fields")


def test_an_open_quote_does_not_swallow_the_rows_after_it():
    report = load(CLEAN.replace("\n", '\n41.1,"-8.6,5,a\n', 1), target="price")
    assert report["dropped"] == {"damaged rows": 1}
    assert rows() == RIGHT


def test_a_unit_beside_the_values_is_named():
    report = load("lat,lon,price\n41.1,-8.6,350k\n41.2,-8.6,420k\n41.1,-8.5,1.2M\n", target="price")
    assert table().value.tolist() == [350, 420]
    assert noted(report, "unit 'k'")


def test_decimal_commas_in_coordinates_settle_the_values():
    load("lat;lon;price\n41,15;-8,61;1.200\n", target="price")
    assert table().value[0] == 1200


def test_degrees_with_three_decimal_commas_stay_degrees_under_a_named_crs():
    load("lat\tlon\n41,153\t-8,612\n", crs="EPSG:4326")
    assert table()[["lat", "lon"]].to_numpy().tolist() == [[41.153, -8.612]]


def test_a_date_column_of_spreadsheet_days_is_read():
    load("lat,lon,Sale date\n41.15,-8.61,45426\n", time="Sale date")
    assert str(table().time[0]) == "2024-05-14 00:00:00"


def test_unclear_dates_do_not_stop_points_that_do_not_need_them():
    dated = "lat,lon,date\n41.15,-8.61,01/02/2024\n"
    assert noted(load(dated), "--date-order")
    assert table().time.isna().all()
    load(dated, date_order="mdy")
    assert str(table().time[0]) == "2024-01-02 00:00:00"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        ("lat,lon,price\n", "no rows of data"),
        ("<!DOCTYPE html><html>Not found</html>", "web page"),
        ("a,b,price\n1,2,3\n", "no coordinate columns.*It has: a, b, price"),
        ("lat,lat,lon,price\n1,2,3,4\n", "2 columns named 'lat'"),
        ("pickup_lat,pickup_lon,dropoff_lat,dropoff_lon,price\n1,2,3,4,5\n", "--lat and --lon"),
        ("lat,lon,price\n41.1,-8.6,cheap\n", "should hold numbers or classes, but has only 'cheap'"),
        ("lat,lon,price\n41°09'00N,8°36'36W,1\n", "decimal degrees"),
        ("lat;lon;price\n41.15;-8.61;1.200\n", "ambiguous"),
        ("lat,lon,price\n" + "41,15,-8,61,5\n" * 20, "more fields than its header"),
        ('lat,lon,price,name\n41.1,-8.6,1,"a\n41.2,-8.6,2,b\n41.3,-8.6,3,c\n', "never closed"),
    ],
)
def test_a_refusal_names_the_cause(content, cause):
    with pytest.raises(ObsrError, match=cause):
        load(content, target="price")


def test_a_wholly_damaged_file_is_refused_wherever_it_stands():
    with pytest.raises(ObsrError, match=r"Most rows of part1\.csv"):
        load(CLEAN, "lat,lon,price\n" + "41,15,-8,61,5\n" * 20)


def test_files_are_joined_by_column_name_not_by_place():
    load("lat,lon,rooms\n41.15,-8.61,2\n", "Rooms;Longitude;Latitude\n3;-8,62;41,16\n")
    assert table()[["lat", "lon", "a0"]].to_numpy().tolist() == [[41.15, -8.61, "2"], [41.16, -8.62, "3"]]
