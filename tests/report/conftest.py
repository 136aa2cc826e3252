from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pytest
from harness.browser import Browser
from harness.census_file import CensusFile
from harness.program import BUILD, gpucensus, run
from harness.rewrite import synthetic_census


@dataclass
class Fleet:
    """A measured fleet with every kind of fault, and its report against the time before the faults."""

    before: Path
    path: Path
    page: Path
    faults: list

    @cached_property
    def census(self):
        return CensusFile(self.path)

    def fault(self, what):
        """The node and UUID of a planted fault."""
        ((node, uuid),) = ((node, uuid) for _, node, uuid, planted in self.faults if planted == what)
        return node, uuid


@pytest.fixture(scope="session")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fleet")
    before, path, page = folder / "before.h5", folder / "fleet.h5", folder / "fleet.html"
    synthetic_census(before, "--nodes", 160, "--measured")
    planted = run(
        [BUILD / "benchmarks/make_fleet", "-o", path, "--nodes", 160, "--measured", "--faults", "all"]
    )
    faults = [line.split("\t") for line in planted.stdout.splitlines()]
    gpucensus("report", path, "--previous", before, "-o", page)
    return Fleet(before, path, page, faults)


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    """Every test also checks that the console stays empty and that the page requests nothing."""
    chromium.resize(1440, 900)
    chromium.emulate()
    chromium.complaints()
    yield chromium
    assert chromium.complaints() == []
