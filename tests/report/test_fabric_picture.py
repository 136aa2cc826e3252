"""The picture of the fabric."""

import pytest
from harness.program import gpucensus
from selenium.webdriver import Keys


def page_of(folder, leaves):
    """Each leaf has a host and four spines. The cable from leaf7 to its first spine is slow."""
    ports = {}

    def plug(one, other, speed="4xNDR"):
        near, far = ports.setdefault(one, []), ports.setdefault(other, [])
        near.append((other, len(far) + 1, speed))
        far.append((one, len(near), speed))

    for leaf in range(leaves):
        plug(f"gpu{leaf} mlx5_0", f"leaf{leaf}")
        for spine in range(4):
            plug(
                f"leaf{leaf}",
                f"spine{leaf // 50 * 4 + spine}",
                "1xNDR" if (leaf, spine) == (7, 0) else "4xNDR",
            )
    ids = {name: f"{'H' if ' ' in name else 'S'}-{number:016x}" for number, name in enumerate(ports, 1)}
    lines = ["# Topology file: generated on Mon Mar  2 08:00:00 2026"]
    for name, own in ports.items():
        lines.append(f'\n{"Ca" if " " in name else "Switch"}\t64 "{ids[name]}"\t\t# "{name}"')
        for port, (far, far_port, speed) in enumerate(own, 1):
            lines.append(f'[{port}]\t"{ids[far]}"[{far_port}]\t\t# "{far}" lid 1 {speed}')
    (folder / "dump.txt").write_text("\n".join(lines) + "\n")
    gpucensus("import", folder / "dump.txt", "-o", folder / "fabric.h5")
    gpucensus("report", folder / "fabric.h5", "-o", folder / "fabric.html")
    return folder / "fabric.html"


def test_every_switch_and_cable_is_drawn_at_once(browser, tmp_path):
    browser.open(page_of(tmp_path, 12), "#/fabric")
    visible = """return [...document.querySelectorAll(arguments[0])]
                 .filter(part => getComputedStyle(part).visibility === "visible").length"""
    assert [browser.script(visible, f".fabric {part}") for part in ("circle", "line", "line.faulty")] == [
        16,
        48,
        1,
    ]
    browser.click(".map .health-warn")
    assert browser.column("").count("Warning") == 1
    assert len(browser.texts(".fabric line.chosen")) in (3, 11)


@pytest.mark.parametrize("width", [1440, 360])
def test_a_switch_is_found_among_a_thousand_leaves(browser, tmp_path, width):
    browser.resize(width, 740)
    page = page_of(tmp_path, 1000)
    browser.open(page, "#/fabric")
    assert browser.find(".map").size["height"] < 740
    assert browser.script("return document.documentElement.scrollWidth") <= width
    browser.find("input").send_keys("leaf7x", Keys.ENTER)
    assert browser.find("input").get_property("validationMessage") == "No switch is named leaf7x."
    browser.find("input").send_keys(Keys.BACKSPACE, Keys.ENTER)
    assert browser.text(".readout") == "leaf7: No finding"
    assert browser.is_on_screen("[data-choice] h2")
    browser.open(page, "#" + browser.driver.current_url.split("#")[1])
    assert browser.column("Leads to") == ["gpu7 mlx5_0", *(f"spine{spine}" for spine in range(4))]
    assert browser.column("") == ["", "Warning", "", "", ""]
    assert browser.script("return document.querySelector('td .badge').getBoundingClientRect().right") < width
    assert len(browser.texts(".map .cell:not(.far)")) == 5
    assert browser.is_on_screen("tbody tr")
