"""Our host lists mean what Slurm's do. scontrol needs neither a daemon nor root for this."""

import random
import re

import pytest
from harness.census_file import CensusFile
from harness.program import gpucensus, run
from harness.tools import require_programs

PREFIXES = ["n", "gpu", "gpu-", "r1n", "r02-n", "a.b", "x_", "10.0.3."]


def random_range(chance):
    # Near where a number gains a digit.
    low = chance.choice([0, 7, 95, 996]) + chance.randrange(5)
    high = low + chance.choice([0, 0, 1, 2, 9])
    width = chance.choice([1, 1, 2, 3, 4])
    return f"{low:0{width}}" if low == high else f"{low:0{width}}-{high:0{width}}"


def random_term(chance):
    def ranges():
        return "[" + ",".join(random_range(chance) for _ in range(chance.randint(1, 3))) + "]"

    prefix = chance.choice(PREFIXES)
    plain = [f"{prefix}{chance.randrange(120)}{suffix}" for suffix in ("", "", "-ib")]
    return chance.choice([*plain, prefix + ranges(), prefix + ranges(), f"rack{ranges()}-n{ranges()}"])


@pytest.mark.parametrize("seed", range(12))
def test_expanding_and_folding_agree_with_scontrol(tmp_path, seed):
    require_programs("scontrol")
    configuration = tmp_path / "slurm.conf"
    configuration.write_text("ClusterName=test\nSlurmctldHost=localhost\n")

    def slurm_names(hostlist):
        result = run(["scontrol", "show", "hostnames", hostlist], env={"SLURM_CONF": str(configuration)})
        assert result.stderr == ""
        return result.stdout.split()

    chance = random.Random(seed)
    hostlist = ",".join(random_term(chance) for _ in range(4 + 4 * seed))
    names = sorted(set(slurm_names(hostlist)))

    # A merge of nothing expands the list into absent nodes, which an export folds into one comment.
    census = tmp_path / "absent.h5"
    gpucensus("merge", tmp_path, "--expect-nodes", hostlist, "-o", census, status=3)
    assert sorted(node["name"] for node in CensusFile(census).nodes) == names
    (folded,) = re.findall(
        r"^# Left out (\S+):", gpucensus("export", census, "--format", "gres").stdout, re.M
    )
    assert sorted(slurm_names(folded)) == names
