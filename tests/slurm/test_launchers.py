"""A scan under each way of starting ranks on several hosts."""

from slurm.cluster import TESTBED
from slurm.site import GPU_NODES

SCAN = ["gpucensus", "-o", "census.h5"]


def test_srun_with_pmix(site):
    result = site.run("srun", "--mpi=pmix", "-p", "gpu", "-w", "n[1-2]", "--gres=gpu:4", *SCAN)
    census = site.census()
    site.assert_whole(census, ["n1", "n2"])
    assert census.attributes["launcher"] == "srun"
    assert site.job(census.attributes["slurm_job"])["NodeList"] == "n[1-2]"
    assert "n[1-2]" in result.stdout


def test_srun_without_pmix_is_refused(site):
    result = site.run("srun", "-p", "gpu", "-N2", "--gres=gpu:1", *SCAN, status=2)
    assert "--mpi=pmix" in result.stderr
    assert not list(site.folder.glob("*.h5"))


def test_a_gpu_for_each_task(site):
    site.run("srun", "--mpi=pmix", "-p", "gpu", "-w", "n[1-2]", "-n8", "--gpus-per-task=1", *SCAN)
    census = site.census()
    site.assert_whole(census, ["n1", "n2"])
    assert sorted(census.column("rank")) == list(range(8))
    assert sorted(event.detail for event in site.fleet.events("context")) == sorted(census.column("uuid"))


def test_gpus_outside_the_step_are_hidden_and_left_alone(site):
    site.run("srun", "--mpi=pmix", "-p", "gpu", "-w", "n1,n3", "--gres=gpu:1", *SCAN)
    census = site.census()
    assert sorted(census.column("status", "n1")) == ["hidden", "hidden", "hidden", "ok"]
    assert sorted(census.column("status", "n3")) == ["hidden", "ok"]
    assert len(site.fleet.events("context")) == 2


def test_srun_expects_only_the_nodes_of_its_step(site):
    site.batch(
        "-p",
        "gpu",
        "-N3",
        "--exclusive",
        "--wrap",
        "srun --mpi=pmix -N1 -n1 -w n3 --gpus=2 " + " ".join(SCAN),
    )
    site.assert_whole(site.census(), ["n3"])


def test_mpirun_inside_sbatch(site):
    command = "mpirun --map-by ppr:1:node " + " ".join(SCAN)
    output = site.batch("-p", "gpu", "-w", "n[1-2]", "--exclusive", "--gres=gpu:4", "--wrap", command)
    census = site.census()
    site.assert_whole(census, ["n1", "n2"])
    assert census.attributes["launcher"] == "mpirun"
    assert "--map-by" not in output


def test_nodes_of_the_allocation_without_a_rank_are_absent(site):
    command = "mpirun -n 3 " + " ".join(SCAN)
    output = site.batch("-p", "gpu", "-N3", "--exclusive", "--gres=gpu:1", "--wrap", command, status=3)
    site.assert_whole(site.census(), ["n1"], absent=["n2", "n3"])
    assert "--map-by ppr:1:node" in output


def test_mpirun_across_hosts_with_different_gpu_counts(site):
    # Open MPI 4 and 5 have different names for the stand-in for ssh.
    agent = dict.fromkeys(["OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent"], f"{TESTBED} node")
    site.run("mpirun", "--host", "c1,n1,n2,n3", "-n", "4", *SCAN, env=agent)
    census = site.census()
    site.assert_whole(census, ["c1", *GPU_NODES])
    assert [node["hostname"] for node in census.nodes] == ["c1", *GPU_NODES]
