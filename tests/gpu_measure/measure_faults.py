"""`--measure` on a real GPU: a sound one passes, and each planted fault is found in its place."""

import ctypes
import json
import statistics
from pathlib import Path

import pytest
from harness.census_file import CensusFile, Missing
from harness.program import BUILD, gpucensus

SM_TESTS = ["fp32", "fp64", "integer", "shared_memory", "exact_tensor", "rounded_tensor", "special_functions"]
TENSOR_FORMATS = ["bf16", "fp16", "tf32", "fp8", "fp64"]


@pytest.fixture(scope="module")
def real_driver():
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        pytest.skip("no NVIDIA driver on this machine")
    maps = Path("/proc/self/maps").read_text().splitlines()
    return next(line.split(maxsplit=5)[5] for line in maps if "/libcuda.so" in line)


@pytest.fixture(scope="module")
def sound(real_driver, tmp_path_factory):
    """The first GPU that could be measured, and its SMs."""
    path = tmp_path_factory.mktemp("sound") / "census.h5"
    result = gpucensus("--local", "--measure", "-o", path, status=None)
    census = CensusFile(path)
    assert result.returncode == 0 or not census.devices, result.stdout
    for device, sms in zip(census.devices, census.sms, strict=True):
        if device["status"] == "ok" and device.get("integrated") == 0:
            return device, sms
    pytest.skip("no idle GPU with memory of its own on this machine")


def put_before_driver(library, real_driver, folder, monkeypatch):
    (folder / "libreal_cuda.so").symlink_to(real_driver)
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{folder}:{BUILD / 'tests/gpu_measure' / library}", prepend=":")


@pytest.fixture
def measure_with(real_driver, sound, tmp_path, monkeypatch):
    """Measures that GPU with the shipped binary, through saboteur.cpp."""
    uuid = sound[0]["uuid"]
    put_before_driver("saboteur", real_driver, tmp_path, monkeypatch)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", uuid)

    def measure(*options, **orders):
        plant = {f"PLANT_{name.upper()}": str(value) for name, value in orders.items()}
        gpucensus("--local", "--measure", *options, "--force", "-o", tmp_path / "census.h5", env=plant)
        census = CensusFile(tmp_path / "census.h5")
        row = census.column("uuid").index(uuid)
        return census.devices[row], census.sms[row]

    return measure


def smids(row, value):
    return [smid for smid, cell in enumerate(row) if cell == value]


def far_offset(device):
    """Beyond the buffers of the bandwidth step, and on large cards beyond 32 bits."""
    return device["memory_tested"] * 4 // 5 // 4096 * 4096


def test_a_sound_gpu_passes(sound):
    device, sms = sound
    assert (device["memory_errors"], device["memory_error_addresses"]) == (0, "")
    assert 0.5 * device["total_memory"] < device["memory_tested"] < device["total_memory"]
    assert (device["sms_tested"], device["sms_failed"], device["sms_slow"]) == (device["sms_seen"], 0, 0)
    assert smids(sms["passed"], 1) == smids(sms["present"], 1)
    # Far from the 10% at which an SM is called slow.
    cycles = [sms["cycles"][smid] for smid in smids(sms["present"], 1)]
    assert max(cycles) < 1.03 * statistics.median(cycles)
    assert all(50 < sms["l2_latency"][smid] < 2000 for smid in smids(sms["present"], 1))
    # Above 100%, the cache or a compressor would have been measured.
    assert all(0 < device[f"{kind}_bandwidth_share"] < 100 for kind in ("read", "write", "copy"))
    # Cards boost past their nominal clock, but not by half.
    assert 0.3 < device["sustained_sm_clock"] / (device["clock_rate"] / 1000) < 1.5


def test_a_flipped_bit_is_found_at_its_byte(sound, measure_with):
    offset = far_offset(sound[0]) + 1229
    device, _ = measure_with(offset=offset, xor=0x10)
    assert (device["memory_errors"], device["memory_error_addresses"]) == (2, hex(offset))
    assert device["sms_failed"] == 0


@pytest.mark.parametrize("level", [0, 1])
def test_a_stuck_bit_fails_the_pattern_or_its_inverse(sound, measure_with, level):
    offset = far_offset(sound[0]) + 8192 + 3
    device, _ = measure_with(offset=offset, xor=level, **{"and": 0xFE})
    assert (device["memory_errors"], device["memory_error_addresses"]) == (1, hex(offset))


def test_a_dead_region_is_counted_word_by_word(sound, measure_with):
    offset, size = far_offset(sound[0]), 64 << 20
    device, _ = measure_with(offset=offset, zeros=size)
    assert device["memory_errors"] == 2 * size // 8
    addresses = [int(address, 16) for address in device["memory_error_addresses"].split(",")]
    assert len(addresses) == 16
    assert all(offset <= address < offset + size for address in addresses)


@pytest.mark.parametrize("test", SM_TESTS)
def test_one_wrong_bit_names_its_sm_and_unit(sound, measure_with, test):
    if "tensor" in test and sound[0]["compute_capability_major"] < 7:
        pytest.skip("no tensor cores")
    number = SM_TESTS.index(test)
    present = smids(sound[1]["present"], 1)
    smid = present[number * (len(present) - 1) // (len(SM_TESTS) - 1)]
    device, sms = measure_with(wrong_sm=smid, wrong_test=number)
    assert (device["sms_failed"], device["failed_smids"], device["failed_sm_tests"]) == (1, str(smid), test)
    assert smids(sms["passed"], 0) == smids(sms["failed_tests"], 1 << number) == [smid]
    assert device["memory_errors"] == 0


@pytest.mark.parametrize("format_name", TENSOR_FORMATS)
def test_one_wrong_bit_in_a_tensor_format_names_its_sm(sound, measure_with, format_name):
    if isinstance(sound[0][f"tensor_{format_name}_rate"], Missing):
        pytest.skip("the GPU is not tested in this format")
    number = len(SM_TESTS) + TENSOR_FORMATS.index(format_name)
    smid = smids(sound[1]["present"], 1)[-number]
    # A timed launch, and only that one.
    device, sms = measure_with(wrong_sm=smid, wrong_test=number, launch=4)
    assert (device["failed_smids"], device["failed_sm_tests"]) == (str(smid), f"tensor_{format_name}")
    assert smids(sms["passed"], 0) == smids(sms["failed_tests"], 1 << number) == [smid]


@pytest.mark.parametrize(("capability", "formats"), [(75, ["fp16"]), (89, ["bf16", "tf32", "fp8"])])
def test_the_tensor_kernels_of_older_cards_pass_too(sound, measure_with, capability, formats):
    if 10 * sound[0]["compute_capability_major"] + sound[0]["compute_capability_minor"] < capability:
        pytest.skip("the GPU is older still")
    kernels = BUILD / f"tests/gpu_measure/measure_{capability}.ptx"
    device, _ = measure_with("--measure-seconds", 0.5, kernels=kernels)
    assert (device["tensor_instruction"], device["failed_sm_tests"]) == ("mma.sync", "")
    assert all(device[f"tensor_{name}_rate"] > 1 for name in formats)


def test_a_wrong_bit_in_a_single_launch_is_enough(sound, measure_with):
    smid = smids(sound[1]["present"], 1)[-1]
    device, _ = measure_with(wrong_sm=smid, wrong_test=0, launch=6)
    assert (device["failed_smids"], device["failed_sm_tests"]) == (str(smid), "fp32")


@pytest.mark.parametrize("test", ["fp32", "tensor_bf16", "tensor_fp8", "tensor_int8"])
def test_only_a_burn_in_finds_a_fault_that_a_rare_value_provokes(sound, measure_with, test):
    if sound[0]["compute_capability_major"] < 9:
        pytest.skip("the GPU may lack the format")
    number = [*SM_TESTS, *(f"tensor_{name}" for name in [*TENSOR_FORMATS, "int8"])].index(test)
    smid = smids(sound[1]["present"], 1)[5]
    # Sums of 8-bit products take fewer values.
    rare = {"fp32": 24, "tensor_bf16": 20}.get(test)
    fault = {"wrong_sm": smid, "wrong_test": number, "rare": rare or 13}
    if rare:
        assert measure_with(**fault)[0]["sms_failed"] == 0
    device, _ = measure_with("--measure-seconds", 2, "--seed", 7, **fault)
    assert (device["failed_smids"], device["failed_sm_tests"]) == (str(smid), test)
    assert not rare or device["wrong_results"].startswith(f"SM {smid} in {test} at ")


def test_a_sound_gpu_passes_a_burn_in(measure_with):
    device, _ = measure_with("--measure-seconds", 3)
    assert (device["sms_failed"], device["memory_errors"], device["load_seconds_done"]) == (0, 0, 3)
    assert (device["counters_risen"], device["sms_slow"]) == ("", 0)


def test_a_slow_sm_is_named(sound, measure_with):
    present = smids(sound[1]["present"], 1)
    smid = present[len(present) // 3]
    device, sms = measure_with(slow_sm=smid)
    assert (device["sms_slow"], device["slow_smids"], device["sms_failed"]) == (1, str(smid), 0)
    assert 1.1 < sms["cycles"][smid] / statistics.median(sms["cycles"][other] for other in present) < 1.25


def test_the_die_fits_what_cuda_says(sound):
    device, sms = sound
    if isinstance(device["gpc_count"], Missing):
        pytest.skip(device["notes"])
    counts = [len(smids(sms["gpc"], gpc)) for gpc in range(device["gpc_count"])]
    assert ",".join(map(str, counts)) == device["sms_per_gpc"]
    assert sum(counts) == device["multiprocessor_count"]
    assert isinstance(device["fused_off_tpcs"], str)
    # Each GPC has one clock.
    for gpc in range(device["gpc_count"]):
        clocks = [sms["clock"][smid] for smid in smids(sms["gpc"], gpc)]
        assert max(clocks) < 1.01 * min(clocks)


@pytest.fixture
def measure_twins(real_driver, sound, tmp_path, monkeypatch):
    """Measures that GPU as two, through twins.cpp. Returns /links between them, and the audit's text."""
    put_before_driver("twins", real_driver, tmp_path, monkeypatch)
    # NVML knows only one of them. This keeps it from loading.
    (tmp_path / "libnvidia-ml.so.1").touch()
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)

    def measure(**plant):
        path = tmp_path / "census.h5"
        gpucensus("--local", "--measure", "-o", path, env=plant | {"TWIN_OF": sound[0]["uuid"]})
        (node,) = json.loads(gpucensus("export", path, "--format", "json").stdout)["nodes"]
        copies = [link for link in node["links"] if link["errors"] is not None]
        assert len(copies) == 2, node["link_test_detail"]
        return copies, gpucensus("audit", path, status=None).stdout

    return measure


def test_copies_between_two_contexts_arrive_whole(measure_twins):
    copies, verdict = measure_twins()
    assert [(link["errors"], link["peer_access"]) for link in copies] == [(0, 1)] * 2
    assert all(link["bandwidth"] > 1 for link in copies)
    assert "wrong data" not in verdict


@pytest.mark.parametrize(("copy", "size"), [(1, 8), (4, 4096)])
def test_a_dropped_write_between_gpus_is_counted(measure_twins, copy, size):
    copies, verdict = measure_twins(PLANT_DROP_COPY=str(copy), PLANT_DROP=str(size))
    assert [link["errors"] for link in copies] == [size // 8, 0]
    assert "delivered wrong data" in verdict
