import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from obsr_core.errors import ObsrError
from obsr_core.readers.numbers import NumberReader

NAN = np.nan


def read(*texts, **settings):
    return NumberReader("The column", **settings).read(pa.array(texts, pa.string())).tolist()


@pytest.mark.parametrize(
    ("texts", "numbers"),
    [
        (["$1,200.00", "$1,600.92", "$1,600.93", "$52", "7"], [1200, 1600.92, 1600.93, 52, 7]),
        (["1.234,52 €", "12,5 €"], [1234.52, 12.5]),
        (["1\u00a0234,5", "1\u202f000"], [1234.5, 1000]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["12,34,567.5"], [1234567.5]),
        (["−3.2", "(4.53)", "5-", "-$6", "+7"], [-3.2, -4.53, -5, -6, 7]),
        (["1.200,-", "950,-", "3,5"], [1200, 950, 3.5]),
        (["82 per-night", "93 per-night"], [82, 93]),
        (["52 m2", "73 m²"], [52, 73]),
        (["1.5e3", "1E-2", "2e+02", ".5"], [1500, 0.01, 200, 0.5]),
        (["1,5E+03", "1,234"], [1500, 1.234]),
        (["1.5", "1,234"], [1.5, 1234]),
        (["5", "6", "7k"], [5, 6, NAN]),
        (["1", "", "n/a", "#DIV/0!", "inf", "1e999", "1.2.3", "2024-05-06", "5-10"], [1] + [NAN] * 8),
    ],
)
def test_numbers_as_people_write_them(texts, numbers):
    np.testing.assert_array_equal(read(*texts), numbers)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=8),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "{} USD"]),
)
def test_any_amount_survives_any_locale(cents, marks, dress):
    texts = [dress.format(f"{amount / 100:,.2f}".translate(str.maketrans(",.", marks))) for amount in cents]
    assert read(*texts, usual_mark=None) == [amount / 100 for amount in cents]


def test_hemispheres_give_the_sign():
    assert read("8.62°W", "41.153 N", "S 33.92", "−8.62473", degrees=True) == [-8.62, 41.153, -33.92, -8.62473]


def test_three_decimals_in_degrees_are_never_thousands():
    assert read("41,153", "8,620", degrees=True) == [41.153, 8.62]


def test_a_mark_that_could_be_either_is_not_guessed():
    with pytest.raises(ObsrError, match=r"'1\.200', which is ambiguous.*--decimal"):
        read("1.200", "3.400", usual_mark=None)
    assert read("1.200", usual_mark=None, mark=",") == [1200]
    assert read("1.200", usual_mark=None, mark=".") == [1.2]
