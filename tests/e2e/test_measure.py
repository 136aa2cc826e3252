"""`--measure` on the stand-in driver: what it asks of a card, and what it makes of the answers.

A GPU's `measure` table sets the answers; tests/standin/cuda_measure.cpp reads it.
"""

import itertools
import json
import os
import pty
import subprocess
import time

import pytest
from harness.census_file import CensusFile
from harness.measuring import ERROR, GIB, MIB, SKIPPED, STEPS, UNSUPPORTED, gaps, node_of
from harness.program import gpucensus

FP64, EXACT_TENSOR, ROUNDED_TENSOR, TENSOR_FP16 = 1, 4, 5, 8


def measure_one(folder, **gpu):
    census = node_of(folder, gpu).scan("--measure")
    return census.devices[0], census.sms[0], census.stdout


def passes(fleet):
    return [tuple(json.loads(event.detail)) for event in fleet.events("pass")]


def sweep_passes(fleet):
    """The kind and the inversion of each pass of the sweep, with its slices' offsets and sizes."""
    runs = itertools.groupby(passes(fleet), key=lambda launch: launch[:2])
    return [(kind, [launch[2:] for launch in launches]) for kind, launches in runs][-4:]


def lines_of(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_a_sound_gpu_gets_every_column(tmp_path):
    rates = {"read": 3200, "write": 3300, "copy": 3000, "to_device": 50, "to_host": 52}
    device, sms, _ = measure_one(tmp_path, measure=rates, nvml={"CurrentClocksThrottleReasons": 1 | 4})
    measured = [device[name] for name in STEPS["bandwidth"] + STEPS["link"]]
    assert measured == pytest.approx(list(rates.values()), rel=1e-5)
    assert device["read_bandwidth_share"] == pytest.approx(100 * 3200 / 3352.32, rel=1e-5)
    expected = {
        "status": "ok",
        "pcie_generation_under_load": 5,
        "pcie_width_under_load": 16,
        "pcie_replays_under_load": 0,
        "memory_errors": 0,
        "memory_error_addresses": "",
        "memory_errors_corrected": 0,
        "sms_tested": 132,
        "sms_failed": 0,
        "failed_smids": "",
        "sms_slow": 0,
        "sustained_sm_clock": 1500,
        "clock_event_reasons_under_load": 4,
        "temperature_under_load": 38,
        "power_draw_under_load": 125.288,
    }
    assert {name: device[name] for name in expected} == expected
    assert (sms["passed"], sms["failed_tests"]) == ([1] * 132, [0] * 132)
    assert (sms["cycles"], sms["clock"]) == ([3_000_000] * 132, [1500] * 132)
    assert sms["l2_latency"] == list(range(200, 332))


def test_each_card_gets_the_rates_of_its_own_formats(tmp_path):
    hopper = {"bf16": 960, "tf32": 480, "fp8": 1800, "fp64": 66}
    ada = {"card": "l40s", "attributes": {"single_to_double_precision_perf_ratio": 64}}
    gpus = [{"measure": hopper}, {"card": "a100-80gb-pcie"}, ada, {"card": "t4"}]
    census = node_of(tmp_path, *gpus).scan("--measure")
    rates = [
        {name: rate for name in ["fp16", *hopper] if (rate := device[f"tensor_{name}_rate"]) != UNSUPPORTED}
        for device in census.devices
    ]
    assert rates[0] == pytest.approx(hopper, rel=1e-4)
    assert [list(card) for card in rates[1:]] == [["bf16", "tf32", "fp64"], ["bf16", "tf32", "fp8"], ["fp16"]]
    assert census.column("tensor_instruction") == ["wgmma", "mma.sync", "mma.sync", "mma.sync"]
    assert census.column("sustained_tensor_rate") == [SKIPPED] * 4


def test_the_host_link_has_its_best_copy_and_its_spread(tmp_path):
    device, _, _ = measure_one(tmp_path, measure={"to_device": 55, "to_host": 54, "link_spread": 12})
    assert [device[name] for name in STEPS["link"]] == pytest.approx([55, 54], rel=1e-4)
    assert [device["host_to_device_spread"], device["device_to_host_spread"]] == pytest.approx(
        [12, 12], rel=1e-3
    )


def test_nothing_is_measured_unless_asked(tmp_path):
    fleet = node_of(tmp_path, {})
    census = fleet.scan()
    assert "read_bandwidth" not in census.devices[0]
    assert "MEASURED" not in census.stdout
    assert passes(fleet) == fleet.events("host_copy") == []


@pytest.mark.parametrize(
    "gpu",
    [
        {"card": "h200"},
        {"card": "rtx-4090"},
        {"card": "t4", "memory": 2 * GIB},
        {"card": "a100-80gb-pcie-mig-1g-10gb"},
        {"card": "gtx-1050-ti", "fatbin_fits": True},
    ],
    ids=lambda gpu: gpu["card"],
)
def test_sizes_fit_the_card(tmp_path, gpu):
    fleet = node_of(tmp_path, gpu)
    (device,) = fleet.scan("--measure").devices
    assert gaps(device) == ({"tensor": UNSUPPORTED} if device["compute_capability_major"] < 7 else {})
    (buffer,) = {int(event.detail) for event in fleet.events("copy")}
    assert 32 * device["l2_cache_size"] <= buffer <= device["total_memory"] / 3
    assert 0.98 * device["total_memory"] <= device["memory_tested"] < device["total_memory"]

    sweep = sweep_passes(fleet)
    assert [kind for kind, _ in sweep] == [
        ("write", False),
        ("check", False),
        ("write", True),
        ("check", True),
    ]
    for _, slices in sweep:
        offsets, sizes = zip(*slices, strict=True)
        assert [*offsets, device["memory_tested"]] == [0, *itertools.accumulate(sizes)]
        assert max(sizes) <= 2 * GIB

    (rounds,) = (json.loads(event.detail) for event in fleet.events("sm_rounds"))
    assert (rounds[EXACT_TENSOR] > 0) == (device["compute_capability_major"] >= 7)


def test_mig_instances_are_measured_and_their_gpu_is_not(tmp_path):
    census = node_of(tmp_path, {"card": "a100-80gb-pcie", "l2": 5 * MIB, "mig": ["3g.40gb", "1g.10gb"]}).scan(
        "--measure"
    )
    gpu, large, small = census.devices
    assert gaps(gpu) == dict.fromkeys(STEPS, UNSUPPORTED)
    assert (large["sms_tested"], small["sms_tested"], small["pcie_width_under_load"]) == (42, 14, 16)
    assert 0.98 * small["total_memory"] < small["memory_tested"] < small["total_memory"]
    assert "In MIG mode" not in census.stdout


def test_compute_instances_of_one_gpu_instance_take_turns_on_its_memory(tmp_path):
    # They load their SMs together, and so come to the sweep together.
    together = {"test_sms": {"meet": 3}}
    gpu = {"card": "a100-80gb-pcie", "l2": 5 * MIB, "mig": ["1c.3g.40gb"] * 3, "instance_faults": together}
    fleet = node_of(tmp_path, gpu)
    _, *instances = fleet.scan("--measure").devices
    assert [(device["gpu_instance_id"], gaps(device)) for device in instances] == [(1, {})] * 3
    turns = [pid for pid, _ in itertools.groupby(event.pid for event in fleet.events("pass"))]
    # One for the bandwidths and one for the sweep; the last of the first may be the first of the second.
    assert len(turns) in (5, 6)


def test_an_integrated_gpu_leaves_the_hosts_memory_alone(tmp_path):
    fleet = node_of(tmp_path, {"card": "orin", "free_memory": 4 * GIB}, without=["nvml"])
    (device,) = fleet.scan("--measure").devices
    assert gaps(device) == {"link": UNSUPPORTED, "sweep": UNSUPPORTED}
    assert device["read_bandwidth_share"] == UNSUPPORTED
    assert "no memory sweep: an integrated GPU shares the host's memory." in device["notes"]
    assert max(offset + size for _, _, offset, size in passes(fleet)) <= 256 * MIB


def test_a_display_keeps_some_memory(tmp_path):
    device, _, _ = measure_one(
        tmp_path, card="rtx-3070", free_memory=7 * GIB, attributes={"kernel_exec_timeout": 1}
    )
    assert 250 * MIB < 7 * GIB - device["memory_tested"] < 300 * MIB


def test_the_cache_is_never_passed_off_as_memory(tmp_path):
    device, _, _ = measure_one(tmp_path, card="l40s", memory=2 * GIB)
    assert gaps(device) == {"bandwidth": UNSUPPORTED}
    assert "2.0 GiB of free memory is too little to outrun the L2 cache" in device["notes"]


def test_the_sweep_takes_what_it_can_get(tmp_path):
    device, _, _ = measure_one(
        tmp_path,
        free_memory=50 * GIB,
        measure={"reported_free": 79 * GIB},
        nvml={"MemoryInfo": [80 * GIB, 80 * GIB]},
    )
    assert 50 * GIB - 20 * MIB < device["memory_tested"] <= 50 * GIB


def test_the_gpu_writes_host_memory_before_it_reads_it(tmp_path):
    fleet = node_of(tmp_path, {})
    fleet.scan("--measure")
    directions = itertools.groupby(event.detail for event in fleet.events("direction"))
    assert [direction for direction, _ in directions] == ["to_host", "to_device"]


def test_the_host_link_is_timed_before_any_large_buffer_is_freed(tmp_path):
    (device,) = (
        node_of(tmp_path, {"faults": {"cuMemcpyHtoDAsync": "crash"}}).scan("--measure", status=3).devices
    )
    assert device["read_bandwidth"] == ERROR


def test_a_slow_link_is_copied_over_less_often(tmp_path):
    fleet = node_of(
        tmp_path, {}, {"measure": {"to_device": 0.2, "to_host": 0.2}, "nvml": {"CurrPcieLinkWidth": 1}}
    )
    census = fleet.scan("--measure")
    assert census.column("device_to_host_bandwidth") == pytest.approx([53.56, 0.2], rel=1e-3)
    fast, slow = (
        [event.detail for event in fleet.events("host_copy")].count(uuid) for uuid in fleet.uuids("gpu1")
    )
    assert slow < 0.6 * fast
    assert "PCIe link 1 × Gen5 x16, 1 × Gen5 x1" in lines_of(census.stdout)


@pytest.mark.parametrize(
    ("call", "lost"),
    [
        ("cuMemHostRegister", ["link"]),
        ("cuFuncSetAttribute", ["tensor", "sms"]),
        ("cuEventSynchronize", ["bandwidth", "link", "tensor"]),
    ],
)
def test_a_failing_step_loses_only_its_own_columns(tmp_path, call, lost):
    device, sms, summary = measure_one(tmp_path, faults={call: 999})
    assert gaps(device) == dict.fromkeys(lost, ERROR)
    assert call in device["notes"]
    assert call in summary
    assert sms["present"] == [1] * 132


def test_a_crash_keeps_the_earlier_steps(tmp_path):
    (device,) = node_of(tmp_path, {"faults": {"test_sms": "crash"}}).scan("--measure", status=3).devices
    assert gaps(device) == {"sms": ERROR, "sweep": ERROR}
    assert "crashed while testing each SM" in device["status_detail"]


@pytest.mark.parametrize("code", [214, 700, 719], ids=["uncorrectable", "illegal address", "launch failed"])
def test_a_fault_in_a_kernel_fails_the_gpu(tmp_path, code):
    census = node_of(tmp_path, {"faults": {"cuMemHostRegister": code}}).scan("--measure", status=3)
    (device,) = census.devices
    assert (device["status"], gaps(device)) == ("unusable", dict.fromkeys(STEPS, ERROR))
    assert f"({code})" in device["status_detail"]
    assert "FAIL" in gpucensus("audit", census.path, status=1).stdout


def test_memory_errors_outlive_a_crash(tmp_path):
    fleet = node_of(
        tmp_path, {"faults": {"check_inverse": "crash"}, "measure": {"bad_offsets": [0x500000003]}}
    )
    (device,) = fleet.scan("--measure", status=3).devices
    assert [device[name] for name in STEPS["sweep"]] == [ERROR, 1, "0x500000003"]


def test_without_fitting_kernels_only_the_link_is_measured(tmp_path):
    census = node_of(tmp_path, {"card": "v100-sxm2-16gb"}, driver="470.256.02").scan("--measure")
    (device,) = census.devices
    assert gaps(device) == dict.fromkeys(["bandwidth", "tensor", "sms", "sweep"], UNSUPPORTED)
    assert device["host_to_device_bandwidth"] == pytest.approx(13.24, rel=1e-3)
    assert device["notes"].count("no kernels that fit the GPU and its driver") == 1
    assert "no kernels that fit" in census.stdout


def test_bad_memory_is_counted_and_the_first_addresses_named(tmp_path):
    offsets = [0xF00000001 + 4096 * index for index in range(20)]
    device, _, summary = measure_one(tmp_path, measure={"bad_offsets": offsets})
    assert device["memory_errors"] == 40
    assert device["memory_error_addresses"] == ",".join(map(hex, offsets[:16]))
    assert "gpu1 0000:18:00.0 40 words read back wrong, first at 0xf00000001." in lines_of(summary)


@pytest.mark.parametrize(
    ("measure", "failed", "tests"),
    [
        ({"wrong_sms": {5: FP64}}, "5", "fp64"),
        ({"wrong_sms": {0: ROUNDED_TENSOR}}, "0", "rounded_tensor"),
        ({"wrong_sms": {4: ROUNDED_TENSOR, 5: FP64}, "wrong_launch": 5}, "4-5", "fp64,rounded_tensor"),
        ({"wrong_sms": {1: TENSOR_FP16}, "wrong_launch": 3}, "1", "tensor_fp16"),
        # The host outvotes them all.
        ({"wrong_sms": dict.fromkeys([0, 1, 4, 5], EXACT_TENSOR)}, "0-1,4-5", "exact_tensor"),
        # Nobody can say which half is right.
        ({"wrong_sms": dict.fromkeys([0, 1], ROUNDED_TENSOR)}, "0-1,4-5", "rounded_tensor"),
    ],
)
def test_wrong_sms_are_named(tmp_path, measure, failed, tests):
    device, _, summary = measure_one(tmp_path, card="t4", sms=4, smids=[0, 1, 4, 5], measure=measure)
    assert (device["failed_smids"], device["failed_sm_tests"]) == (failed, tests)
    assert f"gpu1 0000:18:00.0 Wrong results on SM {failed}, in {tests}." in lines_of(summary)


def test_holes_and_unreached_sms_have_no_verdict(tmp_path):
    measure = {"wrong_sms": {4: FP64}, "unreached_sms": {5: True}}
    device, sms, _ = measure_one(tmp_path, card="t4", sms=4, smids=[0, 1, 4, 5], measure=measure)
    assert (sms["passed"][:5], sms["failed_tests"][:5]) == ([1, 1, -1, -1, 0], [0, 0, -1, -1, 1 << FP64])
    assert set(sms["passed"][5:]) <= {-1}
    assert "The SM tests reached 3 of 4 SMs." in device["notes"]


def test_slow_sms_are_named(tmp_path):
    measure = {"cycles": {7: 3_400_000, 8: 3_200_000}, "clocks": {20: 1300, 21: 1400}}
    device, sms, summary = measure_one(tmp_path, measure=measure)
    assert (device["sms_slow"], device["slow_smids"], device["sms_failed"]) == (2, "7,20", 0)
    assert (sms["cycles"][7], sms["clock"][20]) == (3_400_000, 1300)
    assert {"SM tests 132 of 132 passed, 2 slow", "gpu1 0000:18:00.0 Slow SM 7,20."} <= set(lines_of(summary))


def test_host_memory_that_is_not_near_the_gpu_is_noted(tmp_path):
    (near,) = node_of(tmp_path / "near", {"socket": 0}).scan("--measure").devices
    (far,) = node_of(tmp_path / "far", {"socket": 900}).scan("--measure").devices
    assert "NUMA node 900" in far["notes"]
    # A container may forbid the calls that place memory.
    assert ("NUMA" in near["notes"]) == (near["host_memory_numa_node"] != 0)


def test_a_long_load_outlasts_the_timeout_and_shows_progress(tmp_path):
    fleet = node_of(tmp_path, {})
    command = fleet.command(
        None, ["--measure-seconds", "2.5", "--timeout", "2", "-o", tmp_path / "census.h5"]
    )
    terminal, its_end = pty.openpty()
    start = time.monotonic()
    subprocess.run(command, env=os.environ | fleet.environment, stderr=its_end, check=True, timeout=60)
    assert time.monotonic() - start > 2.5
    assert "burning in, 2 of 2.5 s, steady, 1980 MHz, 38 °C, 125.3 W" in os.read(terminal, 65536).decode()
    (device,) = CensusFile(tmp_path / "census.h5").devices
    assert gaps(device) == {}
    assert device["sustained_tensor_rate"] == pytest.approx(0.88 * device["tensor_bf16_rate"], rel=1e-4)


def test_show_puts_the_figures_beside_the_theoretical_ones(tmp_path):
    gpus = (
        {"measure": {"read": read}, "nvml": {"CurrentClocksThrottleReasons": 4}}
        for read in (3200, 2500, 3190)
    )
    census = node_of(tmp_path, *gpus).scan("--measure")
    shown = gpucensus("show", census.path).stdout
    assert shown in census.stdout
    assert {
        "3 × H100 80GB HBM3 read 3190.0 GB/s, 95.2% of 3352.3 2500.0 to 3200.0",
        "host to device 52.9 GB/s 52.9 to 52.9",
        "PCIe link Gen5 x16",
        "SM clock 1500 MHz, 75.8% of 1980 1500 to 1500",
        "clocks held by sw_power_cap",
        "memory sweep 0 errors in 237.4 GiB",
        "SM tests 396 of 396 passed",
    } <= set(lines_of(shown))
