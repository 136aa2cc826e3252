"""Synthetic censuses, and edits to them as a user would make them with h5py."""

import h5py
import numpy

from harness.program import BUILD, run


def make_fleet(path, *options):
    """Writes a census, and returns the planted faults as [rule, node, uuid, what]."""
    printed = run([BUILD / "benchmarks/make_fleet", "-o", path, *options]).stdout
    return [line.split("\t") for line in printed.splitlines()]


def set_cells(path, column, cells):
    """Sets {row: value} in a column such as "devices/name", which grows to hold longer text."""
    with h5py.File(path, "r+") as file:
        values = file[column][:].tolist()
        for row, value in cells.items():
            values[row] = value.encode() if isinstance(value, str) else value
            if gaps := file.get(f"missing/{column}"):
                gaps[row] = 0
        attributes = dict(file[column].attrs)
        del file[column]
        file.create_dataset(column, data=numpy.array(values)).attrs.update(attributes)
