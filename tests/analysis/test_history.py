import shutil

import gpucensus
import h5py
import pandas as pd
import pytest
from harness import program
from harness.bad_files import replace


@pytest.fixture(scope="module")
def past(months):
    return gpucensus.history(months)


def stays_of(past, card):
    stays = past.stays[past.stays["uuid"] == f"GPU-{card * 8}"]
    return [
        (s.node, s.pci_address[5:7], s.first_seen.month, s.last_seen.month, s.scans)
        for s in stays.itertuples()
    ]


def test_where_each_gpu_has_been(past):
    assert stays_of(past, "a") == [("gpu001", "18", 1, 4, 4)]
    assert stays_of(past, "e") == [("gpu002", "18", 1, 2, 2), ("gpu002", "1b", 3, 4, 2)]
    assert stays_of(past, "f") == [("gpu002", "19", 1, 4, 3)], "a month of being hidden is no move"
    assert past.gpu("CC")["time"].tolist() == [
        pd.Timestamp(f"2026-0{month}-01 08:00Z") for month in (1, 2, 3, 4)
    ]


def test_how_figures_moved(past):
    assert past.trends.loc[("GPU-cccccccc", "read_bandwidth")].tolist() == [3100, 2800, -300, 2800, 3100, 4]
    assert past.trends.loc[("GPU-cccccccc", "ecc_uncorrected_lifetime"), "change"] == 6
    assert past.trends.loc[("GPU-dddddddd", "ecc_corrected_volatile"), ["change", "highest"]].tolist() == [
        0,
        9,
    ]
    assert "GPU-bbbbbbbb" not in past.trends.index
    assert past.units["read_bandwidth"] == "GB/s"


def test_the_slot_that_eats_cards_comes_first(past):
    assert past.slots.drop(columns="hostname").to_numpy().tolist()[:6] == [
        # node, address, cards, replacements, cards_gone, cards_with_new_errors, faults
        ["gpu001", "0000:19:00.0", 3, 2, 2, 0, 0],
        ["gpu001", "0000:1a:00.0", 1, 0, 0, 1, 0],
        ["gpu002", "0000:1a:00.0", 1, 0, 0, 0, 1],
        ["gpu002", "0000:18:00.0", 2, 1, 0, 0, 0],
        ["gpu002", "0000:1b:00.0", 2, 1, 0, 0, 0],
        ["gpu001", "0000:18:00.0", 1, 0, 0, 0, 0],
    ]


def test_a_card_that_comes_back_starts_a_new_stay(months, tmp_path):
    with h5py.File(shutil.copy(months / "8.h5", tmp_path / "may.h5"), "r+") as file:
        replace(file, "nodes/scan_time", ["2026-05-01T08:00:00Z"] * 2)
    past = gpucensus.history([months, tmp_path / "may.h5"])
    assert stays_of(past, "b") == [("gpu001", "19", 1, 1, 1), ("gpu001", "19", 5, 5, 1)]


def test_order_repeats_and_merges_change_nothing(months, past, tmp_path):
    program.gpucensus("merge", months, "-o", tmp_path / "merged.h5", status=3)
    again = gpucensus.history([tmp_path / "merged.h5", *sorted(months.glob("*.h5")), months])
    for table in "stays", "trends", "slots":
        pd.testing.assert_frame_equal(getattr(again, table), getattr(past, table))


def test_unmeasured_censuses_and_further_columns(months, sample):
    past = gpucensus.history([months, sample], columns=["total_memory"])
    assert past.gpu("00000001")[["read_bandwidth", "total_memory"]].iloc[0].tolist() == [
        pd.NA,
        (80 << 30) + 1,
    ]


def test_mig_instances_are_no_cards(fleet):
    past, census = gpucensus.history(fleet), gpucensus.load(fleet, [])
    assert len(past.records) == len(census.gpus) == len(past.slots)
    assert past.slots["replacements"].sum() == 0
    assert past.slots["faults"].sum() == (~census.gpus["status"].isin(["ok", "busy", "hidden"])).sum() > 0


def test_refusals(past, sample, tmp_path):
    with pytest.raises(gpucensus.CensusError, match="no GPUs have a UUID that starts with 'q'"):
        past.gpu("q")
    with pytest.raises(gpucensus.CensusError, match="10 GPUs have"):
        past.gpu("GPU")
    with pytest.raises(gpucensus.CensusError, match="holds no census"):
        gpucensus.history(tmp_path)
    with h5py.File(shutil.copy(sample, tmp_path / "bad.h5"), "r+") as file:
        replace(file, "nodes/scan_time", ["soon"] * 2)
    with pytest.raises(gpucensus.CensusError, match=r"bad\.h5: /nodes/scan_time: 'soon' is not a time"):
        gpucensus.history(tmp_path)
