"""A census that a user rewrote with h5py or h5repack reads as the original does."""

import csv
import io
import json
import shutil

import h5py
import numpy as np
import pytest
from harness.bad_files import replace
from harness.census_file import CensusFile, Missing
from harness.program import gpucensus
from harness.user_files import REWRITES, sample_census


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return sample_census(tmp_path_factory.mktemp("original") / "original.h5")


def everything(path):
    exported = gpucensus("export", path, "--format", "json").stdout
    return exported, gpucensus("show", path, "--detail", "--sm-map").stdout


@pytest.mark.parametrize("name", REWRITES)
def test_a_rewrite_changes_nothing(name, original, tmp_path):
    REWRITES[name](original, tmp_path / "rewritten.h5")
    assert everything(tmp_path / "rewritten.h5") == everything(original)


def test_columns_longer_than_one_read(tmp_path):
    large = sample_census(tmp_path / "large.h5", nodes=300)
    with h5py.File(shutil.copy(large, tmp_path / "chunked.h5"), "r+") as file:
        for name in "devices/uuid", "devices/total_memory", "sms/cluster_group":
            replace(file, name, file[name][:], chunks=(1,) * file[name].ndim)
        replace(file, "devices/node", file["devices/node"].asstr()[:].tolist(), chunks=(1,))
    gpucensus("merge", tmp_path / "chunked.h5", "-o", tmp_path / "merged.h5")
    with h5py.File(large, "r") as expected, h5py.File(tmp_path / "merged.h5", "r") as merged:
        for name in "devices/uuid", "devices/total_memory", "sms/cluster_group", "devices/node":
            assert np.array_equal(merged[name], expected[name])


def test_integers_that_pandas_made_floats(original, tmp_path):
    with h5py.File(shutil.copy(original, tmp_path / "floats.h5"), "r+") as file:
        del file["missing/devices/pcie_replays"]
        replace(file, "devices/pcie_replays", [0, 1, np.nan, 3, 4, 5, 6, 7])
        replace(file, "nodes/first_device", [0.0, 4.0])
    exported = json.loads(gpucensus("export", tmp_path / "floats.h5", "--format", "json").stdout)
    assert [gpu["pcie_replays"] for gpu in exported["nodes"][0]["devices"]] == [0, 1, None, 3]


def test_a_file_that_h5py_holds_open_is_readable(original):
    with h5py.File(original, "r"):
        assert "gpu[001-002]" in gpucensus("show", original).stdout


def test_unknown_columns_survive_merge_and_export(original, tmp_path):
    with h5py.File(shutil.copy(original, tmp_path / "mine.h5"), "r+") as file:
        file["nodes/rack"] = ["Süd 1", "Süd 2"]
        file["devices/price"] = np.arange(8, dtype=np.float32) + 0.5
        file["devices/price"].attrs.update({"units": "€", "description": "Price paid", "class": "identity"})
        file["devices/leased"] = np.arange(8) % 2 == 1
        file["sms/heat"] = np.full((8, 12), 0.25)
        file["my notes/anything"] = np.zeros((2, 2, 2))
        file.attrs["list"] = [1, 2, 3]
    three = sample_census(tmp_path / "three.h5", nodes=3)
    with h5py.File(three, "r+") as file:
        replace(file, "nodes/scan_time", ["2020-01-01T00:00:00.000000Z"] * 3)
    gpucensus("merge", tmp_path / "mine.h5", three, "-o", tmp_path / "merged.h5")

    merged = CensusFile(tmp_path / "merged.h5")
    assert [node["rack"] for node in merged.nodes] == ["Süd 1", "Süd 2", Missing("skipped")]
    assert merged.column("price", "gpu002") == [4.5, 5.5, 6.5, 7.5]
    assert [row["heat"] for row in merged.sms[7:9]] == [[0.25] * 12, Missing("skipped")]
    with h5py.File(merged.path, "r") as file:
        wording = {key: text.decode() for key, text in file["devices/price"].attrs.items()}
    assert wording == {"units": "€", "description": "Price paid", "class": "identity"}

    first = json.loads(gpucensus("export", merged.path, "--format", "json").stdout)["nodes"][0]
    assert (first["rack"], [gpu["leased"] for gpu in first["devices"]]) == ("Süd 1", [0, 1, 0, 1])
    rows = csv.DictReader(io.StringIO(gpucensus("export", merged.path, "--format", "csv").stdout))
    assert [row["price"] for row in rows][7:9] == ["7.5", ""]
