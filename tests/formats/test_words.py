import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gpupipe as gp
from gpupipe.formats.source import Source
from gpupipe.formats.text.words import Words, keyword


@pytest.fixture
def split(write):
    source = Source(write("a.txt", "a"), None, None)
    return lambda text: Words(source, text.encode(), 1)


spelled_floats = st.one_of(
    st.builds(format, st.floats(), st.sampled_from(["", "e", "+.3E", ".8f", "g", ".15g"])),
    st.builds(format, st.floats(-1e7, 1e7), st.sampled_from([".0f", "f", ".9f", ".12f", "e"])),
    st.sampled_from(["5.", ".5", "-.5e1", "1e22", "1e23", "1e-22", "007", "9007199254740993"]),
)


@given(texts=st.lists(spelled_floats, min_size=1, max_size=30))
def test_floats_have_the_very_bits_that_python_gives(split, texts):
    values = split(" ".join(texts)).floats(np.arange(len(texts)))
    assert values.tobytes() == np.array([float(text) for text in texts]).tobytes()


@given(numbers=st.lists(st.integers(1 - 10**16, 10**16 - 1), min_size=1, max_size=30))
def test_integers(split, numbers):
    words = split("\t".join(map(str, numbers)))
    assert words.integers(np.arange(len(numbers))).tolist() == numbers


@pytest.mark.parametrize(
    "word", ["-", ".", "1e", "1e+", "e5", "1.2.3", "1,", "1,2,3", "1.5,2", "1-2", "é", "0x1"]
)
def test_what_is_no_number_is_refused_with_its_line(split, word):
    words = split(f"1\n\n{word}")
    for parse in (words.floats, words.integers):
        with pytest.raises(gp.FileError, match="line 3: expected a"):
            parse(np.arange(2))


def test_the_nans_that_windows_prints(split):
    assert np.isnan(split("-1.#IND00 1.#QNAN0 -nan(ind)").floats(np.arange(3))).all()


def test_comments_and_blank_lines_are_no_lines(split):
    words = split("# one # two\n\n  V 1 2 # three\n\tvt 4")
    assert words.sizes.tolist() == [3, 2]
    assert words.keywords().tolist() == [keyword("v"), keyword("vt")]


def test_decimal_commas_give_the_same_bits(split):
    numbers = ["0.75", "-12.500", "7.5e-01", "3", "0.12345678901234567"]
    words = split(" ".join(numbers).replace(".", ","))
    assert words.floats(np.arange(5)).tolist() == list(map(float, numbers))


def test_a_comma_that_may_part_thousands_is_refused(split):
    with pytest.raises(gp.FileError, match="'1,500' may be thousands or decimals"):
        split("0.25 1,500").floats(np.arange(2))
