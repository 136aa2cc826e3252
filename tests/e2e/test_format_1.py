"""Real censuses in format version 1, which every release must open whole."""

import hashlib
import json

import pytest
from harness.cards import H100
from harness.census_file import CensusFile, Missing
from harness.program import SOURCE, gpucensus

FIXTURES = {
    "h100.h5": ("35b27487b0318d6ed7381001dc00e10938c53c64d52d474cbef2c160113a5ae4", 3352.3),
    "h200.h5": ("8264a7524fa97c2638d2c0d9f0640fb124e1544fb84f5200314cdca5b8ca1063", 4814.3),
}


@pytest.fixture(params=FIXTURES)
def stored(request):
    return CensusFile(SOURCE / "examples" / request.param)


def test_the_fixture_is_as_it_was_written(stored):
    assert hashlib.sha256(stored.path.read_bytes()).hexdigest() == FIXTURES[stored.path.name][0]
    assert stored.attributes["format_version"] == 1


def test_every_value_is_exported(stored):
    (node,) = json.loads(gpucensus("export", stored.path, "--format", "json").stdout)["nodes"]
    for exported, row in ((node, stored.nodes[0]), (node["devices"][0], stored.devices[0])):
        assert {name: exported[name] for name in row} == {
            name: None if isinstance(value, Missing) else value for name, value in row.items()
        }


def test_a_merge_loses_nothing(stored, tmp_path):
    gpucensus("merge", stored.path, "-o", tmp_path / "again.h5")
    again = CensusFile(tmp_path / "again.h5")
    for table in ("nodes", "devices", "sms"):
        assert getattr(again, table)[0].items() >= getattr(stored, table)[0].items()
    gpucensus("diff", stored.path, again.path)


def test_it_holds_the_cards_known_figures(stored):
    device, groups = stored.devices[0], stored.sms[0]["cluster_group"]
    assert (device["sms_seen"], device["core_count"]) == (132, 16896)
    assert f"{FIXTURES[stored.path.name][1]} GB/s" in gpucensus("show", stored.path).stdout
    assert [[smid for smid in range(132) if groups[smid] == group] for group in range(12)] == H100[
        "cluster_groups"
    ]
