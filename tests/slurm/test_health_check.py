"""job-scripts/health-check.sh"""

import shlex

import pytest
from harness.tools import wait_until

from slurm.cluster import PATH
from slurm.site import JOB_SCRIPTS, Site, site_cluster

SCRIPT = JOB_SCRIPTS / "health-check.sh"
LOST_GPU = {"gpus": [{"card": "h100"}, {"card": "t4", "state": "lost"}]}


def check(site, node, *options, **keywords):
    command = shlex.join(map(str, [SCRIPT, *options]))
    return site.cluster.on_node(
        node, command, env=site.fleet.environment | keywords.pop("env", {}), **keywords
    )


def reasons(cluster):
    lines = cluster.run("sinfo", "-hN", "--states=drain,down", "-o", "%N %E").stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


@pytest.mark.parametrize("node", ["c1", "n3"])
def test_a_healthy_node_stays_and_gets_no_context(site, node):
    assert check(site, node).stdout == ""
    assert not reasons(site.cluster)
    assert not site.fleet.events("context")


def test_a_missing_gpu_drains_the_node(site):
    site.simulate(n1={"gpus": [{"card": "h100", "count": 3}]})
    check(site, "n1", status=1)
    assert reasons(site.cluster)["n1"].startswith("gpucensus: slurm-gres")


def test_a_spec_for_the_whole_cluster_drains_only_this_node(site):
    spec = site.folder / "expect.yaml"
    spec.write_text("groups:\n  - nodes: n[1-3]\n    gpus: 4\n")
    check(site, "n1", env={"GPUCENSUS_EXPECT": spec})
    check(site, "n3", env={"GPUCENSUS_EXPECT": spec}, status=1)
    assert list(reasons(site.cluster)) == ["n3"]

    spec.write_text("grups: []\n")
    assert "grups" in check(site, "n1", env={"GPUCENSUS_EXPECT": spec}, status=2).stderr
    assert list(reasons(site.cluster)) == ["n3"]


def test_for_nhc_it_only_reports(site):
    site.simulate(n3=LOST_GPU)
    assert "device-status" in check(site, "n3", "--no-drain", status=1).stdout
    assert not reasons(site.cluster)


@pytest.mark.parametrize("state", ["DRAIN", "DOWN"])
def test_a_node_out_of_service_keeps_its_reason(site, state):
    site.simulate(n3=LOST_GPU)
    site.run("scontrol", "update", "NodeName=n3", f"State={state}", "Reason=ticket 17")
    check(site, "n3")
    assert reasons(site.cluster) == {"n3": "ticket 17"}
    assert not site.fleet.events("cuInit")


def test_as_slurms_health_check_program(tmp_path):
    program = tmp_path / "health-check"
    with site_cluster(tmp_path, f"HealthCheckProgram={program}\nHealthCheckInterval=2\n") as cluster:
        site = Site(cluster, tmp_path)
        site.simulate(n3=LOST_GPU)
        variables = site.fleet.environment | {"PATH": PATH, "SLURM_CONF": tmp_path / "slurm.conf"}
        command = ["env", *(f"{name}={value}" for name, value in variables.items()), str(SCRIPT)]
        program.write_text(f"#!/bin/sh\n{shlex.join(command)}\necho $? >{tmp_path}/status-$(hostname)\n")
        program.chmod(0o755)
        wait_until(lambda: len(list(tmp_path.glob("status-*"))) == 4, "a check of every node")
        (drained,) = reasons(cluster).items()
    assert drained[0] == "n3"
    assert drained[1].startswith("gpucensus: device-status")
