"""Joining files. The laws of merging are in tests/unit/model/merge_test.cpp."""

import shutil

import pytest
from harness.census_file import CensusFile, Missing
from harness.fleet import Fleet
from harness.program import gpucensus


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """An older census of n1 and n2, then a newer one of n1 that also expected n2 and n3."""
    old = Fleet(tmp_path_factory.mktemp("old"), {"n[1-2]": {"gpus": [{"card": "t4"}]}})
    new = Fleet(tmp_path_factory.mktemp("new"), {"n1": {"gpus": [{"card": "h100", "attributes": {200: 1}}]}})
    return old.scan(ranks=["n1", "n2"]).path, new.scan("--expect-nodes", "n[1-3]", status=3).path


@pytest.mark.parametrize("step", [1, -1])
def test_the_newest_real_report_wins_and_columns_unite(tmp_path, parts, step):
    gpucensus("merge", *parts[::step], "-o", tmp_path / "all.h5", status=3)
    merged = CensusFile(tmp_path / "all.h5")
    assert [(node["name"], node["status"]) for node in merged.nodes] == [
        ("n1", "ok"),
        ("n2", "ok"),
        ("n3", "absent"),
    ]
    assert merged.column("name") == ["NVIDIA H100 80GB HBM3", "Tesla T4"]
    assert merged.column("cuda_attribute_200") == [1, Missing("skipped")]
    assert [sum(row["present"]) for row in merged.sms] == [132, 40]


def test_a_damaged_input_is_named_and_stops_the_merge_unless_skipped(tmp_path, parts):
    (tmp_path / "in").mkdir()
    shutil.copy(parts[0], tmp_path / "in/good.h5")
    (tmp_path / "in/bad.h5").write_bytes(parts[1].read_bytes()[:5000])
    (tmp_path / "in/slurm-1.out").write_text("not a census")
    assert "in/bad.h5" in gpucensus("merge", "in", "-o", "all.h5", cwd=tmp_path, status=2).stderr
    assert not (tmp_path / "all.h5").exists()
    assert "in/bad.h5" in gpucensus("merge", "in", "-o", "all.h5", "--skip-damaged", cwd=tmp_path).stderr
    assert CensusFile(tmp_path / "all.h5").devices == CensusFile(parts[0]).devices


def test_an_existing_output_needs_force(tmp_path, parts):
    target = shutil.copy(parts[1], tmp_path / "all.h5")
    assert "--force" in gpucensus("merge", parts[0], "-o", target, status=2).stderr
    gpucensus("merge", parts[0], target, "-o", target, "--force", status=3)
    assert len(CensusFile(target).devices) == 2


def test_an_empty_folder_is_an_error_unless_nodes_were_expected(tmp_path):
    gpucensus("merge", tmp_path, "-o", tmp_path / "all.h5", status=2)
    gpucensus("merge", tmp_path, "-o", tmp_path / "all.h5", "--expect-nodes", "n[1-2]", status=3)
    assert [node["status"] for node in CensusFile(tmp_path / "all.h5").nodes] == ["absent"] * 2
