import csv
import io
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from symgp.inputs.files import archives
from symgp.inputs.names import find_column, find_columns
from symgp.inputs.table import read_table

pytestmark = pytest.mark.filterwarnings("ignore::symgp.TableWarning")

COLUMNS = [[0.5, -2, 3], [1200.25, 4, 6e-7]]
ROWS = "0.5,1200.25\n-2,4\n3,6e-7\n"
CLEAN = "t,y\n" + ROWS
LONG_DECIMALS = st.integers(10**20, 10**40).map(lambda digits: Decimal(f"{digits}1e-30"))


def read(text, **options):
    return read_table(io.BytesIO(text.encode()), **options)


SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", ", "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 't,y\n"0,5","1200,25"\n-2,4\n3,6e-7',
    "thousands": "t;y\n0,5;1.200,25\n-2;4\n3;6e-7",
    "thousands in quotes": CLEAN.replace("1200.25", '"1,200.25"'),
    "typeset minus, Fortran": CLEAN.replace("-2", "\N{MINUS SIGN}2").replace("6e", "6D"),
    "Windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "titles": "Trial 7,\nYear,2020\nAuthor,Ada\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,\n"),
    "comments": "# about\n" + CLEAN.replace("-2,4", "# checked\n-2,4  # twice"),
    "commented header": "# made by a script\n# t y\n" + ROWS.replace(",", " "),
    "labelled header": "b1 = 1 100 2.1E+02\nData:  t  y\n" + ROWS.replace(",", " "),
    "units": "t,y\ns,m/s^2\n" + ROWS,
    "footnote": CLEAN + "Source: the 2020 survey\n",
    "per cent in a footnote": CLEAN.replace(",", " ") + "95% of runs agreed\n",
    "margins": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "row numbers": ",t,y\n0,0.5,1200.25\n1,-2,4\n2,3,6e-7",
    "a remark": CLEAN.replace("-2,4", "-2,4,,measured twice"),
    "per cent": CLEAN.replace("0.5", "50%"),
    "Excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "repeated header": CLEAN.replace("-2", "t,y\n-2"),
    "Markdown": "| t | y |\n|---|--:|\n| 0.5 | 1200.25 |\n| -2 | 4 |\n| 3 | 6e-7 |",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_saved_forms_give_the_same_table(text):
    table = read(text)
    assert (table.names, table.columns.tolist()) == (("t", "y"), COLUMNS)


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("", ("x0", "x1")),
        ("A title\n", ("x0", "x1")),
        ('"mass, dry",温度\n', ("mass, dry", "温度")),
        ('"flow\nrate",y\n', ("flow rate", "y")),
        ("age,2020\n", ("age", "2020")),
        ("age,2019/2020\n", ("age", "2019/2020")),
        ("dose,2.5%\n", ("dose", "2.5%")),
        ("5%,95%\n", ("5%", "95%")),
        ("Na,K\n", ("Na", "K")),
        ("m,g\n", ("m", "g")),
        ("%RH,y\x1b\n", ("%RH", "y")),
    ],
)
def test_headers(top, names):
    table = read(top + ROWS)
    assert (table.names, table.columns.tolist()) == (names, COLUMNS)


@given(
    st.lists(st.tuples(*[st.floats(-1e300, 1e300)] * 3), min_size=1, max_size=5),
    st.sampled_from(",;\t |"),
    st.sampled_from(".,"),
)
def test_doubles_are_read_exactly(rows, separator, decimal):
    file = io.StringIO()
    cells = [[f"{value:.17e}".replace(".", decimal) for value in row] for row in rows]
    csv.writer(file, delimiter=separator).writerows([["a", "b", "c"], *cells])
    assert np.array_equal(read(file.getvalue()).columns.T, rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no rows"),
        ("t,y\n", "no rows"),
        (CLEAN + "2024-03-01,1\n", "line 5, column 't': '2024-03-01' is a date"),
        ("t,y\n03/07,1\n", "'03/07' is not a number"),
        ("t,y\n1/0,1\n", "'1/0' is not a number"),
        ("t,y\n1," + "7" * 20_001, "column 'y'.* limit of 20,000 digits"),
        ("t,y\n1/3,0e-99999999999999999999", "limit of 20,000 digits"),
        ("t,t\n1,2\n", "2 columns are named 't'"),
        ("t,y\n1,\n" + ROWS, "line 2, column 'y': the value is missing"),
        ("t,y\n1,\n2,\n", "line 2, column 'y': the value is missing"),
        ("NA,NA\n" + ROWS, "line 1, column 'x0': the value is missing"),
        ("t,y\nabout 1,2\n" + ROWS, "line 2, column 't': 'about 1' is not a number"),
        ("t,y\nabout,2\n" + ROWS, "line 2, column 't': 'about' is not a number"),
        ("1.5x,2\n" + ROWS, "line 1, column 'x0': '1.5x' is not a number"),
        (CLEAN + "\n#DIV/0!,1", "line 6, column 't'"),
        (CLEAN + "#N/A,1", "line 5, column 't': the value is missing"),
        (CLEAN + "1,nan", "line 5, column 'y': the value is missing"),
        (CLEAN + "7", "line 5, column 'y': the value is missing"),
        (CLEAN + "1,1e999", "line 5, column 'y': '1e999' is infinite"),
        (CLEAN + "1,2,3", "line 5 has 3 value"),
        (CLEAN + "Later,1204.25", "line 5, column 't'"),
        ("t y\n1 2\n3\n4 5", "line 3 has 1 value"),
        ("t,y\n1,5,2,5\n", "line 1 has 2 names, but the rows below it have 4"),
        ("t;y\n1,5;2.5\n", "line 2, column 'y'.* decimal mark is ','"),
        ("0,1,2\n0.5,1.5,2.5\n", "line 1 could be data"),
        ("1," * 60_000, "line 1 is past the limit"),
    ],
    ids=lambda value: value[-25:],
)
def test_errors_name_the_place(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(("text", "mark"), [("t\ty\n1\t1,250", ","), ("t;y\n1;1.250", ".")])
def test_an_ambiguous_mark_is_not_guessed(text, mark):
    with pytest.raises(ValueError, match=r"line 2, column 'y'.*--decimal"):
        read(text)
    values = {decimal: read(text, decimal=decimal).columns[1, 0] for decimal in ".,"}
    assert values.pop(mark) == 1.25
    assert list(values.values()) == [1250]


def test_a_text_column_is_left_out_only_on_request():
    text = "Name,t,y\nAda,1,2\nBob,3,4\n"
    with pytest.raises(ValueError, match=r"column 'Name'.*--ignore"):
        read(text)
    assert read(text, ignore=["name"]).columns.tolist() == [[1, 3], [2, 4]]


@pytest.mark.parametrize("form", ["units", "footnote", "row numbers", "a remark", "per cent"])
def test_what_is_skipped_is_reported(form):
    assert len(read(SAME_TABLE[form]).notes) == 1
    assert not read(CLEAN).notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_excels_encodings(encoding, tmp_path):
    (tmp_path / "t.csv").write_text("Größe (µm),T (°C)\n" + ROWS, encoding, newline="\r\n")
    table = read_table(tmp_path / "t.csv")
    assert (table.names, table.columns.tolist()) == (("Größe (µm)", "T (°C)"), COLUMNS)


def test_another_encoding_can_be_named():
    content = ("温度,y\n" + ROWS).encode("gbk")
    assert read_table(io.BytesIO(content), encoding="gbk").names == ("温度", "y")
    for encoding, cause in [("utf-8", "not text in utf-8"), ("klingon", "no encoding")]:
        with pytest.raises(ValueError, match=cause):
            read_table(io.BytesIO(content), encoding=encoding)


def test_rows_are_dropped_only_on_request_and_are_counted():
    text = "t,y,note\n,1,a\n" + ROWS.replace("-2", "7,NA\n-2") + "8"
    with pytest.raises(ValueError, match=r"line 2, column 't'.*--drop-missing"):
        read(text, ignore="note")
    table = read(text, ignore="note", drop_missing=True)
    assert table.columns.tolist() == COLUMNS
    assert table.notes == ("Dropped 3 of 6 rows for missing values, the first at line 2.",)
    with pytest.raises(ValueError, match="'oops' is not a number"):
        read(CLEAN + "oops,1", drop_missing=True)
    with pytest.raises(ValueError, match="every row has a missing value"):
        read("t,y\n1,\n2,", drop_missing=True)


def test_just_the_wanted_columns_are_read():
    text = 'id,T,id,remark,y\nA,1,,"two\nlines",2.5\nB,3,,"5"" wide",4\nC,5,,6" long,6'
    table = read(text, columns=["y", "t"])
    assert (table.names, table.columns.tolist()) == (("y", "t"), [[2.5, 4, 6], [1, 3, 5]])
    for wanted, cause in [("z", "no column 'z'"), ("id", "2 columns"), (["t", "T"], "also stand")]:
        with pytest.raises(ValueError, match=cause):
            read(text, columns=wanted)
    assert read("mass, dry\n1\n2.5").columns.tolist() == [[1, 2.5]]


@given(
    st.lists(
        st.integers() | st.integers(-(10**400), 10**400) | st.fractions() | LONG_DECIMALS,
        min_size=1,
    ),
    st.sampled_from(",; "),
)
def test_no_digit_is_lost(numbers, separator):
    table = read("\n".join(f"{n}{separator}{v}" for n, v in [("n", "v"), *enumerate(numbers)]))
    assert table.exact == {"n": list(range(len(numbers))), "v": numbers}
    assert table["v"].tolist() == numbers


@pytest.mark.parametrize("last", [2**53 + 1, Decimal("0.123456789012345678"), Fraction(1, 3)])
def test_one_long_number_among_many_is_seen(last):
    rows = "".join(f"{10**19 + k},{k / 7},{k}e20\n" for k in range(200))
    table = read(f"id,y,z\n{rows}7,{last},1\n", ignore="id")
    assert table.exact["y"][-1] == table["y"][-1] == last
    assert table["z"].dtype == table.columns.dtype == float


@pytest.mark.parametrize("form", ["%.18e", "%r", "%.25f"])
def test_doubles_stay_plain_however_they_are_spelled(form):
    values = np.random.default_rng(0).lognormal(0, 25, (80, 2)).tolist()
    table = read("\n".join(f"{form % a} {form % b}" for a, b in values))
    assert not table.exact
    assert table["x0"].dtype == float


def test_huge_files_are_refused(monkeypatch):
    monkeypatch.setattr(archives, "MAX_BYTES", 10)
    with pytest.raises(ValueError, match="limit of 10 bytes"):
        read(CLEAN)


def test_finding_columns():
    assert find_column("t", ["T", "t"]) == "t"
    assert find_columns(["A, B", "c, b"], ["a, b", "b", "C"]) == ["a, b", "C", "b"]
    with pytest.raises(ValueError, match="could be any"):
        find_column("ab", ["Ab", "aB"])


def test_a_table_that_r_wrote():
    table = read('"x" "y"\n"1" 0.5 2\n"2" 0.7 3\n')
    assert (table.names, table.columns.tolist()) == (("x", "y"), [[0.5, 0.7], [2, 3]])


@pytest.mark.parametrize("gap", ["NA", "N/A"])
def test_a_first_row_of_gaps_is_not_a_row_of_units(gap):
    with pytest.raises(ValueError, match=r"line 2, column 'x'.*missing"):
        read(f"x,y\n{gap},{gap}\n1,2\n2,3\n")
