"""A file written by a build on one HDF5 reads the same with a build on another."""

import os
from pathlib import Path

import pytest
from harness.fleet import Fleet
from harness.program import BINARY, run

OTHER = os.environ.get("GPUCENSUS_OTHER_BUILD")
pytestmark = pytest.mark.skipif(not OTHER, reason="scripts/test-conda-stack sets GPUCENSUS_OTHER_BUILD")


def contents(binary, file):
    return [
        run([binary, *arguments]).stdout
        for arguments in (["export", file, "--format", "json"], ["show", file, "--sm-map"])
    ]


def test_each_reads_what_the_other_wrote(tmp_path):
    other = Path(OTHER) / "gpucensus"
    libraries = [run(["ldd", binary]).stdout.split("libhdf5")[1].split()[0] for binary in (BINARY, other)]
    assert libraries[0] != libraries[1]

    scanned = Fleet(tmp_path, {"gpu1": {"gpus": [{"card": "h100", "count": 2}]}}).scan().path
    assert contents(other, scanned) == contents(BINARY, scanned)

    # Large enough for chunked, compressed columns.
    theirs, ours = tmp_path / "theirs.h5", tmp_path / "ours.h5"
    run([Path(OTHER) / "benchmarks/make_fleet", "--gpus", 500, "--measured", "-o", theirs])
    run([BINARY, "merge", theirs, "-o", ours])
    assert contents(other, ours) == contents(BINARY, theirs)
