"""Fuzz the readers of formulas, units and saved models, and kill checkpointed runs at random.

    python papers/benchmarks/robustness.py [--seconds 20] [--kills 12]

A reader passes if every input is read or refused with a ValueError. A killed run passes if it
resumes to the front of an unbroken one.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import symgp
from symgp.algebra.primitives import BUILT_IN
from symgp.inputs.units import dimension_of
from symgp.saving import files

RESULTS = Path(__file__).parent / "results" / "robustness.json"
ATOMS = ["x", "y", "pi", "E", "`a b`", "0", "1", "2", "9", "0.5", "1e308", "1e-400", "9" * 60]
NOISE = [*"()+-*/^,.`'\"[]\\ \n\0%=;:_e°²温", "**", "__import__", "lambda", *ATOMS]
UNITS = [
    "m",
    "kg",
    "s",
    "degC",
    "µm",
    "[USD]",
    "1",
    "9",
    "^",
    "**",
    "-2",
    "*",
    "/",
    "(",
    ")",
    " ",
    "²",
]
ITEMS = [None, True, -1, 0, 3, 2**70, 1.5, "", "Add", "Pow", "os", "Call", "Run", [], {}, [[0]]]


def formula(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice(ATOMS)
    if rng.random() < 0.6:
        return f"({formula(rng, depth - 1)}{rng.choice('+-*/^')}{formula(rng, depth - 1)})"
    primitive = rng.choice(list(BUILT_IN.values()))
    return f"{primitive.name}({','.join(formula(rng, depth - 1) for _ in range(primitive.arity))})"


def garbled(rng, text):
    for _ in range(rng.choice([0, 0, 1, 3])):
        place = rng.randrange(len(text) + 1)
        text = text[:place] + rng.choice(NOISE) + text[place + rng.randrange(3) :]
    return text


def changed_file(rng, text, path):
    """Write a damaged copy of a saved model, and return its path.

    Half are garbled as text. The others get a valid checksum, so that the change is read.
    """
    if rng.random() < 0.5:
        path.write_text(garbled(rng, text)[: rng.choice([None, rng.randrange(len(text))])])
        return path
    body = json.loads(text)
    head = {key: body.pop(key) for key in ("format", "version", "sha256")}
    holder, key = body, rng.choice(list(body))
    while holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.93:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = rng.choice(ITEMS)
    path.write_text(json.dumps({**head, "sha256": files._digest(body), **body}))
    return path


def fuzz(read, draw, seconds):
    """Read drawn inputs for so many CPU seconds, and count how each one ends."""
    record = {"inputs": 0, "refused": 0, "slowest": 0.0, "faults": []}
    rng, end = random.Random(0), time.process_time() + seconds
    while time.process_time() < end:
        given, began = draw(rng), time.process_time()
        try:
            read(given)
        except ValueError:
            record["refused"] += 1
        except Exception as error:
            record["faults"].append(f"{error!r} on {given!r}")
        record["inputs"] += 1
        record["slowest"] = max(record["slowest"], round(time.process_time() - began, 3))
    return record


def kill_and_resume(table, kills):
    """Kill a fit at random times, and count the resumed runs that match an unbroken one."""
    path = table.with_name("run.json")
    command = [sys.executable, "-m", "symgp", "fit", table, "--json", "--max-evaluations", "6000"]
    command += ["--checkpoint-every", "0", "--resume", path]
    began = time.time()
    unbroken = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["front"]
    length, rng = time.time() - began, random.Random(0)
    record = {"kills": kills, "with_progress": 0, "same_front": 0}
    for _ in range(kills):
        path.unlink()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            time.sleep(rng.uniform(0.1, 1) * length)
            run.kill()
        record["with_progress"] += path.exists() and symgp.load(path).n_evaluations_ > 0
        resumed = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        record["same_front"] += resumed["front"] == unbroken
    return record


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20.0, help="for each reader")
    parser.add_argument("--kills", type=int, default=12)
    options = parser.parse_args()
    X = np.random.default_rng(0).uniform(1, 4, (40, 2))
    y = np.sin(X[:, 0] * np.exp(np.cos(3 * X[:, 1]))) + np.log(X[:, 0] + np.sin(5 * X[:, 1]) + 1)
    with tempfile.TemporaryDirectory() as name:
        table, saved = Path(name) / "table.csv", Path(name) / "saved.json"
        np.savetxt(table, np.c_[X, y], delimiter=",", header="a,b,y", comments="")
        symgp.SymbolicRegressor(max_evaluations=300, random_state=0).fit(X, y).save(saved)
        text = saved.read_text()
        readers = {
            "formulas": (symgp.parse, lambda rng: garbled(rng, formula(rng, rng.randrange(6)))),
            "units": (dimension_of, lambda rng: garbled(rng, "".join(rng.choices(UNITS, k=5)))),
            "saved models": (symgp.load, lambda rng: changed_file(rng, text, saved)),
        }
        records = {label: fuzz(*reader, options.seconds) for label, reader in readers.items()}
        records["killed runs"] = kill_and_resume(table, options.kills)
    print(report := json.dumps(records, indent=1))
    RESULTS.write_text(report + "\n")
