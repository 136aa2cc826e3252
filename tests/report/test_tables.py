"""The page's tables and pictures: searching, sorting, the keyboard, a phone and paper."""

import pytest
from harness.fleet import Fleet
from harness.rewrite import overwrite_rows, synthetic_census
from harness.scenes import Stage
from selenium.webdriver import Keys


def search(browser, query):
    browser.find("input").send_keys(Keys.CONTROL, "a", Keys.NULL, query)


@pytest.fixture
def renamed(small, tmp_path):
    """Nodes gpu1 to gpu20, and a K80 with a100 in its UUID."""
    with Stage(small, tmp_path / "renamed.h5") as stage:
        stage.put("devices", stage.rows_of("kepler")[0], uuid="GPU-a100a100-a100-a100-a100-a100a100a100")
        for row, version in enumerate(["96.00.18.00.01", "96.00.3B.00.01", "96.00.2A.00.01"]):
            stage.put("devices", row, vbios_version=version)
    overwrite_rows(stage.path, "nodes/name", [f"gpu{number}" for number in range(1, 21)])
    return stage.path


def test_searches_find_what_was_meant(browser, renamed):
    browser.open_report(renamed, fragment="#/gpus")
    for query in ("A100", "NVIDIA A100"):
        search(browser, query)
        assert browser.column("Model")
        assert all(model.startswith(("A100", "MIG")) for model in browser.column("Model"))
    search(browser, "a100a100-a1")
    assert browser.column("Model") == ["Tesla K80"]
    search(browser, "gpu1")
    assert set(browser.column("Node")) == {"gpu1"}
    address = browser.column("Slot")[1]
    search(browser, f"0000{address.upper()}")
    assert {slot.split()[0] for slot in browser.column("Slot")} == {address}


def test_slots_and_vbios_versions_sort_as_hexadecimal(browser, renamed):
    browser.open_report(renamed, fragment="#/gpus?q=gpu1&sort=vbios_version")
    assert [version[6:8] for version in browser.column("VBIOS") if version.startswith("96")] == [
        "18",
        "2A",
        "3B",
    ]
    browser.open(renamed.with_suffix(".html"), "#/gpus?model=H200&sort=slot")
    buses = [int(slot[5:7], 16) for slot in browser.column("Slot")]
    assert buses == sorted(buses)
    assert len(set(buses)) == 8


def test_the_reader_chooses_columns_and_the_link_keeps_them(browser, scenes):
    browser.open(scenes.page, "#/gpus")
    browser.click(".columns summary")
    for name in ("temperature", "nodes/system_model"):
        browser.choose("add", name)
        browser.click_text("Add")
    browser.click('[aria-label="Remove VBIOS"]')
    browser.open(scenes.page, "#" + browser.driver.current_url.split("#")[1])
    assert "VBIOS" not in browser.texts("th")
    assert browser.column("Temperature")[0] == f"{scenes.census.devices[0]['temperature']} °C"
    assert browser.column("System model")[0] == scenes.census.nodes[0]["system_model"]


def test_mig_instances_have_slots_of_their_own(browser, scenes):
    browser.open(scenes.page, "#/node/mig0001")
    slots = browser.texts(".opens td:first-child")
    assert len(set(slots)) == len(slots) == 16
    assert browser.column("Index") == ["0"] * 8 + ["1"] * 8
    assert all(browser.column("Memory"))


def test_next_shows_the_top_of_the_next_page(browser, scenes):
    browser.open(scenes.page, "#/gpus")
    browser.click_text("Next")
    assert browser.text(".pager p").startswith("51 to 100")
    assert browser.is_on_screen("tbody tr")


def test_back_returns_to_the_place_in_a_long_list_of_findings(browser, scenes, tmp_path):
    with Stage(scenes.before, tmp_path / "many.h5") as stage:
        count = len(stage.census.devices)
    overwrite_rows(stage.path, "devices/ecc_uncorrected_volatile", list(range(1, count + 1)))
    browser.open_report(stage.path, fragment="#/findings")
    browser.click(".more")
    link = ".remark:nth-child(150) a"
    place = browser.text(link)
    browser.click(link)
    browser.driver.back()
    browser.settle()
    assert browser.script("return document.activeElement.textContent") == place
    assert browser.is_on_screen(link)


@pytest.mark.parametrize("name", ["gpu004", "dgx017.datacentre.cluster.example.edu"])
def test_a_printed_table_keeps_all_its_columns(browser, tmp_path, name):
    census = synthetic_census(tmp_path / "one.h5", "--nodes", 1, "--measured")
    overwrite_rows(census, "nodes/name", [name])
    browser.open_report(census, fragment="#/gpus")
    last_row = browser.texts("tbody tr:last-child td")
    (page,) = browser.printed_pages()
    assert all(word in page for cell in last_row for word in cell.split())


def test_racks_are_bands_of_the_map(browser, small):
    overwrite_rows(
        small, "nodes/name", [f"r{rack:02}n{node:02}" for rack in (1, 2, 3, 4) for node in range(5)]
    )
    browser.open_report(small)
    assert browser.texts(".map .band-name") == ["r01", "r02", "r03", "r04"]


def test_the_die_is_drawn_by_gpc_and_tpc_and_no_colouring_hides_a_failure(browser, scenes):
    browser.open(scenes.page, f"#/gpu/{scenes.fault('wreck')[1]}")
    assert browser.texts(".die .band-name") == [f"GPC {gpc}" for gpc in range(8)]
    assert len(browser.texts(".die .tpc:not(.fused)")) == 66
    assert browser.texts(".die .cells:nth-of-type(2) .tpc")[3] == "off"
    assert "smid 15 (GPC 0, TPC 7) and 38 more" in browser.text(".sm-summary")
    assert browser.texts(".die .untested") == ["1"]
    assert browser.texts(".hole") == []
    for colouring in browser.texts("select[name=sms] option"):
        browser.choose("sms", colouring)
        assert len(browser.texts(".die .health-fail")) == 44


def test_an_sms_results_are_reached_by_keyboard_and_seen_on_a_phone(browser, scenes):
    browser.resize(360, 740)
    browser.open(scenes.page, f"#/gpu/{scenes.fault('wreck')[1]}")
    browser.script("document.querySelector('select[name=sms]').focus()")
    browser.press(Keys.TAB)
    assert "FAILED" in browser.text(".readout")
    browser.press(Keys.RIGHT, Keys.RIGHT)
    assert browser.text(".readout").startswith("smid 2 (GPC 0, TPC 1): ")
    assert "passed" in browser.text(".readout")
    assert browser.is_on_screen(".readout")


def test_a_gpus_measured_figures_are_in_plain_sight(browser, scenes):
    card = scenes.card("sound")
    browser.open(scenes.page, f"#/gpu/{card['uuid']}")
    figures = browser.pairs(".measured")
    assert figures["Read bandwidth"] == f"{card['read_bandwidth']:.1f} GB/s"
    assert figures["Tensor BF16 rate"] == f"{card['tensor_bf16_rate']:.1f} TFLOP/s"
    assert browser.is_on_screen(".measured")


def test_a_search_takes_host_lists_gpu_numbers_and_what_is_shown(browser, renamed):
    browser.open_report(renamed, fragment="#/nodes")
    search(browser, "gpu[2-4,11],gpu20")
    assert browser.column("Node") == ["gpu2", "gpu3", "gpu4", "gpu11", "gpu20"]
    search(browser, "gpu[02-04]")
    assert browser.column("Node") == []
    browser.open(renamed.with_suffix(".html"), "#/gpus?columns=node,index,slot,read_bandwidth,memory")
    search(browser, "gpu1:2")
    assert (browser.column("Node"), browser.column("Index")) == (["gpu1"], ["2"])
    (memory,) = browser.column("Memory")
    search(browser, f"gpu1:{browser.column('Slot')[0]}")
    assert browser.column("Index") == ["2"]
    search(browser, memory)
    assert set(browser.column("Memory")) == {memory}


def test_matching_rows_leave_as_a_host_list_and_as_csv(browser, scenes, tmp_path):
    browser.open(
        scenes.page,
        "#/gpus?q=hgx[0001-0009],amp0002&columns=node,slot,health,temperature,nodes/status,status",
    )
    assert browser.texts("th")[-2:] == ["Node status", "Status"]
    browser.click_text("Copy host list")
    assert browser.find(".copied").get_attribute("value") == "amp0002,hgx[0001-0009]"
    browser.driver.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    browser.click_text("Save as CSV")
    browser.wait((tmp_path / "devices.csv").exists)
    heading, *rows = (tmp_path / "devices.csv").read_text().splitlines()
    card = scenes.census.devices[scenes.census.column("node").index("amp0002")]
    assert heading == "node,slot,health,temperature,nodes/status,status"
    assert rows[0] == f"amp0002,{card['pci_address']},Healthy,{card['temperature']},ok,ok"
    assert len(rows) == 4 + 9 * 8


def test_a_filter_adds_no_removed_cards(browser, fleet):
    browser.open(fleet.page, "#/gpus?health=gone")
    present = fleet.census.column("node")
    gone = zip(browser.column("Model"), browser.column("Node"), strict=True)
    model, node = next((model, node) for model, node in gone if node in present)
    browser.choose("health", "All")
    browser.choose("model", model)
    search(browser, node)
    assert browser.column("Node") == [node] * present.count(node)
    browser.click_text("Changes")
    browser.choose("kind", "removed")
    assert set(browser.texts(".remark .badge")) == {"removed"}


def test_a_port_that_is_down_is_marked_and_xids_fit_the_page(browser, tmp_path):
    log = [
        f"[{xid}.0] NVRM: Xid (PCI:0000:{bus}:00): {xid}, {'The engine reports an exception. ' * xid}"
        for bus, xid in (("18", 13), ("2a", 31), ("2a", 31))
    ]
    node = {"gpus": [{"card": "h100", "count": 2}], "nics": [{}, {}], "kernel_log": log}
    with Stage(Fleet(tmp_path, {"n1": node}).scan().path, tmp_path / "down.h5") as stage:
        stage.put("nics", 1, state="down")
        stage.node_table("transfers", "inventory", "port", node_row=[0, 0], port=["a", "b"], errors=[0, 7])
    browser.open_report(stage.path, fragment="#/node/n1")
    assert browser.texts(".uncut .badge") == ["down", "7"]
    assert "The engine reports" in browser.card("Xids")
    assert browser.script(
        "return [...document.querySelectorAll('.uncut')].every(e => e.scrollWidth <= e.clientWidth)"
    )


def test_a_link_to_the_map_opens_at_the_map_and_an_idle_hint_covers_nothing(browser, scenes):
    browser.resize(360, 740)
    browser.open(scenes.page, "#/?colour=driver")
    assert browser.is_on_screen("select[name=colour]")
    browser.script("document.querySelector('select[name=colour]').scrollIntoView(false)")
    assert not browser.is_on_screen(".readout")


def test_the_sms_of_a_card_that_was_not_probed_are_not_called_present(browser, scenes, tmp_path):
    _, uuid = scenes.fault("wreck")
    with Stage(scenes.path, tmp_path / "unprobed.h5") as stage:
        for matrix in stage.file["sms"].keys() - {"gpc", "tpc"}:
            stage.file["sms"][matrix][stage.census.column("uuid").index(uuid)] = -1
    browser.open_report(stage.path, fragment=f"#/gpu/{uuid}")
    assert browser.find(".die .sm").get_attribute("title") == "smid 0 (GPC 0, TPC 0): not probed"
    assert browser.texts(".legend li") == ["Not probed"]
