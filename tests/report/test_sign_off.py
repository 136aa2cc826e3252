"""The sign-off of `gpucensus accept`, on paper and on a phone."""

from harness.census_file import CensusFile
from harness.fleet import Fleet
from harness.program import gpucensus
from harness.rewrite import synthetic_census
from harness.scenes import with_absent_nodes


def test_a_sign_off_of_64_nodes_prints_every_serial_on_numbered_pages(browser, tmp_path):
    found = synthetic_census(tmp_path / "found.h5", "--nodes", 64, "--measured", "--faults", "all")
    census = with_absent_nodes(found, [f"down{number:02}" for number in range(100)], tmp_path / "all.h5")
    gpucensus("accept", census, "-o", tmp_path / "page.html", status=1)
    browser.resize(360, 740)
    browser.driver.get((tmp_path / "page.html").as_uri())
    assert browser.script("return document.documentElement.scrollWidth") <= 360
    assert len([heading for heading in browser.texts("h3") if "down" in heading]) == 1
    pages = browser.printed_pages()
    assert len(pages) <= 13
    assert all(f"page {number} of {len(pages)}" in page for number, page in enumerate(pages, 1))
    serials = {serial for serial in CensusFile(found).column("serial") if isinstance(serial, str)} - {""}
    assert serials <= set(" ".join(pages).split())


def test_a_mig_instances_defect_has_its_cards_serial(browser, scenes, tmp_path):
    gpucensus("accept", scenes.path, "-o", tmp_path / "page.html", status=1)
    browser.driver.get((tmp_path / "page.html").as_uri())
    instance = scenes.card("MIG instance")
    (card,) = (device for device in scenes.earlier.devices if device["uuid"] == instance["parent_uuid"])
    (defect,) = (row for row in browser.texts(".findings tr") if instance["uuid"] in row)
    assert card["serial"] in defect


def test_the_burn_in_fits_a_phone_and_follows_the_dark_theme_on_both_pages(browser, tmp_path):
    census = Fleet(tmp_path, {"n1": {"gpus": [{"card": "h100", "count": 2}]}}).scan("--measure-seconds", 0.6)
    gpucensus("accept", census.path, "-o", tmp_path / "sign-off.html", status=None)
    browser.resize(360, 740)
    browser.emulate(features=[{"name": "prefers-color-scheme", "value": "dark"}])
    panels = """return [...document.querySelectorAll(".load-chart svg")].map(panel => [panel.children.length,
                panel.getBoundingClientRect().right <= 360, getComputedStyle(panel).backgroundColor])"""
    browser.open_report(census.path, fragment="#/node/n1")
    on_the_page = browser.script(panels)
    browser.driver.get((tmp_path / "sign-off.html").as_uri())
    assert on_the_page == browser.script(panels) == [[2, True, "rgb(37, 45, 57)"]] * 5
    assert browser.texts(".load-chart span") == census.column("pci_address")
