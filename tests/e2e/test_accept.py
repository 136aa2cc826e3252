"""The table of models, and a buyer's verdicts."""

import hashlib
import json

import pytest
import yaml
from harness.census_file import CensusFile
from harness.fleet import Fleet
from harness.nights import put, scanned
from harness.program import SOURCE, gpucensus

H100 = {"card": "h100"}
PAIR = H100 | {"count": 2, "nvlinks": "switch"}
CAPPED = {"PowerManagementLimit": 500_000, "EnforcedPowerLimit": 500_000}
GEN4 = {"CurrPcieLinkGeneration": 4, "MaxPcieLinkGeneration": 4}


def measured(folder, gpu, **node):
    return Fleet(folder, {"n1": {"gpus": [gpu], **node}}).scan("--measure").path


def decisions(path, *options):
    result = gpucensus("accept", path, "--format", "json", *options, status=None)
    nodes = {
        node["name"]: (node["verdict"], " ".join(node["reasons"]))
        for node in json.loads(result.stdout)["nodes"]
    }
    assert result.returncode == any(verdict != "accepted" for verdict, _ in nodes.values())
    return nodes


def warnings(path):
    findings = json.loads(gpucensus("audit", path, "--format", "json", status=None).stdout)["findings"]
    return {one["rule"]: one["message"] for one in findings if one["severity"] != "info"}


def spec_with(folder, **group):
    (folder / "order.yaml").write_text(yaml.safe_dump({"groups": [{"nodes": "n1"} | group]}))
    return folder / "order.yaml"


def test_a_delivery_that_is_bad_throughout_is_found_without_peers(tmp_path):
    gpu = PAIR | {"measure": {"read": 2300, "bf16": 520, "peer_rate": 220}, "nvml": CAPPED | GEN4}
    path = measured(tmp_path, gpu, acs=True)
    found = warnings(path)
    assert found.keys() == {"low-memory-bandwidth", "low-tensor-rate", "peer-bandwidth"}
    assert found["low-memory-bandwidth"].startswith("2300 GB/s reading; sound cards reach 3235 GB/s.")
    verdict, reasons = decisions(path)["n1"]
    assert verdict == "rejected"
    for words in "2300 GB/s", "Gen4 under load", "Limited to 500 W", "ACS sends", "220.0 GB/s":
        assert words in reasons


@pytest.mark.parametrize(
    "gpu",
    [
        H100 | {"nvml": CAPPED, "measure": {"bf16": 700, "tf32": 350, "fp8": 1400}},
        H100 | {"nvml": GEN4},
        H100 | {"measure": {"to_device": 32}},
        {"card": "l40s", "measure": {"read": 650, "write": 600, "copy": 560, "bf16": 240}},
        {"card": "t4", "measure": {"read": 240, "fp16": 30}},
        {"card": "b200", "measure": {"bf16": 200, "tf32": 100, "fp8": 200}},
        {"card": "rtx-4090", "measure": {"bf16": 10}},
        {"card": "a100-80gb-pcie", "mig": ["1g.10gb"]},
    ],
)
def test_what_lowers_a_sound_card_is_no_finding(tmp_path, gpu):
    assert warnings(measured(tmp_path, gpu)) == {}


def test_a_mig_instance_is_not_held_to_the_whole_card(tmp_path):
    path = measured(tmp_path, {"card": "a100-80gb-pcie", "mig": ["3g.40gb"]})
    assert "its model has" not in decisions(path)["n1"][1]


@pytest.mark.parametrize(
    "gpu", [PAIR, H100 | {"measure": {"to_device": 32}}, {"card": "h200"}, {"card": "l40s"}]
)
def test_a_sound_node_is_accepted(tmp_path, gpu):
    assert decisions(measured(tmp_path, gpu)) == {"n1": ("accepted", "")}


@pytest.mark.parametrize(
    ("gpu", "words", "allowance"),
    [
        ({"nvml": CAPPED}, "Limited to 500 W", {"power_limit": 500}),
        ({"nvml": GEN4}, "Gen4 under load", {"pcie_generation_under_load": 4}),
        ({"nvml": {"CurrPcieLinkWidth": 8}}, "x8 under load", {"pcie_width": 8}),
        ({"measure": {"read": 2900}}, "2900 GB/s reading", {"read_bandwidth": {"min": 2800}}),
        ({"nvml": {"TotalEccErrors(1)(1)": 2}}, "2 uncorrected", {"ecc_uncorrected_lifetime": {"max": 2}}),
        ({"nvml": {"RemappedRows": [1, 0, 0, 0]}}, "1 row remapped", {"remapped_rows_corrected": {"max": 4}}),
        ({"sms": 128}, "128 SMs; its model has 132", {"multiprocessor_count": 128}),
    ],
)
def test_what_a_site_may_live_with_rejects_a_new_node_unless_the_spec_allows_it(
    tmp_path, gpu, words, allowance
):
    path = measured(tmp_path, H100 | gpu)
    assert warnings(path) == {}
    verdict, reasons = decisions(path)["n1"]
    assert verdict == "rejected"
    assert words in reasons
    assert decisions(path, "--expect", spec_with(tmp_path, expect=allowance))["n1"] == ("accepted", "")


def test_a_counter_that_rose_rejects_until_it_is_waived(tmp_path):
    path, spec = measured(tmp_path, H100), tmp_path / "order.yaml"
    put(path, "devices/pcie_replays_under_load", 2)
    assert "Rose during the test: pcie_replays +2." in decisions(path)["n1"][1]
    gpucensus("waive", path, "rose-in-test", "--expect", spec, "--reason", "Agreed")
    assert decisions(path, "--expect", spec)["n1"] == ("accepted", "")


def test_untested_is_not_accepted(tmp_path):
    busy = H100 | {"nvml": {"ComputeRunningProcesses": 1}}
    fleet = Fleet(tmp_path, {"n1": {"gpus": [H100]}, "n2": {"gpus": [busy]}})
    path = fleet.scan("--measure", "--expect-nodes", "n[1-3]", ranks=["n1", "n2"], status=3).path
    found = decisions(path, "--expect", spec_with(tmp_path, nodes="n[1-4]", gpus=1))
    assert [verdict for verdict, _ in found.values()] == ["accepted", *["untested"] * 3]
    assert decisions(fleet.scan().path)["n1"] == ("untested", "It was scanned without --measure.")
    gpucensus("import", SOURCE / "examples/smi/h200.xml", "-o", tmp_path / "import.h5")
    assert decisions(tmp_path / "import.h5")["h200"] == ("untested", "It was imported, and not measured.")


def test_a_second_round_shows_what_was_fixed(tmp_path):
    worn = H100 | {
        "uuid": "GPU-11111111-1111-1111-1111-111111111111",
        "nvml": CAPPED | {"RemappedRows": [1, 0, 0, 0]},
    }
    first = scanned(tmp_path, 1, {"n1": {"gpus": [worn]}}, "--measure")
    second, page = scanned(tmp_path, 2, {"n1": {"gpus": [H100]}}, "--measure"), tmp_path / "page.html"
    result = json.loads(
        gpucensus("accept", second, "--previous", first, "--format", "json", "-o", page).stdout
    )
    assert {one["rule"] for one in result["fixed"]} == {"as-new", "full-power"}
    assert "Limited to 500 W" in page.read_text().split("Fixed since the earlier round")[1]


def test_the_sign_off_has_the_order_the_serials_the_defects_and_the_checksum(tmp_path):
    path = measured(tmp_path, H100 | {"measure": {"read": 2300}, "nvml": {"Serial": "<b>17"}})
    gpucensus("accept", path, "--expect", spec_with(tmp_path, gpus=1), "-o", tmp_path / "page.html", status=1)
    page = (tmp_path / "page.html").read_text()
    for words in (
        "gpus: 1",
        "&#60;b&#62;17",
        "2300 GB/s reading",
        hashlib.sha256(path.read_bytes()).hexdigest(),
    ):
        assert words in page
    assert "Measure again" not in page


def test_an_import_gets_its_models_figures_and_is_not_judged_by_them(tmp_path):
    path, spec = tmp_path / "import.h5", spec_with(tmp_path, expect={"multiprocessor_count": 132})
    gpucensus("import", SOURCE / "examples/smi/h200.xml", "--node-name", "n1", "-o", path)
    assert gpucensus("list", path, "--where", "compute_capability>=9", "--hostlist").stdout == "n1\n"
    columns = [
        "--format",
        "csv",
        "--columns",
        "uuid,multiprocessor_count,theoretical_bandwidth,from_model_table",
    ]
    uuid, *figures = gpucensus("export", path, *columns).stdout.split()[1].split(",")
    assert list(map(float, figures)) == [132, 4814, 1]
    assert "no value for multiprocessor_count" in gpucensus("audit", path, "--expect", spec, status=1).stdout
    # What a scan has read stands, though the import is newer.
    scan = scanned(
        tmp_path, 1, {"n1": {"gpus": [{"card": "h200", "sms": 130, "uuid": uuid, "address": "0000:00:06.0"}]}}
    )
    put(path, "nodes/scan_time", "2026-03-02T02:00:00.000000Z")
    assert "multiprocessor_count" not in gpucensus("diff", scan, path, status=None).stdout
    gpucensus("merge", scan, path, "-o", tmp_path / "both.h5")
    assert gpucensus("export", tmp_path / "both.h5", *columns).stdout.split()[1].split(",")[1::2] == [
        "130",
        "0",
    ]


def test_the_table_agrees_with_public_listings():
    lines = gpucensus("--list-models").stdout.splitlines()
    cards = yaml.safe_load((SOURCE / "tests/standin/cards.yaml").read_text()).values()
    checked = 0
    for card in cards:
        for line in (line for line in lines if line.startswith(f"10de:{card.get('pci_device', 0):04x}")):
            sms, _, bandwidth = line.split(f" {card['cc']} ")[1].split()[:3]
            assert int(sms) == card["sms"]
            assert float(bandwidth) == pytest.approx(
                card["memory_clock"] * card["bus_width"] / 4000, rel=0.025
            )
            checked += 1
    assert checked >= 15


def test_a_draft_has_rates_links_and_gpudirect(tmp_path):
    path, spec = measured(tmp_path, PAIR, nics=[{"count": 2}], acs=False), tmp_path / "order.yaml"
    gpucensus("audit", path, "--write-expect", spec)
    (group,) = yaml.safe_load(spec.read_text())["groups"]
    wanted = {
        "tensor_bf16_rate",
        "links/bandwidth",
        "nics/rate",
        "nvlink_active_count",
        "acs_bridges",
        "peermem_loaded",
    }
    assert wanted <= group["expect"].keys()
    gpucensus("audit", path, "--expect", spec)


def test_the_tests_that_an_accepted_node_was_spared_are_named(tmp_path):
    fleet = Fleet(tmp_path, {"n1": {"gpus": [H100]}})
    brief, long = (
        gpucensus("accept", fleet.scan(option).path).stdout
        for option in ("--measure", "--measure-seconds=0.1")
    )
    assert "Accepted without a burn-in (--measure-seconds): 1 node." in brief
    assert "burn-in" not in long
    assert "Accepted without a test of the network (--measure-network): 1 node." in long


def test_the_advice_in_a_status_is_the_remedy_and_reaches_no_vendor(tmp_path):
    fleet = Fleet(
        tmp_path,
        {
            "n1": {
                "gpus": [
                    H100,
                    H100 | {"faults": {"cuCtxCreate": "crash", "cuDevicePrimaryCtxRetain": "crash"}},
                ]
            }
        },
    )
    path = fleet.scan("--measure", status=3).path
    (finding,) = json.loads(gpucensus("audit", path, "--format", "json", status=1).stdout)["findings"]
    assert finding["remedy"] == "Look for Xid lines in dmesg, then reset the GPU or reboot."
    for page in gpucensus("accept", path, "-o", "-", status=1), gpucensus("rma", path, "n1:1"):
        assert "The worker crashed while opening a context." in page.stdout
        assert "dmesg" not in page.stdout


def test_drain_commands_say_why_a_warning_gives_none(tmp_path):
    result = gpucensus(
        "audit", measured(tmp_path, H100 | {"measure": {"read": 2600}}), "--drain-commands", status=1
    )
    assert (result.stdout, result.stderr) == ("", "gpucensus: nothing to drain: 1 warning, and no failure\n")


def test_an_h200_that_was_found_capped(tmp_path):
    """Its older call gave the default as the limit that is set, and it named no reason for its clock."""
    answers = {"PowerManagementLimit": 700_000, "EnforcedPowerLimit": 200_000, "FieldValues(192)": 200_000}
    path = measured(tmp_path, {"card": "h200", "nvml": answers})
    assert CensusFile(path).column("power_limit") == [200]
    put(path, "devices/sustained_sm_clock", 679)
    put(path, "devices/clock_event_reasons_under_load", 0)
    assert warnings(path)["low-clock"] == "679 of 1980 MHz under load, with its power capped at 200 of 700 W."
    spec = tmp_path / "site.yaml"
    gpucensus("waive", path, "low-clock", "--expect", spec, "--reason", "Our own ticket")
    sheet = gpucensus("rma", path, "n1:0", "--expect", spec).stdout
    assert "679 of 1980 MHz" in sheet
    assert "Our own ticket" not in sheet
