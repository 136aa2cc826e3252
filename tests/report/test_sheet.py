"""The RMA sheet, printed from Chromium and as text from `gpucensus rma`."""

import shutil

import pytest
from harness.browser import PAPERS
from harness.program import gpucensus
from harness.rewrite import synthetic_census
from harness.scenes import Stage


def words(text):
    return " ".join(text.split())


def as_text(fleet, *name):
    return words(gpucensus("rma", fleet.path, *name, "--previous", fleet.before).stdout)


def sheets(browser, fleet, uuid):
    """The text and the printed page, after a check that they hold the same."""
    text = as_text(fleet, uuid)
    browser.open(fleet.page, f"#/gpu/{uuid}")
    for part in browser.texts(".sheet :is(h2, dt, dd, p, li > strong)"):
        assert words(part) in text
    (page,) = browser.printed_pages()
    return text, words(page)


def test_a_card_prints_on_one_page_with_its_chassis_xids_and_criteria(browser, scenes):
    card = scenes.card("wreck")
    for sheet in sheets(browser, scenes, card["uuid"]):
        for name in ("serial", "uuid", "part_number", "node", "pci_address", "vbios_version"):
            assert card[name] in sheet
        assert "Server model DGXH100" in sheet
        assert "Xid 64 (3 times, first 2026-03-01 10:00 UTC, last 2026-03-02 11:30 UTC)" in sheet
        assert "All reserved rows for bank are remapped" in sheet
        assert "The card meets 1 of them." in sheet
        assert "Row remapping has failed MET" in sheet
        assert "0x1000038," in sheet[: sheet.index("Xids")], "a line breaks inside a number"
        assert "aer_fatal" in sheet[sheet.index("All zero") :]
    assert [len(browser.printed_pages(paper)) for paper in PAPERS] == [1, 1]


def test_every_wrong_sm_and_bad_address_is_there_or_marked(browser, scenes):
    for sheet in sheets(browser, scenes, scenes.fault("wreck")[1]):
        listed = sheet[sheet.index("44 SMs computed wrongly, by smid") :]
        assert listed.count("(TPC") == 44
        assert "GPC 7: 117 (TPC 0), 120 (TPC 2), 123 (TPC 3), 126 (TPC 5), 129 (TPC 6)" in listed
        assert "Bad addresses, the first 64 of 900" in listed
        assert all(hex(0x1000000 + 8 * word) in listed for word in range(64))


def test_a_card_that_is_gone_from_the_bus_is_found_by_its_serial(browser, tmp_path):
    before = synthetic_census(tmp_path / "before.h5", "--nodes", 20)
    now = synthetic_census(tmp_path / "now.h5", "--nodes", 20, "--faults", 3)
    with Stage(before, tmp_path / "copy.h5") as earlier, Stage(now, tmp_path / "copy2.h5") as later:
        (card,) = (gpu for gpu in earlier.census.devices if gpu["uuid"] not in later.census.column("uuid"))
    browser.open_report(now, "--previous", before, fragment=f"#/gpus?q={card['serial']}")
    assert browser.column("Health") == ["Not in this census"]
    browser.click("tbody td:nth-child(2) a")
    (page,) = browser.printed_pages()
    for sheet in (page, gpucensus("rma", now, card["serial"], "--previous", before).stdout):
        assert f"Serial number {card['serial']}" in words(sheet)
        assert "gone from its node" in words(sheet)
    browser.click_text("Changes")
    (removal,) = (text for text in browser.texts(".remark") if text.startswith("removed"))
    assert card["serial"] in removal
    assert "--previous" in gpucensus("rma", now, card["serial"], status=2).stderr


def test_a_replaced_card_has_both_serials_among_the_changes(browser, small, tmp_path):
    with Stage(small, tmp_path / "now.h5") as stage:
        stage.put("devices", 0, uuid="GPU-00000000-1111-2222-3333-444444444444", serial="1659999999999")
    browser.open_report(stage.path, "--previous", small, fragment="#/changes")
    (replacement,) = browser.texts(".message")
    assert stage.census.devices[0]["serial"] in replacement
    assert "1659999999999" in replacement
    assert (
        stage.census.devices[0]["uuid"]
        not in gpucensus("rma", stage.path, "1659999999999", "--previous", small).stdout
    )


def test_a_place_that_another_card_has_taken_is_pointed_out(small, tmp_path):
    with Stage(small, tmp_path / "now.h5") as stage:
        stage.put("devices", 0, uuid="GPU-00000000-1111-2222-3333-444444444444", serial="1659999999999")
    old = stage.census.devices[0]
    result = gpucensus("rma", stage.path, f"{old['node']}:0", "--previous", small)
    assert "1659999999999" in result.stdout
    assert f"For that card's sheet, give {old['serial']}" in result.stderr
    for name in (f"{old['node']}:1", old["serial"], "1659999999999"):
        assert gpucensus("rma", stage.path, name, "--previous", small).stderr == ""


def test_a_hung_card_has_its_last_known_values_dated(browser, scenes):
    card = scenes.card("hung")
    dated = "(as of 2025-02-03 04:05 UTC)"
    for sheet in sheets(browser, scenes, card["uuid"]):
        assert f"Serial number {card['serial']} {dated}" in sheet
        assert f"Part number {card['part_number']} {dated}" in sheet
        assert f"Module on the baseboard {card['module_id']} {dated}" in sheet
        assert "Status timeout" in sheet
        assert "When last read, the card met none" in sheet
    assert browser.pairs(".sheet")["Uncorrected ECC errors in the card's life"] == f"17 {dated}"
    browser.resize(360, 740)
    lines = "return [...document.querySelectorAll('.sheet .dated')].map(date => date.getClientRects().length)"
    assert set(browser.script(lines)) == {1}
    assert browser.script("return document.documentElement.scrollWidth") <= 360


def test_a_mig_card_has_one_sheet_with_its_serial_and_its_instances_findings(browser, scenes):
    instance = scenes.card("MIG instance")
    (card,) = (device for device in scenes.earlier.devices if device["uuid"] == instance["parent_uuid"])
    of_instance = sheets(browser, scenes, instance["uuid"])
    assert of_instance == sheets(browser, scenes, card["uuid"])
    for sheet in of_instance:
        assert card["serial"] in sheet
        assert f"(GI {instance['gpu_instance_id']}, CI 0)" in sheet
    assert browser.texts(".sheet .remark code") == ["memory-errors"]


def test_a_sound_card_in_a_sick_node_has_no_findings_and_no_other_hosts_name(browser, scenes):
    node, uuid = scenes.fault("sound")
    others = [row["name"] for row in scenes.census.nodes if row["name"] != node]
    for sheet in sheets(browser, scenes, uuid):
        assert "The audit found nothing on this card" in sheet
        assert [name for name in others if name in sheet] == []
    assert "driver-version" in browser.card("Findings on its node as a whole")
    assert "hgx0003" not in as_text(scenes, f"{node}:1")


def test_every_name_of_a_card_gives_its_sheet(scenes):
    card = scenes.card("wreck")
    names = [[card["serial"]], [card["uuid"][:12]], ["hgx0002:1"], ["hgx0002", card["pci_address"]]]
    assert len({as_text(scenes, *name) for name in names}) == 1


def test_a_folder_stands_for_its_censuses(scenes, tmp_path):
    shutil.copy(scenes.before, tmp_path)
    serial = scenes.card("hung")["serial"]
    assert words(gpucensus("rma", scenes.path, serial, "--previous", tmp_path).stdout) == as_text(
        scenes, serial
    )


def test_a_finding_that_other_cards_share_says_so(small, tmp_path):
    with Stage(small, tmp_path / "two.h5") as stage:
        for row in (0, 1):
            stage.put("devices", row, row_remap_failed=1)
    sheet = gpucensus("rma", stage.path, stage.census.devices[0]["serial"]).stdout
    assert "A row remap has failed. This also covers 1 other device." in words(sheet)


def test_each_gpu_named_gets_its_sheet(small):
    one, other = (gpucensus("rma", small, f"hgx0001:{index}").stdout for index in (0, 3))
    assert gpucensus("rma", small, "hgx0001:0", "hgx0001", "3").stdout == f"{one}\n{other}"


@pytest.mark.parametrize(
    ("name", "cause"),
    [("GPU-ffffffffff", "no GPU is named"), ("0", "GPUs; give a serial"), ("hgx0001", "names 8 GPUs")],
)
def test_a_name_of_no_card_or_of_many_is_refused(small, name, cause):
    refusal = gpucensus("rma", small, name, status=2)
    assert cause in refusal.stderr
    assert refusal.stdout == ""


def test_each_page_of_a_long_sheet_names_the_card_and_has_no_remedy(browser, scenes):
    card = scenes.card("wreck")
    browser.open(scenes.page, f"#/gpu/{card['uuid']}")
    remedies = browser.texts(".screen-only .remedy")
    browser.script("const list = document.querySelector('.passages'); list.style.paddingBottom = '600px'")
    pages = [words(page) for page in browser.printed_pages()]
    assert len(pages) == 2
    assert remedies
    for page in pages:
        assert f"{card['node']} {card['pci_address']} · serial {card['serial']}" in page
        assert not any(remedy in page for remedy in remedies)
