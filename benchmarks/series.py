"""Synthetic censuses of one fleet on different days."""

import argparse
import datetime
import shutil
from pathlib import Path

import h5py
from scale import cost


def make_fleet(options: argparse.Namespace, path: Path, faults: str) -> Path:
    """By the options `build`, `gpus` and `measured`."""
    arguments = ["--gpus", str(options.gpus), "--faults", faults, *["--measured"] * options.measured]
    cost([options.build / "benchmarks/make_fleet", *arguments, "-o", path])
    return path


def copy_as_of(census: Path, folder: Path, days: int) -> Path:
    """A copy whose nodes were scanned so many days into 2025."""
    day = datetime.date(2025, 1, 1) + datetime.timedelta(days=days)
    with h5py.File(shutil.copy(census, folder / f"{day}.h5"), "r+") as file:
        file["nodes/scan_time"][:] = f"{day}T02:00:00.000000Z".encode()
    return folder / f"{day}.h5"
