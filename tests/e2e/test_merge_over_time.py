"""Merges of scans between which something happened."""

import json
import shutil
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from harness.census_file import CensusFile, Missing
from harness.fleet import Fleet
from harness.program import BINARY, SOURCE, gpucensus, run
from harness.rewrite import overwrite_rows

A, B, C = (f"GPU-{letter * 8}-1234-4567-89ab-123456789abc" for letter in "abc")


def card(uuid, **more):
    return {"card": "h100", "uuid": uuid, **more}


def scan(folder, name, node, gpus, *options, days=0):
    (folder / name).mkdir()
    path = Fleet(folder / name, {node: {"gpus": gpus}}).scan(*options).path
    if days:
        time = datetime.now(timezone.utc) + timedelta(days=days)
        overwrite_rows(path, "nodes/scan_time", [time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")])
    return path


def merge(folder, *inputs, status=0):
    gpucensus("merge", *inputs, "--force", "-o", folder / "all.h5", status=status)
    return CensusFile(folder / "all.h5")


def failures(census):
    findings = json.loads(gpucensus("audit", census.path, "--format", "json", status=None).stdout)["findings"]
    return {one["rule"]: one["message"] for one in findings if one["severity"] == "fail"}


@pytest.fixture
def failed(tmp_path):
    path = scan(tmp_path, "failed", "n1", [card(A)], "--measure", days=-3)
    overwrite_rows(path, "devices/memory_errors", [5])
    return path


def test_a_failure_stands_with_its_date_until_the_card_passes_that_test(tmp_path, failed):
    day = CensusFile(failed).nodes[0]["scan_time"][:10]
    merged = merge(tmp_path, failed, scan(tmp_path, "plain", "n1", [card(A)], days=-2))
    assert f"Read on {day}" in failures(merged)["memory-errors"]
    assert failures(merge(tmp_path, merged.path, scan(tmp_path, "again", "n1", [card(A)], "--measure"))) == {}


def test_a_failure_outlasts_an_import_and_leaves_with_its_card(tmp_path, failed):
    report = (SOURCE / "examples/smi/h100.xml").read_text().replace("Dec 25 16:04:51 2026", "unknown")
    (tmp_path / "n1.xml").write_text(
        report.replace("GPU-00000000-0000-4000-8000-000000000001", A).replace(
            "1000000000001", CensusFile(failed).devices[0]["serial"]
        )
    )
    gpucensus("import", tmp_path / "n1.xml", "-o", tmp_path / "import.h5")
    merged = merge(tmp_path, failed, tmp_path / "import.h5")
    assert list(failures(merged)) == ["memory-errors"]
    assert merged.column("multiprocessor_count") == [132]
    assert failures(merge(tmp_path, failed, scan(tmp_path, "replaced", "n1", [card(B)]))) == {}


def test_a_renamed_host_counts_once(tmp_path):
    gpus = [card(A), card(B)]
    merged = merge(tmp_path, scan(tmp_path, "old", "n1", gpus, days=-1), scan(tmp_path, "new", "gpu1", gpus))
    assert (merged.column("node"), failures(merged)) == (["gpu1"] * 2, {})


def test_a_moved_card_is_where_it_was_last_seen(tmp_path):
    serials = {uuid: {"nvml": {"Serial": f"165000000000{n}"}} for n, uuid in enumerate((A, B, C))}
    before = scan(tmp_path, "old", "n1", [card(uuid, **serials[uuid]) for uuid in (A, B)], days=-1)
    after = scan(tmp_path, "new", "n2", [card(uuid, **serials[uuid]) for uuid in (C, B)])
    merged = merge(tmp_path, before, after)
    assert list(zip(merged.column("node"), merged.column("uuid"), strict=True)) == [
        ("n1", A),
        ("n2", C),
        ("n2", B),
    ]
    assert failures(merged) == {}


def test_merges_into_one_file_at_once_lose_no_node(tmp_path):
    parts = [scan(tmp_path, f"part{n}", f"n{n}", [{"card": "t4"}]) for n in range(5)]
    target = shutil.copy(parts[0], tmp_path / "all.h5")
    merges = [
        subprocess.Popen([BINARY, "merge", target, part, "-o", target, "--force"]) for part in parts[1:]
    ]
    assert [one.wait(timeout=120) for one in merges] == [0] * 4
    assert len(CensusFile(target).nodes) == 5


def test_a_clock_that_is_a_year_ahead_beats_no_live_report(tmp_path):
    ahead = scan(tmp_path, "ahead", "n1", [card(A)], days=365)
    live = scan(tmp_path, "live", "n1", [card(A, nvml={"RemappedRows": [0, 0, 0, 1]})])
    assert list(failures(merge(tmp_path, ahead, live))) == ["row-remap"]


def test_last_months_spool_file_stands_in_for_no_live_report(tmp_path):
    (tmp_path / "spool").mkdir()
    shutil.copy(scan(tmp_path, "old", "n1", [card(A)], days=-30), tmp_path / "spool/n1.h5")
    shutil.copy(scan(tmp_path, "new", "n2", [card(B)]), tmp_path / "spool/n2.h5")

    def statuses(*options, status):
        return [node["status"] for node in merge(tmp_path, tmp_path / "spool", *options, status=status).nodes]

    assert statuses(status=3) == ["unchecked", "ok"]
    assert statuses("--expect-nodes", "n[1-2]", status=3) == ["absent", "ok"]
    assert statuses("--keep-old", status=0) == ["ok", "ok"]


def test_a_file_size_limit_is_an_error_and_no_signal(tmp_path):
    command = ["sh", "-c", 'ulimit -f 1; exec "$0" merge "$1" -o all.h5', BINARY, SOURCE / "examples/h100.h5"]
    assert "cannot write" in run(command, cwd=tmp_path, status=2).stderr


def test_two_like_scans_merge_into_a_census_with_the_same_gaps(tmp_path):
    node = {"gpus": [{"card": "h100", "count": 2, "nvlinks": "switch"}], "nics": [{"count": 2}]}
    fleet = Fleet(tmp_path, {"n1": node})
    earlier, later = fleet.scan("--measure"), fleet.scan("--measure")
    merged = merge(tmp_path, earlier.path, later.path)
    for table in ("nodes", "devices", "nics", "links"):
        for row, wanted in zip(merged.table(table), later.table(table), strict=True):
            gaps = {name for name in wanted if Missing in (type(wanted[name]), type(row.get(name)))}
            assert {name: row.get(name) for name in gaps} == {name: wanted[name] for name in gaps}, table
    gpucensus("audit", later.path, "--write-expect", tmp_path / "order.yaml")
    gpucensus("accept", merged.path, "--expect", tmp_path / "order.yaml")
