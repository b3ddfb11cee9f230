"""NIST's nonlinear regression problems: digits that agree with the certified constants.

    python papers/benchmarks/nist.py --data FOLDER

FOLDER/nist holds the .dat files of NIST's Statistical Reference Datasets. With no starting values
a fit may swap terms of one form or flip an arbitrary sign, so sorted magnitudes are compared.
Times are CPU times.
"""

import argparse
import json
import re
import time
from pathlib import Path

import numpy as np

from symgp import fit_formula

RESULTS = Path(__file__).parent / "results" / "nist.json"


def read(path):
    """The formula, the columns, the target, and rows of (start, start, value, deviation)."""
    text = path.read_text()
    left, formula = re.search(r"^\s*(y|log\[y\])\s*=(.*?)\+\s+e\s*$", text, re.M | re.S).groups()
    formula = " ".join(formula.translate(str.maketrans("[]", "()")).split())
    rows = re.findall(r"^\s*(b\d+)\s*=((?:\s+\S+){4})\s*$", text, re.M)
    header, *lines = text[text.rindex("Data:") :].splitlines()
    columns = dict(zip(header.split()[1:], np.loadtxt(lines).T, strict=True))
    target = columns.pop("y")
    certified = {name: np.array(numbers.split(), float) for name, numbers in rows}
    return formula, columns, np.log(target) if left != "y" else target, certified


def digits(found, certified):
    """The digits that agree in the worst of the values, up to the 11 that NIST certifies."""
    return round(float(-np.log10(np.abs(found / certified - 1).max() + 1e-11)), 1)


def measure(path):
    formula, columns, target, certified = read(path)
    table, record = np.array(list(certified.values())), {}
    for label, start in (("start 1", 0), ("start 2", 1), ("no start", None)):
        given = None if start is None else dict(zip(certified, table[:, start], strict=True))
        began = time.process_time()
        fitted = fit_formula(formula, columns, target, given).parameters_
        seconds = round(time.process_time() - began, 3)
        found = np.array([(fitted[n].value, fitted[n].standard_error) for n in certified]).T
        truth = table[:, 2:].T
        if start is None:
            found, truth = np.sort(np.abs(found)), np.sort(np.abs(truth))
        values, errors = map(digits, found, truth)
        record[label] = {"digits": values, "error_digits": errors, "seconds": seconds}
    return record


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    records = {}
    for path in sorted((parser.parse_args().data / "nist").glob("*.dat")):
        records[path.stem] = measure(path)
        print(f"{path.stem:10}", *(tuple(run.values()) for run in records[path.stem].values()))
    for label in ("start 1", "start 2", "no start"):
        matched = sum(record[label]["digits"] >= 6 for record in records.values())
        print(f"{label}: {matched} of {len(records)} to 6 digits")
    RESULTS.write_text(json.dumps(records, indent=1) + "\n")
