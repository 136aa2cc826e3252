"""`audit` on what a scan really writes: with the stand-in driver, and on real cards."""

import json

import pytest
from harness.fleet import Fleet
from harness.program import SOURCE, gpucensus


def findings_of(path, status):
    return json.loads(gpucensus("audit", path, "--format", "json", status=status).stdout)["findings"]


def h100s(*odd, count=4):
    usual = {"card": "h100", "nvlinks": "switch"}
    return {"gpus": [usual | gpu for gpu in odd] + [usual | {"count": count - len(odd)}]}


def test_a_scanned_fleet_has_just_its_faults(tmp_path):
    fleet = Fleet(
        tmp_path,
        {
            "gpu1": h100s({"state": "denied"}, {"nvml": {"ComputeRunningProcesses": 1}}),
            "gpu2": h100s({"nvml": {"CurrPcieLinkWidth": 8}}, {"nvml": {"CurrPcieLinkGeneration": 1}}),
            "gpu3": h100s({"nvml": {"RemappedRows": [1, 0, 1, 0]}}, {"state": "lost"}),
            "gpu4": h100s(count=3),
            "mig1": {"gpus": [{"card": "a100-80gb-pcie", "mig": ["1g.10gb", "1g.10gb"]}]},
            "cpu1": {"without": ["cuda", "nvml"]},
        },
    )
    census = fleet.scan(ranks=list(fleet.nodes), status=3)
    assert [(f["severity"], f["rule"], f["nodes"], f["devices"]) for f in findings_of(census.path, 1)] == [
        ("fail", "device-status", ["gpu3"], [fleet.uuids("gpu3")[1]]),
        ("fail", "row-remap", ["gpu3"], [fleet.uuids("gpu3")[0]]),
        ("fail", "gpu-count", ["gpu4"], []),
        ("fail", "pcie-width", ["gpu2"], [fleet.uuids("gpu2")[0]]),
    ]
    sinfo = tmp_path / "sinfo.txt"
    sinfo.write_text("gpu[1-4] gpu:h100:4\nmig1 gpu:nvidia_a100_1g.10gb:2\n")
    lines = gpucensus("audit", census.path, "--sinfo", sinfo, status=1).stdout.splitlines()
    assert [line.split()[:3] for line in lines if "slurm-gres" in line] == [["FAIL", "slurm-gres", "gpu4"]]


@pytest.mark.parametrize("path", sorted(SOURCE.glob("examples/h[12]00*.h5")), ids=lambda path: path.name)
def test_a_real_healthy_card_passes_and_meets_its_own_draft(path, tmp_path):
    assert [f for f in findings_of(path, 0) if f["severity"] != "info"] == []
    gpucensus("audit", path, "--write-expect", tmp_path / "order.yaml")
    result = gpucensus("audit", path, "--expect", tmp_path / "order.yaml", "--format", "json")
    assert {"expect", "ecc-errors", "missing-sms"} <= set(json.loads(result.stdout)["passed"])
