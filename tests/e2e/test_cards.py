"""What is recorded of each kind of card, and of the host."""

import os
import platform
import re
from pathlib import Path

import pytest
from harness.cards import CARDS, H100
from harness.census_file import CensusFile, Missing
from harness.fleet import Fleet
from harness.program import BINARY, gpucensus, run

UNSUPPORTED = Missing("unsupported")


@pytest.fixture(scope="module")
def all_cards(tmp_path_factory):
    return Fleet(tmp_path_factory.mktemp("cards"), {"n1": {"gpus": [{"card": key} for key in CARDS]}}).scan()


def scan_one(tmp_path, gpu, **node):
    return Fleet(tmp_path, {"n1": {"gpus": [gpu], **node}}).scan()


@pytest.mark.parametrize("key", CARDS)
def test_card(all_cards, key):
    card, row = CARDS[key], list(CARDS).index(key)
    device = all_cards.devices[row]
    assert (device["name"], device["status"], device["sms_seen"]) == (card["name"], "ok", card["sms"])
    assert device["core_count"] == card.get("cores", 128 * card["sms"])
    assert device["total_memory"] == card.get("memory", 1 << 30)
    present = [smid for smid, exists in enumerate(all_cards.sms[row]["present"]) if exists]
    assert present == card.get("smids", list(range(card["sms"])))
    bandwidth = device["theoretical_bandwidth"]
    if card.get("integrated"):
        assert bandwidth == UNSUPPORTED
        assert "integrated" in device["notes"]
    elif "memory_clock" in card:
        assert bandwidth == pytest.approx(card["memory_clock"] * card["bus_width"] / 4000, rel=1e-12)
        assert bandwidth == pytest.approx(card.get("datasheet", bandwidth), rel=0.045)
        assert int(bandwidth) == card.get("whole_bandwidth", int(bandwidth))


@pytest.mark.parametrize(
    ("key", "line"),
    [
        ("gt-240", "GeForce GT 240 (15) [  0,  1,  2, --,  4,  5,  6, --,  8,  9, 10, --, 12, 13, 14]"),
        ("9400-gt", "GeForce 9400 GT (6) [  0,  1, --, --,  4,  5]"),
        ("gt-545", "GeForce GT 545 (3) [  0,  1,  2]"),
        ("h100", "  cluster group  0:  8 SMs  0-1,16-17,32-33,48-49"),
    ],
)
def test_sm_map(all_cards, key, line):
    shown = gpucensus("show", all_cards.path, "--sm-map", "--devices", list(CARDS).index(key)).stdout
    assert line in shown.splitlines()


def test_h100(tmp_path):
    census = scan_one(
        tmp_path, {"card": "h100", "address": "0000:00:06.0", "nvlinks": ["0000:ab:00.0", None, "switch"]}
    )
    device, node = census.devices[0], census.nodes[0]
    assert {name: device[name] for name in H100["attributes"]} == H100["attributes"]
    groups = census.sms[0]["cluster_group"]
    assert [[s for s in range(132) if groups[s] == group] for group in range(12)] == H100["cluster_groups"]
    expected = {
        "theoretical_bandwidth": 3352.32,
        "peak_fp32_rate": 66908.16,
        "peak_fp64_rate": 33454.08,
        "part_number": "692-2G520-0200-502",
        "pci_id": "10de:2330",
        "power_limit_min": 200.0,
        "recovery_action": "none",
        "retired_pages_double_bit": UNSUPPORTED,
        "atomic_reduction_supported": UNSUPPORTED,
        "nvlink_count": 3,
        "nvlink_active_count": 2,
        "nvlink_peers": "0000:ab:00.0,-,switch",
        "numa_node": 0,
        "local_cpus": "0-31",
        "socket_cores": "0-15",
    }
    assert {name: device[name] for name in expected} == expected
    assert (node["driver_version"], node["cuda_version"], node["cpu_cores"]) == ("580.178.04", "13.0", 32)
    assert node["libcuda_path"].endswith("/libcuda.so.580.178.04")


def test_health_counters_land_in_their_own_columns(tmp_path):
    answers = {f"TotalEccErrors({kind})({span})": 10 + 2 * kind + span for kind in (0, 1) for span in (0, 1)}
    answers |= {"RemappedRows": [4, 3, 1, 0], "RetiredPages(0)": 7, "RetiredPages(1)": 2, "EccMode": [1, 0]}
    answers |= {"FieldValues(230)": 2, "GpuFabricInfo": [3, 0, 32766]}
    device = scan_one(tmp_path, {"card": "h100", "nvml": answers}).devices[0]
    expected = {
        "ecc_corrected_volatile": 10,
        "ecc_corrected_lifetime": 11,
        "ecc_uncorrected_volatile": 12,
        "ecc_uncorrected_lifetime": 13,
        "remapped_rows_corrected": 4,
        "remapped_rows_uncorrected": 3,
        "row_remap_pending": 1,
        "row_remap_failed": 0,
        "retired_pages_single_bit": 7,
        "retired_pages_double_bit": 2,
        "ecc_mode_pending": 0,
        "recovery_action": "node_reboot",
        "fabric_state": "completed",
        "fabric_clique_id": 32766,
    }
    assert {name: device[name] for name in expected} == expected


def test_a_future_card(tmp_path):
    census = scan_one(tmp_path, {"card": "h100", "cc": "14.0", "sms": 1500, "attributes": {200: 7}})
    device = census.devices[0]
    assert (device["core_count"], device["peak_fp32_rate"]) == (UNSUPPORTED, UNSUPPORTED)
    assert "14.0" in device["notes"]
    assert (device["sms_seen"], device["cuda_attribute_200"]) == (1500, 7)


def test_fewer_sms_than_reported_is_said(tmp_path):
    census = scan_one(tmp_path, {"card": "t4", "smids": list(range(38)), "nsmid": 40})
    assert census.devices[0]["sms_seen"] == 38
    assert "saw 38 of 40 SMs" in census.stdout


def test_the_oldest_driver_takes_the_ptx_and_loses_only_new_columns(tmp_path):
    fleet = Fleet(tmp_path, {"n1": {"driver": "470.256.02", "gpus": [{"card": "k80"}]}})
    device = fleet.scan().devices[0]
    assert [event.detail for event in fleet.events("module")] == ["ptx"]
    assert (device["sms_seen"], device["clock_event_reasons"], device["compute_processes"]) == (13, 0, 0)
    assert device["module_id"] == device["cluster_launch"] == device["cluster_group_count"] == UNSUPPORTED


def test_the_host_is_read_from_the_hardware_not_the_cpu_set(tmp_path):
    path = tmp_path / "host.h5"
    run(["taskset", "-c", min(os.sched_getaffinity(0)), BINARY, "--local", "--probe", "never", "-o", path])
    node = CensusFile(path).nodes[0]
    assert (node["hostname"], node["kernel_version"]) == (platform.node(), platform.release())
    assert node["cpu_threads"] == os.cpu_count()
    assert node["cpu_model"] in Path("/proc/cpuinfo").read_text()
    kibibytes = int(re.search(r"MemTotal:\s+(\d+)", Path("/proc/meminfo").read_text())[1])
    assert node["host_memory"] == pytest.approx(1024 * kibibytes, rel=0.05)
