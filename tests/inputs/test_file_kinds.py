import bz2
import gzip
import io
import lzma
import pickle
import sys
import tarfile
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from symgp.inputs.files import archives
from symgp.inputs.table import ReadOptions, table_in

TEXT = b"t,y\n1,2.5\n2,4.5\n4,9.5\n"
COLUMNS = {"t": [1, 2, 4], "y": [2.5, 4.5, 9.5]}


def read(content, **options):
    return table_in(io.BytesIO(content), ReadOptions(**options))


def as_lists(table):
    return {name: column.tolist() for name, column in table.items()}


def written(write, *arguments, **named):
    file = io.BytesIO()
    write(file, *arguments, **named)
    return file.getvalue()


def zipped(content, *others):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/t.csv", *others):
            archive.writestr(name, content)
    return file.getvalue()


def parquet(frame):
    pytest.importorskip("pyarrow")
    return written(pd.DataFrame(frame).to_parquet)


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_compressed_text(pack, monkeypatch):
    assert as_lists(read(pack(TEXT))) == COLUMNS
    with pytest.raises(ValueError, match=r"cannot be unpacked|nor any other zip"):
        read(pack(TEXT)[:-9])
    monkeypatch.setattr(archives, "MAX_BYTES", 1000)
    with pytest.raises(ValueError, match="unpacks past the limit of 1,000 bytes"):
        read(pack(TEXT * 100))


def test_an_archive_holds_one_table():
    assert as_lists(read(zipped(TEXT, "__MACOSX/._t.csv"))) == COLUMNS
    with pytest.raises(ValueError, match=r"holds 'data/t\.csv', 'more\.csv'"):
        read(zipped(TEXT, "more.csv"))
    with pytest.raises(ValueError, match="compressed twice"):
        read(gzip.compress(gzip.compress(TEXT)))
    with pytest.raises(ValueError, match="tar archive"):
        read(gzip.compress(tarfile.TarInfo("t.csv").tobuf()))


@pytest.mark.parametrize("name", ["PAR1", "BZh9", "PK"])
def test_text_that_starts_like_another_kind(name):
    assert read(name.encode() + TEXT[1:]).names == (name, "y")


def test_numpy_files():
    matrix = np.array(list(COLUMNS.values())).T
    table = read(written(np.save, matrix))
    assert as_lists(table) == {"x0": COLUMNS["t"], "x1": COLUMNS["y"]}
    assert "'x0', 'x1'" in table.notes[0]
    records = np.rec.fromarrays(matrix.T, names="t,y")
    for content in (written(np.save, records), written(np.savez_compressed, **COLUMNS)):
        assert (as_lists(read(content)), read(content).notes) == (COLUMNS, ())
    table = read(written(np.savez, X=matrix, y=[7, 8, 2**60 + 1], rate=3.0))
    assert (table.names, table.exact["y"][2]) == (("X0", "X1", "y"), 2**60 + 1)
    assert len(table.notes) == 2


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"t": [1, 2], "y": [1, 2, 3]}, "'t' has 2, 'y' has 3"),
        ({"t": np.zeros((2, 2, 2))}, r"shape \(2, 2, 2\)"),
        ({"t": [1, np.nan]}, r"row 1 \(from 0\), column 't': the value is missing"),
        ({"t": [1, np.inf]}, "column 't': inf is infinite"),
        ({"t": [1j, 2]}, "column 't' holds .*not a number"),
        ({"t": ["a", "b"]}, "column 't' holds text.*--ignore"),
        ({"t": []}, "no rows"),
    ],
)
def test_arrays_that_are_no_table(arrays, cause):
    with pytest.raises(ValueError, match=cause):
        read(written(np.savez, **arrays))


def test_nothing_is_unpickled(monkeypatch):
    objects = np.array([Decimal(1)], object)
    contents = written(np.save, objects), written(np.savez, t=objects), pickle.dumps(objects)
    monkeypatch.setattr(pickle, "load", pytest.fail)
    for content in contents:
        with pytest.raises(ValueError, match="could run code"):
            read(content)


def test_damaged_and_huge_arrays(monkeypatch):
    with pytest.raises(ValueError, match="is damaged"):
        read(written(np.save, np.ones(9))[:-8])
    monkeypatch.setattr(archives, "MAX_BYTES", 5000)
    for content in (
        written(np.savez_compressed, t=np.zeros(1000)),
        parquet({"t": np.zeros(1000)}),
    ):
        with pytest.raises(ValueError, match="unpacks past the limit"):
            read(content)


def test_parquet():
    assert as_lists(read(parquet(COLUMNS))) == COLUMNS
    assert read(parquet(pd.DataFrame(COLUMNS).set_index("t"))).names == ("t", "y")
    assert "index" in read(parquet(pd.DataFrame(COLUMNS, index=[7, 3, 4]))).notes[0]
    long = {"n": pd.array([2**60 + 1, None, 3], "Int64"), "d": [Decimal("0.5")] * 3}
    table = read(parquet(long), drop_missing=True)
    assert (table.exact, table.dropped) == ({"n": [2**60 + 1, 3], "d": [0.5, 0.5]}, (1,))
    with pytest.raises(ValueError, match="not Parquet that can be read"):
        read(parquet(COLUMNS)[:-9])


def test_parquet_keeps_times_and_categories():
    days = pd.date_range("2024-03-30", periods=3, tz="Europe/Prague")
    frame = {"zoned": days, "local": days.tz_localize(None), "tree": pd.Categorical([3, 1, 2])}
    with pytest.raises(ValueError, match="'tree' is a category"):
        read(parquet(frame))
    table = read(parquet(frame), ignore=["tree"])
    assert table["zoned"].tolist() == list(days)
    assert table["local"][0] == np.datetime64("2024-03-30")


def test_parquet_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ValueError, match=r"symgp\[parquet\]"):
        read(b"PAR1\x15")
