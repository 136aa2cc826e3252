"""Synthetic censuses, changed with h5py as a user would change them."""

import h5py
import numpy

from harness.program import BUILD, run


def synthetic_census(path, *options):
    run([BUILD / "benchmarks" / "make_fleet", "-o", path, *options])
    return path


def overwrite_rows(path, column, values, first=0):
    """Puts values into a column such as "nodes/name", which is added if it is new."""
    values = [value.encode() if isinstance(value, str) else value for value in values]
    with h5py.File(path, "r+") as file:
        rows = len(file[column.split("/")[0]]["status"])
        held = file.pop(column)[:].tolist() if column in file else [values[0]] * rows
        held[first : first + len(values)] = values
        file[column] = numpy.array(held)
        if (gaps := file.get(f"missing/{column}")) is not None:
            gaps[first : first + len(values)] = 0
