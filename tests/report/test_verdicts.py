"""The page shows the audit's verdicts, and no others."""

import json

import pytest
from harness.census_file import CensusFile
from harness.fleet import Fleet
from harness.nights import dated
from harness.program import gpucensus
from harness.rewrite import synthetic_census
from harness.scenes import Stage, with_absent_nodes


def assert_neutral(browser, headline):
    assert browser.text("h1") == headline
    assert browser.texts(".verdict.unsure .mark") == ["?"]


def test_nodes_without_nvml_are_not_called_healthy(browser, tmp_path):
    nodes = Fleet(tmp_path, {"n[1-3]": {"gpus": [{"card": "h100"}], "without": ["nvml"]}})
    browser.open_report(nodes.scan(ranks=["n1", "n2", "n3"]).path)
    assert_neutral(browser, "3 nodes: 3 checked in part")
    assert set(browser.map_labels().values()) == {"Checked in part"}
    assert browser.text(".coverage") == "0 GPUs checked in full, 3 in part, 0 not at all."
    browser.click(".map a")
    assert "ecc-errors" in ", ".join(browser.texts("details.card dt")).split(", ")


def test_gpus_that_the_job_may_not_open_are_not_called_healthy(browser, tmp_path):
    node = Fleet(tmp_path, {"n1": {"gpus": [{"card": "h100"}, {"card": "h100", "state": "denied"}]}})
    browser.open_report(node.scan().path)
    assert_neutral(browser, "1 node: 1 checked in part")
    browser.click(".map a")
    assert browser.column("Health")[1] == "Not checked"


def test_absent_nodes_that_are_waived(browser, tmp_path):
    four = synthetic_census(tmp_path / "four.h5", "--nodes", 4, "--measured")
    census = with_absent_nodes(four, [f"down{number:02}" for number in range(36)], tmp_path / "all.h5")
    spec = tmp_path / "spec.yaml"
    spec.write_text("waivers:\n  - rule: node-status\n    nodes: down[00-35]\n    reason: Being moved.\n")
    browser.open_report(census, "--expect", spec)
    assert_neutral(browser, "40 nodes: 4 checked in full, 36 waived")
    assert browser.map_labels()["down07"] == "Waived"
    assert browser.texts(".totals .muted").count("from 4 of 40 nodes") == 7
    browser.choose("colour", "Driver")
    assert browser.map_labels()["down07"] == "Not read"


def test_nodes_that_only_the_spec_has_are_counted(browser, tmp_path):
    census = synthetic_census(tmp_path / "ten.h5", "--nodes", 10)
    spec = tmp_path / "order.yaml"
    spec.write_text("groups:\n  - nodes: new[01-35]\n    gpus: 8\n")
    browser.open_report(census, "--expect", spec)
    assert browser.text("h1") == "35 of 45 nodes need attention"
    assert list(browser.map_labels().values()).count("Failure") == 35
    browser.click('.map a[href="#/node/new17"]')
    assert "new[01-35]" in browser.text(".remark")


def test_nodes_that_only_the_earlier_census_has_are_counted(browser, tmp_path):
    before, now = (synthetic_census(tmp_path / f"{n}.h5", "--nodes", n, "--measured") for n in (40, 29))
    browser.open_report(now, "--previous", before)
    # NVML gives no remapped rows on the two nodes with MIG instances.
    assert_neutral(browser, "40 nodes: 26 checked in full, 2 checked in part, 1 not checked, 11 gone")
    assert "11 nodes gone since 40.h5" in browser.texts(".verdict a")
    assert list(browser.map_labels().values()).count("Not in this census") == 11


def test_a_kind_with_gen4_hosts_has_only_the_audits_outlier(browser, scenes):
    node, uuid = scenes.fault("slow host link")
    audit = json.loads(gpucensus("audit", scenes.path, "--format", "json", status=1).stdout)
    assert [found["devices"] for found in audit["findings"] if found["rule"] == "host-bandwidth"] == [[uuid]]
    browser.open(scenes.page, "#/?colour=host_to_device_bandwidth&figure=host_to_device_bandwidth")
    labels = browser.map_labels()
    assert [name for name, label in labels.items() if label == "Slow"] == [node]
    assert labels["quad0001"] == "Within 1%, or faster"
    assert browser.texts(".outliers a") == [f"{node} {scenes.card('slow host link')['pci_address']}"]


@pytest.mark.parametrize("gpus", [1, 2])
def test_one_or_two_gpus_are_too_few_to_compare(browser, tmp_path, gpus):
    scan = Fleet(tmp_path, {"n1": {"gpus": [{"card": "h100", "count": gpus}]}}).scan("--measure")
    with Stage(scan.path, tmp_path / "half.h5") as stage:
        stage.put("devices", 0, read_bandwidth=scan.devices[0]["read_bandwidth"] / 2)
    browser.open_report(stage.path)
    assert "Too few to compare" in browser.text(".spread")
    assert "No outliers" not in browser.text("main")


def test_a_failed_mig_instance_fails_its_card(browser, scenes):
    node, _ = scenes.fault("MIG instance")
    browser.open(scenes.page, f"#/gpu/{scenes.card('MIG instance')['parent_uuid']}")
    assert browser.text(".title .badge") == "Failure"
    browser.click_text(node)
    assert browser.text(".title .badge") == "Failure"


def test_a_node_shows_its_nics_xids_chassis_and_tables_that_we_do_not_know(browser, scenes):
    browser.open(scenes.page, "#/node/hgx0002")
    assert "mlx5_3" in browser.texts("td")
    assert "Symbol errors 0" in browser.texts(".shared li")
    assert "All reserved rows for bank are remapped" in browser.card("Xids")
    assert browser.pairs(".attributes")["system_model"] == "DGXH100"
    assert "NVIDIA DGXH100" in browser.text(".subtitle")
    assert "None" in browser.card("Fans")
    browser.open(scenes.page, f"#/node/{CensusFile(scenes.path).nodes[0]['name']}")
    assert "rear8500" in browser.card("Fans")
    browser.open(scenes.page, "#/node/kepler0001")
    assert "Not read (unsupported)" in browser.card("NICs")


def test_the_matrix_has_the_paths_and_the_audits_slow_and_wrong_links(browser, scenes):
    def cell(source, target):
        return browser.texts(f".matrix tbody tr:nth-child({source + 1}) td:nth-of-type({target + 1}) > *")

    browser.open(scenes.page, "#/node/hgx0004")
    assert browser.texts(".matrix thead th")[7:9] == ["GPU7", "mlx5_0"]
    assert cell(5, 2)[0] == "NV18"
    assert 360 < int(cell(5, 2)[1]) < 395
    assert cell(2, 5) == ["NV18", "190", "slow"]
    assert cell(6, 0)[2:] == ["7 wrong"]
    assert cell(7, 0)[2:] == ["via host"]
    assert cell(0, 8) == ["PIX"]
    assert browser.texts(".matrix .badge") == ["slow", "7 wrong"]


def test_each_kind_has_one_matrix_with_its_odd_nodes_against_it(browser, scenes):
    browser.open(scenes.page)
    browser.click_text("Topology")
    assert len(browser.texts(".matrix")) == len(browser.texts("h2")) >= 8
    assert browser.texts(".odd-nodes .place") == ["amp0002"]
    assert browser.texts(".differences li") == ["GPU0 to GPU1: SYS, not NV4"]
    browser.click(".odd-nodes .place")
    assert "SYS, not NV4" in browser.card("Topology")


def test_an_unread_kernel_log_and_a_census_without_gpus_get_no_tick(browser, tmp_path):
    fleet = Fleet(tmp_path, {"n1": {"gpus": [{"card": "h100"}], "kernel_log": "denied"}, "n2": {"gpus": []}})
    browser.open_report(fleet.scan(ranks=["n1"]).path)
    assert_neutral(browser, "No faults found on 1 node; 1 checked in part")
    assert "xid" in browser.text(".reasons")
    browser.open_report(fleet.scan(ranks=["n2"]).path)
    assert_neutral(browser, "1 node: 1 not checked")
    assert "no GPU was seen" in browser.text(".reasons")


def test_nodes_that_were_not_checked_for_one_reason_take_one_line(browser, tmp_path):
    names = [f"n{number}" for number in range(100)]
    one = synthetic_census(tmp_path / "one.h5", "--nodes", 1)
    browser.open_report(with_absent_nodes(one, names, tmp_path / "all.h5"), fragment="#/findings")
    assert browser.texts(".place") == ["n[0-99]"]
    reasons = browser.texts(".reasons dd")
    assert len(set(reasons)) == len(reasons) < 20


def test_the_map_shows_a_slow_gpu_that_has_no_peers(browser, scenes, tmp_path):
    with Stage(scenes.before, tmp_path / "narrow.h5") as stage:
        row = stage.rows_of("hgx0005")[3]
        speed = stage.census.devices[row]["host_to_device_bandwidth"] / 4
        stage.put("devices", row, host_to_device_bandwidth=speed, pcie_width=4, pcie_width_under_load=4)
    browser.open_report(stage.path, fragment="#/?colour=host_to_device_bandwidth")
    assert browser.map_labels()["hgx0005"] == "Over 10% below"


@pytest.mark.parametrize(
    ("speeds", "shown"), [((2000, 2000, 3200), "\N{MINUS SIGN}37.5%"), ((2000,) * 3, "2000 GB/s")]
)
def test_outliers_that_are_the_majority_are_not_measured_against_themselves(browser, tmp_path, speeds, shown):
    scan = Fleet(tmp_path, {"n1": {"gpus": [{"card": "h100", "count": 3}]}}).scan("--measure")
    with Stage(scan.path, tmp_path / "slow.h5") as stage:
        for row, speed in enumerate(speeds):
            stage.put("devices", row, read_bandwidth=speed)
    browser.open_report(stage.path)
    assert browser.texts(".outliers span") == [shown] * speeds.count(2000)


def test_the_text_under_a_matrix_has_its_numbers_and_blames_the_slow_end(browser, fleet, tmp_path):
    node = next(
        node for node in fleet.census.nodes if node["name"].startswith("hgx") and node["device_count"] == 7
    )
    with Stage(fleet.path, tmp_path / "odd.h5") as stage:
        stage.put("links", stage.link_row(node["name"], 5, 6), path="SYS")
        for other in (0, 1, 2):
            stage.put("links", stage.link_row(node["name"], other, 4), bandwidth=100.0)
    browser.open_report(stage.path, fragment=f"#/node/{node['name']}")
    assert [text.split(" (")[0] for text in browser.texts(".differences li")] == [
        "GPU4 is slow with GPU0, GPU1, GPU2",
        "lacks a GPU",
        "GPU5 to GPU6: SYS, not NV18",
    ]


def test_new_findings_are_marked(browser, fleet):
    audit = gpucensus("audit", fleet.path, "--previous", fleet.before, "--format", "json", status=1).stdout
    changes = [found["change"] for found in json.loads(audit)["findings"]]
    browser.open(fleet.page, "#/findings")
    assert browser.texts(".novel") == [change for change in changes if change in ("new", "worse")] != []


def test_old_findings_are_dated_and_cleared_ones_listed(browser, small, tmp_path):
    for name, width, errors in (("before", 8, 4), ("now", 4, 0)):
        with Stage(small, tmp_path / f"{name}.h5") as stage:
            narrow, worn, mended = stage.rows_of("hgx0001")[:3]
            stage.put("devices", narrow, pcie_width=width)
            stage.put("devices", worn, row_remap_failed=1)
            for row in mended, stage.rows_of("hgx0002")[3]:
                stage.put("devices", row, memory_errors=errors)
    browser.open_report(dated(stage.path, 2), "--previous", dated(tmp_path / "before.h5", 1))
    browser.click_text("1 finding cleared")
    assert browser.texts(".novel") == ["worse"]
    assert browser.texts(".since") == ["since 2026-03-01"] * 2
    assert "Was: 4 words read back wrong" in browser.card("Cleared since before.h5")
    browser.click(".remark:has(.ok) .place")
    assert browser.column("Index") == ["2", "3"]
