"""What a column is taken to be."""

from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rulewood.errors import RulewoodError
from rulewood.tables import Reading, Roles, dates, numerals, prepare, read


def typed(cells, types=None, **options):
    data = {"x": cells, "y": (["a", "b"] * len(cells))[: len(cells)]}
    table = prepare(data, Roles(types=types and {"x": types}), Reading(**options))
    return table.schema.columns[0], table.values[0]


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "12", "-0.5"], [1234.5, 12, -0.5]),
        (["1.234,5", "1.234", "12"], [1234.5, 1234, 12]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["12,34,567", "1'234.5"], [1234567, 1234.5]),
        (["($1,200.00)", "-$3", "$-4", "5"], [-1200, -3, -4, 5]),
        (["$ (3.00)", "$ -", "$ 1,200.00", "- $"], [-3, 0, 1200, 0]),
        (["1 year", "2 years", "5 years"], [1, 2, 5]),
        (["12 %", "7.5%"], [12, 7.5]),
        (["\u22123", "\uff11\uff12", "1e3", "inf"], [-3, 12, 1000, np.inf]),
        (["1", "-", "NA", "None", "...", "2"], [1, np.nan, np.nan, np.nan, np.nan, 2]),
    ],
)
def test_numbers(cells, numbers):
    column, values = typed(cells)
    assert column.kind == "number"
    np.testing.assert_array_equal(values, numbers)


def test_laboratory_bounds_lie_just_outside():
    _, (below, low, high, above, at_most) = typed(["<0.1", "0.1", "200", "> 200", "<=5"])
    assert 0.0999999 < below < low == 0.1
    assert 200 == high < above < 200.000001
    assert at_most == 5


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "12", "110"],
        ["<30", ">=30"],
        ["<=50K", ">50K"],
        ["3G", "4G", "5G"],
        ["1st", "2nd", "3rd"],
        ["2", "3", "4", "5more"] * 3,
        ["1.2.10", "1.3.11"],
        ["$5", "€5", "£5"],
        ["12345678901234567890", "12345678901234567891"],
        ["-9007199254740993", "-9007199254740992"],
        ["None", "Some", "Many"],
        ["None", "None"],
        ["NA", "EU", "APAC"],
        ["NA", "Europe", "Asia"],
        ["AA", "Aa", "aa"],
    ],
)
def test_what_only_looks_like_something_else_stays_a_level(cells):
    column, values = typed(cells)
    assert column.kind == "category"
    assert [column.levels[int(value)] for value in values] == cells


def test_na_among_words_is_never_decided_silently(notes):
    assert typed(["red", "NA", "blue"])[0].levels == ("blue", "red")
    assert "'NA' is read as missing" in notes.text
    assert typed(["red", "NA", "blue"], "category")[0].levels == ("NA", "blue", "red")
    assert typed(["EU", "NA"], na_values=["NA"])[0].levels == ("EU",)
    assert typed(["EU", "NA"])[0].levels == ("EU", "NA")
    assert "'NA' is kept as a level" in notes.text


def test_the_commonest_spelling_names_a_level(notes):
    assert typed(["Male", "male ", "male", "F", "f", "F"])[0].levels == ("F", "male")
    assert "'Male' / 'male'" in notes.text


def test_stray_words_are_named(save, notes):
    cells = [str(3 * at) for at in range(40)]
    cells[5], cells[30] = "unknown", "12O"
    column = read(save("x,y\n" + "".join(f"{cell},a\n" for cell in cells)))["x"]
    assert (column.dtype, column.null_count()) == (pl.Int64, 2)
    assert "'unknown' (line 7), '12O' (line 32)" in notes.text


def test_a_real_level_among_few_numbers_is_kept_and_named(notes):
    assert typed(["0", "1", "2"] * 10 + ["3+"] * 3)[0].levels == ("0", "1", "2", "3+")
    assert "'3+' (row 31)" in notes.text


@pytest.mark.parametrize(
    ("others", "named"),
    [
        (["007"], "'007'"),
        (["1 kg", "2 kg"] * 15, "'1 kg'"),
        ([f"w{at}" for at in range(40)], "'w0'"),
    ],
)
def test_many_numbers_never_become_a_category_silently(others, named, notes):
    cells = [str(3 * at) for at in range(30)] * 2 + others
    assert typed(cells * 4)[0].kind == "category"
    assert f"{named} (row 61)" in notes.text


def test_a_stray_zero_does_not_make_codes_of_decimals():
    assert typed(["1.5", "2.25"] * 40 + ["07"])[1][-1] == 7


@pytest.mark.parametrize(
    "cells", [[f"{at}.5K" for at in range(20)] + ["900"], ["5%", "12%", "0%", "0.07"]]
)
def test_numbers_on_two_scales_are_refused(cells):
    with pytest.raises(RulewoodError, match=rf"'{cells[-1]}' .* scale is not clear"):
        typed(cells)
    assert typed(cells[:-1])[0].kind == "number"


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        ("31/12/55", date(1955, 12, 31)),
        ("31-Dec-35", date(2035, 12, 31)),
        ("03/2024", date(2024, 3, 1)),
        ("2024年3月5日", date(2024, 3, 5)),
    ],
)
def test_short_years_months_and_east_asian_dates(cell, day, save):
    assert read(save(f"day,y\n{cell},a\n"), dates="dmy")["day"][0] == day


def test_years_on_both_sides_of_the_turn_are_refused():
    with pytest.raises(RulewoodError, match=r"century is not clear in '13/01/48' \(row 2\)"):
        typed(["13/01/52", "13/01/48"])


@pytest.mark.parametrize(
    ("last", "dtype", "value"),
    [("007", pl.String, "007"), ("2.5", pl.Float64, 2.5), ("?", pl.Int64, None)],
)
def test_the_last_row_of_a_long_file_counts(last, dtype, value, save):
    lines = [f"{100 + at % 7},some words" for at in range(20_000)]
    column = read(save("\n".join(["x,y", *lines, f"{last},end"])))["x"]
    assert (column.dtype, column[-1]) == (dtype, value)


def test_a_very_long_file_is_tidied_as_a_short_one(save):
    lines = [f"name {at}x,red,u" for at in range(110_000)]
    frame = read(save("\n".join(["name,colour,other", *lines, "N/A,Red ,u"])))
    assert frame.row(-1) == (None, "red", "u")
    lines = ["red,TRUE,u"] * 110_000
    frame = read(save("\n".join(["colour,flag,other", *lines, " blue,false,?", "?,?,v"])))
    assert frame.tail(3).rows() == [("red", True, "u"), ("blue", False, None), (None, None, "v")]


@pytest.mark.parametrize(
    ("text", "option", "value"),
    [
        ("x;y\n1.234;a\n2.500;b\n", {"decimal": ","}, 1234),
        ("x\ty\n1,234\ta\n850\tb\n", {"decimal": "."}, 1234),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", {"dates": "mdy"}, date(2024, 1, 2)),
        ("x,y\n01/02/2024,a\n03/04/2024,b\n", {"dates": "dmy"}, date(2024, 2, 1)),
        ("x,y\n24-03-05,a\n24-11-28,b\n24-12-01,b\n", {"dates": "ymd"}, date(2024, 3, 5)),
    ],
)
def test_ambiguity_is_refused_with_the_option_that_settles_it(text, option, value, save):
    with pytest.raises(RulewoodError, match=rf"'x'.*line 2.*--{next(iter(option))}"):
        read(save(text))
    assert read(save(text), **option)["x"][0] == value


def test_other_columns_settle_ambiguity(save):
    frame = read(save("a;b;c;d\n1.234;0,5;01/02/2024;02/13/2024\n"))
    assert frame.row(0) == (1234, 0.5, date(2024, 1, 2), date(2024, 2, 13))


def test_dates_in_two_orders_are_refused():
    with pytest.raises(RulewoodError, match=r"'02/13/2024' \(row 3\)"):
        typed(["13/02/2024", "14/02/2024", "02/13/2024"])


def test_times_and_zones(save):
    frame = read(save("at,y\n2024-03-05 14:30,a\n2024-03-05T14:30:00+02:00,b\n"))
    assert frame["at"].to_list() == [datetime(2024, 3, 5, 14, 30), datetime(2024, 3, 5, 12, 30)]


def test_types_override():
    assert typed(["007", "12"], "number")[1].tolist() == [7, 12]
    assert typed([3, 1, 20], "category")[0].levels == (1, 3, 20)
    assert typed(["yes", "no"], "boolean")[1].tolist() == [1, 0]
    assert typed([19700102, 19700103], "date")[1].tolist() == [86400, 172800]
    column, values = typed(["L", "s", None], ["S", "M", "L"])
    assert (column.kind, column.levels) == ("ordered", ("S", "M", "L"))
    np.testing.assert_array_equal(values, [2, 0, np.nan])
    with pytest.raises(RulewoodError, match=r"does not list 'XL' \(row 2\)"):
        typed(["S", "XL"], ["S", "M"])
    with pytest.raises(RulewoodError, match="should hold numbers"):
        typed(["S", "XL"], "number")
    with pytest.raises(RulewoodError, match="did you mean 'number'"):
        typed([1, 2], "numbr")


def test_own_markers_hold_for_numbers_and_words(save):
    frame = read(save("x;y\n-200,0;none given\n1,5;a\n"), na_values=["-200,0", "none given"])
    assert frame.rows() == [(None, None), (1.5, "a")]
    assert np.isnan(typed([-200, 3], na_values=["-200"])[1]).tolist() == [True, False]


@given(st.integers(-(10**13), 10**13), st.sampled_from([",.", ".,", " ,", "'."]))
def test_grouped_numbers_read_back(cents, marks):
    text = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert numerals.parse(text).value(marks[1]) == cents / 100


@given(st.datetimes(datetime(1000, 1, 1)), st.sampled_from(["%d/%m/%Y", "%d %B %Y", "%Y-%m-%d"]))
def test_dates_read_back(moment, spelling):
    moment = moment.replace(microsecond=0)
    found = dates.parse(moment.strftime(spelling + " %I:%M:%S %p"))
    assert found.value("dmy") == (moment - datetime(1970, 1, 1)).total_seconds()


@given(st.lists(st.text("0123456789.,-/: e%$<(aN\u0663²", max_size=10), min_size=1, max_size=6))
def test_any_text_is_typed_or_refused(cells):
    try:
        _, values = typed(cells)
    except RulewoodError as error:
        assert "--decimal" in str(error) or "--dates" in str(error) or "not clear" in str(error)
    else:
        assert len(values) == len(cells)
