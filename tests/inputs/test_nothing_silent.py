"""Whatever the reader leaves out or renames is an error or a remark."""

import io
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import symgp
from symgp.inputs.table import ReadOptions, table_in

ROWS = "1,2.5\n2,4.5\n4,9.5\n"
COLUMNS = [[1, 2, 4], [2.5, 4.5, 9.5]]


def read(text, **options):
    return table_in(io.BytesIO(text.encode()), ReadOptions(**options))


def labelled(*labels):
    rows = zip(labels, ROWS.splitlines(), strict=True)
    return "id,t,y\n" + "".join(f"{label},{row}\n" for label, row in rows)


def test_python_shows_each_remark_and_a_clean_file_has_none(recwarn):
    symgp.read_table(io.BytesIO(f"Trial 7\n\nt,y\n{ROWS}\n\n".encode()))
    assert not recwarn
    table = symgp.read_table(io.BytesIO(f"Trial 7\nt,y\n{ROWS}Source: a survey".encode()))
    assert [str(each.message) for each in recwarn] == list(table.notes)
    assert [(w.category, w.filename) for w in recwarn] == [(symgp.TableWarning, __file__)] * 2


@pytest.mark.parametrize("labels", [("#1", "#2", "A3"), ("#1", "#2", "#3"), ("A", "B", "#ff00")])
@pytest.mark.parametrize("separator", ",;\t ")
def test_labels_may_start_with_a_hash(labels, separator):
    table = read(labelled(*labels).replace(",", separator), ignore=["id"])
    assert table.columns.tolist() == COLUMNS
    assert "as rows" in table.notes[0]


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        ("t,y\n#0,7\n" + ROWS, "1 comment line(s), from line 2"),
        ("t,y\n" + ROWS + "# 5,7\n", "1 comment line(s), from line 5"),
        ("t,y\n" + ROWS.replace("\n2", "\n,\n2"), "1 empty row(s) in the table, from line 3"),
        ("t,y\n" + ROWS.replace("\n2", "\n---,---\n2"), "1 empty row(s)"),
        ("t,y\n" + ROWS.replace("\n2", "\nt,y\n2"), "The header comes again at line 3"),
        ("id,u,v\nA,1,2\nB,3,4\n\nt,y\n" + ROWS, "3 line(s) above the table, up to line 3"),
        ("Author,Ada\nt,y\n" + ROWS, "'Author,Ada'"),
        ("Trial 7, dry\n\nt,y\n" + ROWS, "'Trial 7, dry'"),
        ("7.5\n\nt,y\n" + ROWS, "up to line 1: '7.5'"),
        ("# t,y\n" + ROWS, "names from the comment on line 1"),
        ("t,,y\n" + ROWS.replace(",", ",,"), "Skipped column 2, which is empty"),
        ("t,y\n" + ROWS + "Total,16.5", "from line 5, which is labelled 'Total'"),
        ("t,y\n" + ROWS + "\nMEAN:,5.5\nSD,3.6\nBy Ada", "2 row(s) that sum up"),
    ],
)
def test_what_is_left_out_is_told(text, remark):
    table = read(text)
    assert (table.names, table.columns.tolist()) == (("t", "y"), COLUMNS)
    assert any(remark in note for note in table.notes)


@pytest.mark.parametrize(
    ("header", "names", "remark"),
    [
        (",y", ("x0", "y"), "Column 1 has no name, so it is 'x0'."),
        ("t,y  (m)", ("t", "y (m)"), "The column 'y  (m)' is called 'y (m)'."),
        ("#,y", ("#", "y"), None),
        ("# of cells,y", ("# of cells", "y"), None),
        ("% yield,y", ("yield", "y"), "Took the names from the comment on line 1."),
    ],
)
def test_a_changed_name_is_told(header, names, remark):
    table = read(f"{header}\n0.5,1\n{ROWS}")
    assert (table.names, table.notes) == (names, (remark,) if remark else ())


def test_a_column_found_in_another_letter_case_is_told():
    assert read("T,y\n" + ROWS, columns=["t"]).notes == ("Took the column 'T' for 't'.",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x\n1\n\n3\n4\n", "line 3, column 'x': the value is missing"),
        ('x\n1\n3\n""\n', "line 4, column 'x': the value is missing"),
        ("x\n\n1\n3\n4\n", "line 2, column 'x': the value is missing"),
        ("a,b\n1,2\n3,4\n\nt,y,z\n1,2,3\n4,5,6\n7,8,9\n", "two tables, one at line 2"),
        ("t,y\n" + ROWS + "\nu,v\n1,2\n", "line 6 has only text, as the header of a second table"),
        ("t,y,z\n1,2,3\n4,5,6\n7,8,9\n\nu,v\n1,2\n", "line 6 has only text"),
        ("5%\nid,t\nA,7\n", "found no rows"),
        ("t,y\nmin,widgets\n" + ROWS, "line 2 could name the columns, or give units"),
        ("x\n1,5\n2,5\n", "one column with decimal commas.*--decimal"),
        ("t,y\n1,1e-400\n2,2e-400\n", "line 2, column 'y': '1e-400' is too small"),
        ("t;y\n1;0\n2;1,2345E-322\n", "line 3, column 'y'.* too small"),
        ("t,y\n1,0." + "0" * 400 + "1\n", "line 2, column 'y'.* too small"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_zeros_and_the_smallest_doubles_are_read():
    assert read("t,y\n0,0e-400\n1e-300,5e-324\n").columns.tolist() == [[0, 1e-300], [0, 5e-324]]


@pytest.mark.parametrize("row", ["B,,", "B,NA,NA"])
@pytest.mark.parametrize("place", [1, 2, 4])
def test_a_label_without_values_is_a_row(row, place):
    lines = labelled("A", "C", "D").splitlines()
    lines.insert(place, row)
    table = read("\n".join(lines), ignore=["id"], drop_missing=True)
    assert (table.names, table.dropped) == (("t", "y"), (place - 1,))


def test_a_single_column():
    for text in ("x\n1,5\n2,5\n3\n", "x\n\n1,5\n\n2,5\n\n3\n"):
        assert read(text, decimal=",")["x"].tolist() == [1.5, 2.5, 3]
    assert read("1,5\n2,5\n", decimal=",").columns.tolist() == [[1.5, 2.5]]
    assert read("x,y\n1,5\n2,5\n", decimal=",").names == ("x", "y")
    assert read("Title\n1,5\n2,5\n", decimal=".").columns.tolist() == [[1, 2], [5, 5]]


@given(st.lists(st.none() | st.integers(0, 9), min_size=1).filter(lambda v: set(v) != {None}))
def test_kept_and_dropped_rows_make_up_the_file(values):
    table = read(
        "x\n" + "\n".join('""' if v is None else str(v) for v in values), drop_missing=True
    )
    assert table["x"].tolist() == [value for value in values if value is not None]
    assert list(table.dropped) == [row for row, value in enumerate(values) if value is None]


@pytest.mark.parametrize(
    ("top", "units"),
    [
        ("t,conc\nmin,mM\n", {"t": "min", "conc": "mM"}),
        ("Run 4\nt,conc\n(fortnight),[mol/L]\n", {"t": "fortnight", "conc": "mol/L"}),
        ("t,conc\n,µg/mL\n", {"conc": "µg/mL"}),
        ("t,conc\n\ndays,J/kg K\n\n", {"t": "days", "conc": "J/kg K"}),
        ("# t,conc\n# s,ppm\n", {"t": "s", "conc": "ppm"}),
        ("t,conc\n", {}),
    ],
)
def test_a_row_of_units(top, units):
    table = read(top + ROWS)
    assert (table.names, table.columns.tolist(), table.units) == (("t", "conc"), COLUMNS, units)


def test_totals():
    table = read(labelled("A", "B", "C") + "Total,7,16.5", ignore=["id"])
    assert table.columns.tolist() == COLUMNS
    assert "'Total'" in table.notes[0]
    with pytest.raises(ValueError, match="line 5 is a total of other rows"):
        read(labelled("A", "B", "C") + "Subtotal,7,16.5\nD,1,1", ignore=["id"])
    assert "is the sum of the others" in read(f"t,y\n{ROWS}5,1\n12,17.5").notes[0]


@pytest.mark.parametrize("labels", [("Al", "Bo", "Max"), ("total", "free", "total"), "ABC"])
def test_labels_that_are_no_totals(labels):
    table = read(labelled(*labels), ignore=["id"])
    assert (table.columns.tolist(), table.notes) == (COLUMNS, ())


def test_central_european_text():
    table = table_in(io.BytesIO(f"čas,rýchlosť\n{ROWS}".encode("cp1250")), ReadOptions())
    assert table.names == ("čas", "rýchlosť")
    assert "if 'čas' looks wrong" in table.notes[0]


@pytest.mark.parametrize(
    "header", ["V (m³),p", "area (m²),price (£)", "price (£),t", "µg/m³,T (°C)"]
)
def test_western_european_symbols_are_not_taken_for_letters(header):
    table = table_in(io.BytesIO(f"{header}\n{ROWS}".encode("cp1252")), ReadOptions())
    assert ",".join(table.names) == header


@pytest.mark.parametrize("header", ["año;tamaño", "età;quantità", "høyde;år", "durée;coût"])
def test_many_rows_do_not_drown_western_european_names(header):
    text = header + "".join(f"\r\n{n},5;{n * n},25" for n in range(40))
    table = table_in(io.BytesIO(text.encode("cp1252")), ReadOptions())
    assert ";".join(table.names) == header


@pytest.mark.parametrize("clock", ["23:1{}", "0:00:1{}", "2024-03-01 10:30:1{}"])
def test_a_whole_number_after_a_time_is_not_its_fraction(clock):
    rows = "".join(f"{clock.format(n)},{n + 5}\n" for n in range(3))
    assert read("t,y\n" + rows)["y"].tolist() == [5, 6, 7]
    with pytest.raises(ValueError, match="could name one column with decimal commas"):
        read("t\n" + rows)
    assert read("t\n" + rows, decimal=",").names == ("t",)


@pytest.mark.parametrize("units", ["K,J/(kg K)", "C,cP", "inches,pounds", "kg m-3,Bq", "s,m"])
def test_any_units_that_can_be_read_make_a_row_of_units(units):
    assert read(f"a,b\n{units}\n{ROWS}").units == dict(zip("ab", units.split(","), strict=True))


@pytest.mark.parametrize("top", ["Pendulum, run 2\nL,T", "Author,Ada\nt,y", "Run,A\nmass,time"])
def test_names_below_a_title_are_no_units(top):
    table = read(f"{top}\n{ROWS}")
    assert (",".join(table.names), table.units) == (top.split("\n")[1], {})


def test_plain_text_loads_no_heavy_library():
    code = (
        "import io, sys, symgp; symgp.read_table(io.BytesIO(b'd,y\\n2024-03-01,2'));"
        "print({'pandas', 'pyarrow', 'pint', 'python_calamine'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("top", "values", "unit"),
    [
        ("h,m\n%,g", [10, 40, 60], "%"),
        ("h,m\n(% v/v),g", [10, 40, 60], "% v/v"),
        ("h (%),m", [10, 40, 60], None),
        ("h,m", [0.1, 0.4, 0.6], "1"),
    ],
)
def test_a_percent_sign_counts_once(top, values, unit):
    table = read(f"{top}\n10%,1\n40 %,2\n60%,3\n")
    name = table.names[0]
    assert (table[name].tolist(), table.units.get(name)) == (values, unit)


LOGGED = '"2024-03-01 10:00:00",0,20.5,50\n"2024-03-01 10:01:00",1,20.75,51\n'


@pytest.mark.parametrize("title", ["", "Station 4\n", "TOA5,Stn,CR1000,1234,Std.32,x.CR1,55,T1\n"])
@pytest.mark.parametrize("units", ["TS,RN,Deg C,%", ",,Deg C,%"])
@pytest.mark.parametrize("words", [",,Avg,Smp", ",,Avg,", "a,b,in,out", ",,Avg,Avg\n,,east,west"])
def test_words_below_the_units_are_not_names(title, units, words):
    table = read(f"{title}time,n,T,RH\n{units}\n{words}\n{LOGGED}")
    assert (table.names, table.units) == (("time", "n", "T", "RH"), {"T": "Deg C", "RH": "%"})
    assert len(table["T"]) == 2 and any("words below the units" in note for note in table.notes)


@pytest.mark.parametrize("units", ["", "TS,RN,Deg C,wetness\n"])
def test_columns_are_not_renamed_while_a_line_above_names_them(units):
    with pytest.raises(ValueError, match="line 1 could name the columns"):
        read(f"time,n,T,RH\n{units},,Avg,Smp\n{LOGGED}")


def test_settings_above_the_header_are_not_names_and_units():
    assert read(f"Sample,steel\nUnit,mm\nt,y\n{ROWS}").names == ("t", "y")


@pytest.mark.parametrize("form", ["{m}/{y}", "{m:02}/{y}", "{y}/{m}", "{m}-{y}"])
def test_a_column_of_months_is_dates(form):
    months = [(9, 2023), (10, 2023), (3, 2024)]
    table = read("t,y\n" + "".join(f"{form.format(m=m, y=y)},{m}\n" for m, y in months))
    assert table["t"].astype("M8[M]").astype(str).tolist() == ["2023-09", "2023-10", "2024-03"]


@pytest.mark.parametrize("cells", ["1/2000 1/1000", "3/2024 13/2024", "1/2048 3/2048"])
def test_other_fractions_are_not_months(cells):
    table = read("t,y\n" + "".join(f"{cell},1\n" for cell in cells.split()))
    assert list(map(str, table["t"])) == cells.split()


@pytest.mark.parametrize(
    ("separator", "line", "units"),
    [
        ("\t", "%\tkg", {"t": "%", "y": "kg"}),
        ("\t", "\t%", {"y": "%"}),
        (" ", "% kg", {"t": "%", "y": "kg"}),
        (" ", "% checked", {}),
        (" ", "%", {}),
    ],
)
def test_a_row_of_units_may_start_with_a_percent_sign(separator, line, units):
    table = read(f"t,y\n{line}\n{ROWS}".replace(",", separator))
    assert (table.units, table.columns.tolist()) == (units, COLUMNS)
