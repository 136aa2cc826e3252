"""Reads the commands out of the manual's pages, and runs them on the demonstration fleet."""

import os
import re
import shlex
import shutil
import sys
from collections import namedtuple

import yaml

from harness import fabric
from harness.fleet import MPI_ENVIRONMENT, MPIRUN, Fleet
from harness.program import BUILD, SOURCE, run

PAGES = [SOURCE / "README.md", SOURCE / "examples/README.md", *sorted(SOURCE.glob("docs/*.md"))]
# Slurm's own options, ssh and clush have tests of their own.
ABRIDGED = [
    (r"^srun .*? gpucensus\b", "mpirun -n 1 gpucensus"),
    (r"^clush -w \S+ (?=gpucensus)", ""),
    (r"\$\(date \+%F\)", "tonight"),
    (r"--measure-seconds \d+", "--measure-seconds 0.1"),
    (r" /(shared|var)/(\S+/)?", " "),
]
OURS = r"(build/)?gpucensus |mpirun |python -m gpucensus "
SHELL_PRELUDE = (
    f"set -o pipefail; PATH={shlex.quote(str(BUILD))}:$PATH; "
    f'mpirun() {{ command {shlex.join(MPIRUN)} "$@"; }}; python() {{ {sys.executable} -B "$@"; }}; '
)

# `output` is None where the page shows none.
Example = namedtuple("Example", "command status output")


def _example(line, output=None):
    command, _, comment = (part.strip() for part in line.partition("  # "))
    for pattern, replacement in ABRIDGED:
        command = re.sub(pattern, replacement, command)
    if stated := re.search(r"exits with (\d)", comment):
        return Example(command, int(stated[1]), output)
    # The fleet has a fault, and only one of the expected nodes reports.
    judges = re.search(" (audit|accept) ", command) and not re.search(r"--write-expect|--list-rules", command)
    return Example(command, 1 if judges else 3 if "--expect-nodes" in command else 0, output)


def examples_of(page):
    """Those in `sh` blocks and indented blocks, and with their output those in `console` blocks."""
    found = []
    for language, block, indented in re.findall(
        r"^```(\w*)\n(.*?)^```|^    (\S[^\n]*)", page.read_text().replace("\\\n", ""), re.M | re.S
    ):
        if language == "console":
            found += [_example(*step.split("\n", 1)) for step in re.split(r"(?m)^\$ ", block)[1:]]
        elif language == "sh" or indented:
            found += [_example(line) for line in (indented or block).splitlines()]
    return [
        one for one in found if re.match(OURS, one.command) and not re.search(r" (FILE|OLD)\b", one.command)
    ]


def shows(shown, real):
    """Times may differ, and a line of one ellipsis stands for any lines."""
    time = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?Z?)?)?"
    shown, real = (re.sub(rf"{time}( to {time})?", "TIME", text) for text in (shown, real))
    parts = re.split(r"(?m)^…\n", shown)
    return re.fullmatch(r"(?:.*\n)*?".join(map(re.escape, parts)), real) is not None


def dump_fabric(folder):
    """ibnetdiscover's output for the fleet's five like nodes, of which one has two rails swapped."""
    plan = fabric.tree(racks=1, hosts=5, rails=8)
    one, other = plan.cable_of("gpu003 mlx5_0"), plan.cable_of("gpu003 mlx5_1")
    one[2:4], other[2:4] = other[2:4], one[2:4]
    plan.cables.remove(plan.cable_of("gpu002 mlx5_3"))
    return fabric.dumps(plan, folder)[0]


class Site:
    """The demonstration fleet, with its censuses under the names that the manual uses."""

    def __init__(self, folder):
        demo = yaml.safe_load((SOURCE / "tests/standin/demo.yaml").read_text())
        changes = yaml.safe_load((SOURCE / "tests/standin/demo_earlier.yaml").read_text())
        # Both fleets stand in one place, or the path of their driver would be a change.
        earlier = Fleet(folder / "fleet", demo | {name: demo[name] | node for name, node in changes.items()})
        self.earlier = earlier.scan("--measure", ranks=list(earlier.nodes)).path.rename(folder / "earlier.h5")
        shutil.rmtree(folder / "fleet")
        fleet = Fleet(folder / "fleet", demo)
        self.census = fleet.scan("--measure", ranks=list(fleet.nodes)).path
        node = {"SLURMD_NODENAME": "gpu001", "PYTHONPATH": str(SOURCE / "analysis/src")}
        # A real sinfo would look for a cluster on the network.
        (folder / "sinfo").write_text("#!/bin/sh\necho 'gpu[001-005] gpu:8 idle none'\n")
        (folder / "sinfo").chmod(0o755)
        path = {"PATH": f"{folder}:{os.environ['PATH']}"}
        self.environment = MPI_ENVIRONMENT | fleet.environment | node | path

    def furnish(self, folder):
        for name in ("docs", "censuses"):
            (folder / name).mkdir()
        for name in ("census.h5", "before.h5", "burn-in.h5", "censuses/today.h5"):
            shutil.copy(self.census, folder / name)
        for name in ("last-month.h5", "censuses/last-month.h5"):
            shutil.copy(self.earlier, folder / name)
        (folder / "kernel.log").write_text("[    0.000000] Linux version 6.8.0\n")
        (folder / "examples").symlink_to(SOURCE / "examples")
        (folder / "build").symlink_to(BUILD)

    def run(self, command, folder):
        if " fabric.txt" in command:
            dump_fabric(folder / "ibsim").rename(folder / "fabric.txt")
        if re.search(r"-o census.h5( |$)", command):
            (folder / "census.h5").unlink()
        result = run(["bash", "-c", SHELL_PRELUDE + command], env=self.environment, cwd=folder, status=None)
        written = re.findall(r" (?:-o|>) ([^-\s]\S*)", command)
        result.empty_files = [
            name for name in written if not (folder / name).exists() or not (folder / name).stat().st_size
        ]
        # The next scan may start in the same second.
        for dated in folder.glob("gpucensus-*.h5"):
            dated.unlink()
        # A scan here sees one node, but later commands want the whole fleet.
        scanned = [name for name in written if name.endswith(".h5")] if command.startswith("mpirun") else []
        for name in {"census.h5", *scanned}:
            shutil.copy(self.earlier if name.startswith("old-") else self.census, folder / name)
        return result
