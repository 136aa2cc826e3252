"""`--measure` leaves a busy GPU alone, and takes turns with other scans."""

import itertools
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness.measuring import GIB, MIB, SKIPPED, STEPS, UNSUPPORTED, gaps, node_of
from harness.program import gpucensus


@pytest.mark.parametrize(("policy", "column"), [("idle", "status_detail"), ("always", "notes")])
def test_a_busy_gpu_is_skipped_with_its_reason(tmp_path, policy, column):
    fleet = node_of(tmp_path, {"nvml": {"ComputeRunningProcesses": 1}}, {})
    busy, idle = fleet.scan("--measure", "--probe", policy).devices
    assert (gaps(busy), gaps(idle)) == (dict.fromkeys(STEPS, SKIPPED), {})
    assert "Another process computes on it" in busy[column]
    assert {event.detail for event in fleet.events("host_copy")} == {idle["uuid"]}


def test_memory_held_by_a_process_that_nvml_cannot_see_means_busy(tmp_path):
    half_full = {"free_memory": 40 * GIB}
    page_cache = half_full | {"attributes": {"pageable_memory_access_uses_host_page_tables": 1}}
    desktop = half_full | {"attributes": {"kernel_exec_timeout": 1}}
    # What NVML showed on an H100 of a bare context in another PID namespace.
    one_context = {"memory": 81079 * MIB, "free_memory": 80553 * MIB}
    idle = {"memory": 81079 * MIB, "free_memory": 81075 * MIB}
    fleet = node_of(tmp_path, half_full, one_context, idle, page_cache, desktop)
    census = fleet.scan("--measure")
    assert census.column("status") == ["busy", "busy", "ok", "ok", "ok"]
    assert [gaps(device) for device in census.devices] == [dict.fromkeys(STEPS, SKIPPED)] * 2 + [{}] * 3
    assert {event.detail for event in fleet.events("context")} == set(fleet.uuids("gpu1")[2:])


def test_a_process_that_comes_meanwhile_ends_the_measuring(tmp_path):
    comes = {"taken_under_load": 2 * GIB}
    census = node_of(tmp_path, {"measure": comes}, {"measure": comes | {"wrong_sms": {"7": 0}}}).scan(
        "--measure"
    )
    sound, wrong = census.devices
    assert (sound["status"], gaps(sound)) == ("busy", {"sms": SKIPPED, "sweep": SKIPPED})
    assert "not measured in full" in sound["status_detail"]
    assert (wrong["status"], wrong["failed_smids"]) == ("busy", "7")
    assert (
        "sm-wrong-result" in gpucensus("audit", census.path, "--quiet", "--fail-on", "fail", status=1).stdout
    )


def test_scans_take_turns_on_a_gpu(tmp_path):
    fleet = node_of(tmp_path, {})
    with ThreadPoolExecutor() as pool:
        censuses = list(pool.map(lambda _: fleet.scan("--measure"), range(3)))
    assert [gaps(census.devices[0]) for census in censuses] == [{}] * 3
    assert len(list(itertools.groupby(event.pid for event in fleet.events("pass")))) == 3


def test_without_nvml_memory_in_use_means_busy(tmp_path):
    memory, context = 80 * GIB, 526 * MIB
    gpus = ({"memory": memory, "free_memory": memory - count * context} for count in (2, 1))
    shared, alone = node_of(tmp_path, *gpus, without=["nvml"]).scan("--measure").devices
    assert (shared["status"], gaps(shared)) == ("busy", dict.fromkeys(STEPS, SKIPPED))
    assert "1.0 GiB of its memory is in use" in shared["status_detail"]
    assert gaps(alone) == {}
    assert alone["pcie_width_under_load"] == alone["temperature_under_load"] == UNSUPPORTED


def test_gpus_of_different_ranks_take_turns_on_the_link(tmp_path):
    fleet = node_of(tmp_path, {"count": 4, "faults": {"cuMemHostRegister": {"meet": 4}}})
    census = fleet.scan("--measure", ranks=["gpu1", "gpu1"])
    assert set(census.column("rank")) == {0, 1}
    turns = [uuid for uuid, _ in itertools.groupby(event.detail for event in fleet.events("host_copy"))]
    assert sorted(turns) == sorted(fleet.uuids("gpu1"))


def test_a_turn_ends_with_its_holder(tmp_path):
    together = {"cuMemHostRegister": {"meet": 3}}
    fleet = node_of(tmp_path, {"count": 3, "faults": together | {"cuMemcpyHtoDAsync": "crash"}})
    for device in fleet.scan("--measure", status=3).devices:
        assert "crashed while measuring the host link" in device["status_detail"]
        assert "turn" not in device["notes"]


def test_a_turn_that_never_ends_is_not_waited_for(tmp_path):
    fleet = node_of(tmp_path, {"count": 3})
    with socket.socket(socket.AF_UNIX) as hung_holder:
        hung_holder.bind(f"\0gpucensus-host-link@{(tmp_path / 'fleet/gpu1').stat().st_ino}")
        census = fleet.scan("--measure")
    for device in census.devices:
        assert gaps(device) == {}
        assert "Its turn on the host link did not come" in device["notes"]
    assert len(list(itertools.groupby(event.detail for event in fleet.events("host_copy")))) == 3
