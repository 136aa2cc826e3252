"""`audit` reads a real sinfo, and a real scontrol takes its drain commands."""

import json

from harness.program import gpucensus
from harness.rewrite import overwrite_rows, synthetic_census

from slurm.cluster import running_cluster

NODES = """\
NodeName=hgx0001 Sockets=1 CoresPerSocket=2 Gres=gpu:h100:8
NodeName=quad0001 Sockets=1 CoresPerSocket=2 Gres=gpu:h100:6
"""
GRES = """\
NodeName=hgx0001 Name=gpu Type=h100 File=/dev/nvidia[0-7]
NodeName=quad0001 Name=gpu Type=h100 File=/dev/nvidia[0-5]
"""


def test_a_node_with_fewer_gpus_than_slurm_lists_is_found_and_drained(tmp_path):
    census = synthetic_census(tmp_path / "fleet.h5", "--nodes", 2)
    with running_cluster(tmp_path, {"hgx0001": (1, 2), "quad0001": (1, 2)}, NODES, GRES) as cluster:
        result = cluster.run("gpucensus", "audit", census, "--slurm", "--format", "json", status=1)
        (finding,) = json.loads(result.stdout)["findings"]
        assert (finding["rule"], finding["severity"], finding["nodes"]) == (
            "slurm-gres",
            "fail",
            ["quad0001"],
        )

        cluster.run(
            "sh",
            "-ec",
            cluster.run("gpucensus", "audit", census, "--slurm", "--drain-commands", status=1).stdout,
        )
        assert cluster.states() == {"hgx0001": "idle", "quad0001": "drain"}

        overwrite_rows(census, "nodes/status", ["timeout"])
        overwrite_rows(census, "nodes/status_detail", ['It\'s "late"; State=DOWN'])
        cluster.run("sh", "-ec", gpucensus("audit", census, "--drain-commands", status=1).stdout)
        assert cluster.states()["hgx0001"] == "drain"
        reason = cluster.run("sinfo", "-h", "-n", "hgx0001", "-o", "%E").stdout
        assert reason == 'gpucensus: node-status (Status timeout: It\'s "late"; State=DOWN.)\n'
