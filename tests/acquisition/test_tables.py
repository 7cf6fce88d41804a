import csv
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acquisition.tables import TableError, read_table

CLEAN = "name,volume_ml,weight\nAnn,1234.5,60\nBo,0.25,\n"
VALUES = [["Ann", 1234.5, 60], ["Bo", 0.25, None]]


@pytest.fixture
def table(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv")

    return read


def column_of(table, read, cells):
    found = table("a;b\n" + "".join(f"x;{cell}\n" for cell in cells))
    return [getattr(found, read)(row, 1) for row in found.rows()]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").rstrip(),
        "sep=;\nName;Volume (mL);Weight\nAnn;1.234,5;60\nBo;0,25;NA\n",
        "Ward 3, night, March\n\nname\tvolume_ml\tweight\nAnn\t1 234,5\t60\n\t\t\nBo\t,25\n",
        "Study,,\nExported,2025-03-14,\n,,\nname,volume_ml,weight\n,(mL),(kg)\n"
        '"Ann","1,234.5", 60\nBo,2.5E-1,#N/A\n',
        ",,,\n,name,volume_ml,weight,\n,Ann,1234.5,60,\n,name,volume_ml,weight,\n,Bo,0.25,,\n",
        "# a comment, with commas, two\n" + CLEAN + "\n\n",
        ("Größe\n" + CLEAN).encode("cp1252"),
    ],
)
def test_however_it_was_saved(table, text):
    found = table(text)
    name, *numbers = (found.column(title) for title in ("name", "volume_ml", "weight"))
    assert [[row.cells[name], *(found.number(row, k) for k in numbers)] for row in found.rows()] == VALUES


def test_a_quoted_cell_may_span_lines(table):
    found = table('note,a,b\n"one\ntwo, three",1,\nx,2,3\n')
    rows = list(found.rows())
    assert [(row.line, row.cells[0]) for row in rows] == [(2, "one\ntwo, three"), (4, "x")]
    assert str(found.numbers(rows, [1, 2]).tolist()) == "[[1.0, nan], [2.0, 3.0]]"


def test_two_columns_under_titles_of_two_cells(table):
    found = table("Exported by,Ann\n\ntime,volume\n0,10\n1,20\n")
    assert (found.header, [row.line for row in found.rows()]) == (["time", "volume"], [4, 5])


def test_a_bad_cell_does_not_become_the_header(table):
    for text, header in (
        ("a,b,c\n1,x,3\n4,5,6\n", ["a", "b", "c"]),
        ("1,2,3\n1,x,3\n4,5,6\n", []),
        ("1,2\nx,3\n4,5\n", []),
    ):
        found = table(text)
        assert (found.header, len(list(found.rows()))) == (header, 3 - bool(header))


def test_other_cells_settle_what_one_leaves_open(table):
    assert column_of(table, "number", ["1.234", "2,5"]) == [1234, 2.5]
    assert column_of(table, "number", ["1.234", "2.5"]) == [1.234, 2.5]
    with pytest.raises(TableError, match=r"line 2, column b: '1,234' could be 1234 or 1.234"):
        column_of(table, "number", ["1,234", "7"])


@pytest.mark.parametrize("cell", ["inf", "1e999", "1_0", "1,2,3", "12 mL", "=1+1"])
def test_what_is_not_a_number(table, cell):
    with pytest.raises(TableError, match="not a number"):
        column_of(table, "number", ["1.5", cell])


@pytest.mark.parametrize(
    "cell",
    [
        "2025-03-14 15:04:05",
        "2025/03/14 15:04:05",
        "14.03.2025 15:04:05",
        "14/03/25 15:04:05",
        "3/14/2025 3:04:05 PM",
        "14-Mar-2025 15:04:05",
        "March 14, 2025 15:04:05",
    ],
)
def test_dates(table, cell):
    assert column_of(table, "time_s", [cell]) == [datetime(2025, 3, 14, 15, 4, 5).timestamp()]


def test_times(table):
    cells = ["12,5", "1:02", "1:02:03,5", "02:03.5", "12:30 am", "2025-03-14T15:04:05Z"]
    utc_s = datetime(2025, 3, 14, 15, 4, 5, tzinfo=UTC).timestamp()
    assert column_of(table, "time_s", cells) == [12.5, 3720, 3723.5, 123.5, 1800, utc_s]


@pytest.mark.parametrize("date", ["2025-03-14", "14.03.2025", "45730"])
def test_a_time_of_day_belongs_to_the_date_beside_it(table, date):
    found = table(f"date;time\n{date};15:04\n")
    assert found.time_s(next(found.rows()), 1) == datetime(2025, 3, 14, 15, 4).timestamp()


@pytest.mark.parametrize("text", ["a;time\nx;45730.62778", "date;time\n45730;0.627778"])
def test_a_spreadsheet_s_count_of_days_is_a_date_where_one_is_due(table, text):
    found = table(text)
    assert found.time_s(next(found.rows()), 1, is_dated=True) == datetime(2025, 3, 14, 15, 4).timestamp()


def test_where_no_date_is_due_a_count_of_days_is_refused_and_seconds_are_not(table):
    found = table("time,time_s,other\n45730.62778,45730.5,45730\n")
    row = next(found.rows())
    assert [found.time_s(row, 1), found.time_s(row, 2)] == [45730.5, 45730]
    with pytest.raises(TableError, match="could be a spreadsheet's date"):
        found.time_s(row, 0)


@pytest.mark.parametrize("heading", ["a,Time (min)", "a,timeMin", "a,time\n,min"])
def test_a_time_has_its_column_s_unit(table, heading):
    found = table(f"{heading}\n1,2\n3,4\n")
    assert [found.time_s(row, found.time_column("time")) for row in found.rows()] == [120, 240]


def test_a_cell_may_repeat_its_column_s_unit_but_no_other(table):
    found = table("volume_ml,share (%)\n120 mL,5%\n0.4 l,7\n")
    first, second = found.rows()
    assert found.numbers([first], [0, 1]).tolist() == [[120, 5]]
    with pytest.raises(TableError, match="not a number"):
        found.number(second, 0)


def test_a_row_of_units_may_be_short(table):
    found = table("a,b,c\n,kg\n1,2 kg,x\n3,4,5\n6,7,8\n")
    first = next(found.rows())
    assert found.number(first, 1) == 2
    with pytest.raises(TableError, match="not a number"):
        found.number(first, 2)


def test_names_in_an_old_encoding_stay_apart(table):
    found = table("name,ml\nMüller,1\nMöller,2\n".encode("cp1252"))
    assert len({row.cells[0] for row in found.rows()}) == 2


def test_day_and_month_are_settled_by_the_column_or_refused(table):
    assert column_of(table, "time_s", ["01/02/2025", "13/02/2025"])[0] == datetime(2025, 2, 1).timestamp()
    with pytest.raises(TableError, match="day/month or month/day"):
        column_of(table, "time_s", ["01/02/2025", "02/02/2025"])
    with pytest.raises(TableError, match="not a time"):
        column_of(table, "time_s", ["0", "Monday"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n,,\n", "empty"),
        ("a,b\n1,2\n3,4\n1,5,2\n", "line 4.*outside"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8"),
        ("x" * 2**20, "not a table"),
    ],
    ids=["empty", "too wide", "UTF-16", "endless line"],
)
def test_what_is_no_table(table, text, message):
    with pytest.raises(TableError, match=message):
        list(table(text).rows())


@settings(max_examples=50)
@given(
    st.lists(st.tuples(*[st.floats(-1e6, 1e6)] * 3), min_size=1, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
)
def test_numbers_come_back_with_any_separator_and_mark(tmp_path_factory, rows, separator, mark):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    with path.open("w", newline="") as file:
        cells = ([f"{value:.4f}".replace(".", mark) for value in row] for row in rows)
        csv.writer(file, delimiter=separator).writerows([["A title"], [], ["a", "b", "c"], *cells])
    found = read_table(path)
    assert found.numbers(list(found.rows()), range(3)).tolist() == [
        pytest.approx(row, abs=1e-4) for row in rows
    ]
