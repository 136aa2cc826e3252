"""What an audit makes of earlier censuses. test_month.py has them at work."""

import json
import os
import pty
import shutil
import subprocess

import pytest
from harness.nights import dated, nightly, put, scanned
from harness.program import BINARY, SOURCE, gpucensus

GPUS = [{"card": "h100", "count": 4, "nvlinks": "switch"}]
NODE = {"gpus": GPUS, "nics": [{"count": 2}]}
H100 = {"card": "h100"}


def told(path, *options):
    result = json.loads(nightly(path, "--format", "json", *options).stdout)
    return [
        (one["change"], one["severity"], one["rule"], one["message"])
        for one in result["findings"] + result["cleared"]
        if one["severity"] != "info"
    ]


def kinds(path, *options):
    return [" ".join(one[:3]) for one in told(path, *options)]


@pytest.mark.parametrize(
    ("loss", "rule", "words"),
    [
        ({"gpus": [GPUS[0] | {"count": 2}]}, "gpu-count", "2 GPUs; it had 4. Nothing is at"),
        ({"nics": [{}]}, "nic-state", "missing; it was active before"),
        ({"nics": [{}, {"state": "down"}]}, "nic-state", "down; it was active before"),
        ({"gpus": [GPUS[0] | {"nvlinks": [None] * 18}]}, "nvlink", "NVLinks"),
    ],
)
def test_what_every_node_has_lost_is_found_and_stays_until_it_is_back(tmp_path, loss, rule, words):
    scanned(tmp_path, 1, {"n[1-2]": NODE})
    for day, change in (2, "new"), (3, "same"):
        found = told(scanned(tmp_path, day, {"n[1-2]": NODE | loss}))
        assert {(one[0], one[1]) for one in found} == {(change, "fail")}
        assert any(one[2].startswith(rule) and words in one[3] for one in found)
    assert {one[0] for one in told(scanned(tmp_path, 4, {"n[1-2]": NODE}))} == {"cleared"}
    assert told(scanned(tmp_path, 5, {"n[1-2]": NODE})) == []


def test_an_unmeasured_or_busy_night_clears_nothing(tmp_path):
    def night(day, gpu, *options):
        return scanned(tmp_path, day, {"n1": {"gpus": [gpu]}}, *options)

    slow = H100 | {"measure": {"bf16": 800}}
    night(1, H100 | {"measure": {"bf16": 900}}, "--measure")
    assert kinds(night(2, slow, "--measure")) == ["new warn regression"]
    assert kinds(night(3, slow)) == []
    assert kinds(night(4, slow | {"nvml": {"ComputeRunningProcesses": 1}}, "--measure")) == []
    assert kinds(night(5, slow, "--measure")) == ["same warn regression"]


def test_a_host_link_may_scatter(tmp_path):
    for day, rate in enumerate([55, 32, 46, 49, 38, 54, 33], 1):
        gpu = H100 | {"measure": {"to_device": rate}}
        assert kinds(scanned(tmp_path, day, {"n1": {"gpus": [gpu]}}, "--measure")) == []


def test_counters_count_by_their_growth(tmp_path):
    def night(day, errors):
        return scanned(
            tmp_path, day, {"n1": {"gpus": [H100], "nics": [{"counters": {"symbol_error": errors}}]}}
        )

    night(1, 5000)
    assert told(night(2, 5003)) == []
    assert told(night(3, 6003))[0][3].endswith("1000 symbol errors since 2026-03-02.")
    assert kinds(night(4, 7003)) == ["same warn nic-errors"]
    assert kinds(night(5, 400)) == ["same warn nic-errors"]


def test_a_replacement_is_new_and_says_how_it_differs(tmp_path):
    first = scanned(tmp_path, 1, {"n1": {"gpus": [H100 | {"measure": {"bf16": 900}}]}}, "--measure")
    put(first, "devices/row_remap_failed", 1)
    spare = H100 | {"uuid": "GPU-abcdef12-1234-4567-89ab-123456789abc", "measure": {"bf16": 837}}
    second = scanned(tmp_path, 2, {"n1": {"gpus": [spare]}}, "--measure")
    for column, value in {
        "part_number": "692-X",
        "vbios_version": "96.00.30.00.01",
        "ecc_uncorrected_lifetime": 5,
    }.items():
        put(second, f"devices/{column}", value)
    new, cleared = told(second)
    assert (new[:3], cleared[:3]) == (("new", "warn", "new-card"), ("cleared", "fail", "row-remap"))
    for words in (
        "part number 692-X",
        "older VBIOS 96.00.30.00.01",
        "5 lifetime uncorrected errors",
        "7% less",
    ):
        assert words in new[3]
    assert kinds(dated(shutil.copy(second, second.with_name("03.h5")), 3)) == ["same warn new-card"]


def test_an_xid_ends_when_its_card_passes_the_tests(tmp_path):
    node = {"n1": {"gpus": [H100], "kernel_log": ["NVRM: Xid (PCI:0000:18:00): 119, pid=1, name=a, Timeout"]}}
    for day, options, expected in [
        (1, [], ["new fail xid"]),
        (2, ["--measure"], ["cleared fail xid"]),
        (3, [], []),
    ]:
        path = scanned(tmp_path, day, node, *options)
        put(path, "xids/last_time", "2026-02-20T00:00:00.000000Z")
        assert kinds(path) == expected
    assert "has passed --measure since" in gpucensus("audit", path.with_name("02.h5")).stdout
    put(path, "xids/last_time", "2026-03-02T12:00:00.000000Z")
    assert kinds(path) == ["new fail xid"]


def test_the_folder_may_hold_anything(tmp_path):
    narrow = {"n1": {"gpus": [H100 | {"nvml": {"RemappedRows": [0, 0, 0, 1]}}]}}
    today = scanned(tmp_path, 5, narrow)
    scanned(tmp_path, 9, narrow)
    shutil.copy(today, today.with_name("copy.h5"))
    gpucensus("merge", today, "-o", today.with_name("merged.h5"))
    dated(shutil.copy(SOURCE / "examples/h100.h5", today.with_name("old-release.h5")), 1)
    gpucensus("import", SOURCE / "examples/smi", "-o", today.with_name("import.h5"))
    dated(today.with_name("import.h5"), 2)
    assert kinds(today) == ["new fail row-remap"]

    today.with_name("damaged.h5").write_text("no census")
    assert "skipped" in nightly(today, status=1).stderr
    gpucensus("audit", today, "--previous", today.with_name("damaged.h5"), status=2)
    gpucensus("audit", today, "--previous", tmp_path / "mistyped", status=2)
    gpucensus("audit", today, "--only-new", status=2)


def test_a_report_that_a_merge_repeats_is_told_once(tmp_path):
    sick = scanned(tmp_path, 1, {"n1": {"gpus": [H100 | {"nvml": {"RemappedRows": [0, 0, 0, 1]}}]}})
    (tmp_path / "merged").mkdir()
    for day, expected in (1, "new"), (2, "same"), (3, "same"):
        other = scanned(tmp_path, 10 + day, {"n2": {"gpus": [H100]}})
        gpucensus("merge", sick, dated(other, day + 1), "-o", tmp_path / f"merged/{day}.h5")
        assert kinds(tmp_path / f"merged/{day}.h5") == [f"{expected} fail row-remap"]


@pytest.fixture
def two_days(tmp_path):
    pending, failed = (
        {"gpus": [H100 | {"nvml": {"RemappedRows": rows}}]} for rows in ([0, 0, 1, 0], [0, 0, 0, 1])
    )
    before = scanned(tmp_path, 1, {"n1": pending, "n[2-3]": {"gpus": [H100]}})
    return before, scanned(tmp_path, 2, {"n[1-2]": pending, "n3": failed})


def test_findings_that_differ_in_their_change_are_not_folded(two_days):
    findings = json.loads(nightly(two_days[1], "--format", "json").stdout)["findings"]
    assert [(one["nodes"], one["change"], one["since"][:10]) for one in findings] == [
        (["n1"], "same", "2026-03-01"),
        (["n2"], "new", "2026-03-02"),
        (["n3"], "new", "2026-03-02"),
    ]
    assert nightly(two_days[1], "--only-new", "--quiet", "--nodes", "n1", status=0).stdout == ""


def test_diff_keeps_to_some_nodes(two_days):
    assert "remap" not in gpucensus("diff", *two_days, "--nodes", "n1", status=1).stdout
    text = gpucensus("diff", *two_days, "--nodes", "n[1-2]", status=1).stdout
    assert "n2" in text
    assert "remap" in text
    assert "n3" not in text
    gpucensus("diff", *two_days, "--nodes", "other", status=2)


def test_report_warns_when_the_previous_census_is_the_later(two_days):
    before, after = two_days
    assert gpucensus("report", after, "--previous", before, "-o", "-").stderr == ""
    assert "is older than" in gpucensus("report", before, "--previous", after, "-o", "-").stderr


def test_health_and_findings_are_columns_and_rows(two_days):
    before = two_days[0]
    assert gpucensus("list", before, "--where", "health=fail", "--hostlist").stdout == "n1\n"
    nodes = json.loads(gpucensus("export", before, "--format", "json").stdout)["nodes"]
    assert [(node["health"], node["devices"][0]["health"]) for node in nodes] == [
        ("fail",) * 2,
        *[("healthy",) * 2] * 2,
    ]
    spec = before.with_name("spec.yaml")
    spec.write_text("groups: {nodes: 'n[1-4]'}\nwaivers: {rule: row-remap, reason: Known}\n")
    csv = ["export", before, "--format", "csv", "--expect", spec, "--table"]
    assert gpucensus(*csv, "nodes", "--columns", "health").stdout.split() == [
        "health",
        "waived",
        "healthy",
        "healthy",
    ]
    rows = gpucensus(*csv, "findings", "--columns", "node,severity,rule,waived").stdout.split()
    assert rows[1:] == ["n1,info,row-remap,1", "n4,fail,expect,0"]
    assert "A row remap is pending" in gpucensus("list", before, "--table", "findings").stdout


def test_the_audit_wraps_to_a_terminal_and_not_in_a_pipe(two_days):
    whole = gpucensus("audit", two_days[1], "--verbose", status=1).stdout
    primary, secondary = pty.openpty()
    subprocess.run(["stty", "cols", "60"], stdin=secondary, check=True)
    variables = {name: value for name, value in os.environ.items() if name != "COLUMNS"} | {"NO_COLOR": "1"}
    with subprocess.Popen([BINARY, "audit", two_days[1]], stdout=secondary, env=variables) as audit:
        audit.wait(timeout=60)
    wrapped = os.read(primary, 1 << 16).decode()
    assert max(map(len, whole.splitlines())) > 60 >= max(map(len, wrapped.splitlines()))
    assert wrapped.split() == gpucensus("audit", two_days[1], status=1).stdout.split()


def test_a_past_that_was_not_compared_with_is_named(tmp_path):
    plain, measured = (scanned(tmp_path, day, {"n1": NODE}, *more) for day, *more in ([1], [2, "--measure"]))
    assert "1 needs an earlier scan with --measure" in nightly(measured).stdout
    assert (
        "regression was not checked: no earlier figures of 4 devices"
        in nightly(measured, "--only-new").stderr
    )
    assert nightly(measured, "--only-new", "--quiet").stderr == ""
    assert "02.h5 is not older" in gpucensus("audit", plain, "--previous", measured).stderr
    assert nightly(plain).stderr == ""
