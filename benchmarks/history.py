"""Times `gpucensus history` on a year of weekly censuses. Status 1 means that a target was missed."""

import argparse
import sys
import tempfile
from pathlib import Path

from merge_speed import timed
from scale import cost
from series import copy_as_of, make_fleet

# For 52 censuses of 10,000 GPUs on two cores.
TARGET_SECONDS, TARGET_AUDITS_OF_MEMORY = 15, 4


def write_year(options: argparse.Namespace, folder: Path) -> Path:
    """Every fourth week has all the planted faults. Returns one of those."""
    healthy, sick = make_fleet(options, folder / "healthy", "0"), make_fleet(options, folder / "sick", "all")
    for week in range(options.weeks):
        copy_as_of(healthy if week % 4 else sick, folder, 7 * week)
    return sick


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a release build with -DGPUCENSUS_TESTS=ON")
    parser.add_argument("--gpus", type=int, default=10_000)
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--measured", action="store_true", help="with the columns of --measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        _, audit_memory = cost([options.build / "gpucensus", "audit", write_year(options, Path(folder))])
        seconds, cpu, memory = timed([options.build / "gpucensus", "history", folder])
    print(
        f"{options.weeks} censuses of {options.gpus:,} GPUs: {seconds:.1f} s, {cpu:.1f} s of CPU, "
        f"{memory:.0f} MiB, which is {memory / audit_memory:.1f} times the memory of one audit"
    )
    return int(seconds > TARGET_SECONDS or memory > TARGET_AUDITS_OF_MEMORY * audit_memory)


if __name__ == "__main__":
    sys.exit(main())
