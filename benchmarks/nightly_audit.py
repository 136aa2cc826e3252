"""Times `audit --previous` after a year of nights, against a plain audit.

Status 1 means that a target was missed.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from scale import cost
from series import copy_as_of, make_fleet

TARGET_AUDITS, TARGET_GROWTH_OF_MEMORY = 3, 1.2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a release build with -DGPUCENSUS_TESTS=ON")
    parser.add_argument("--gpus", type=int, default=10_000)
    parser.add_argument("--nights", type=int, default=365)
    parser.add_argument("--measured", action="store_true", help="with the columns of --measure")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        fleet, folder = Path(temporary, "fleet"), Path(temporary, "censuses")
        folder.mkdir()
        os.environ["XDG_CACHE_HOME"] = temporary
        make_fleet(options, fleet, "all")
        audit: list[str | Path] = [options.build / "gpucensus", "audit", "--quiet"]
        plain = cost([*audit, fleet], 5)
        print(f"plain audit: {plain[0]:.2f} s, {plain[1]:.0f} MiB")

        results, night = [], 0
        for earlier in (10, options.nights):
            while night < earlier:
                today = copy_as_of(fleet, folder, night := night + 1)
            first = cost([*audit, today, "--previous", folder, "--only-new"])
            nights = []
            for _ in range(5):
                today = copy_as_of(fleet, folder, night := night + 1)
                nights.append(cost([*audit, today, "--previous", folder, "--only-new"]))
            results.append(min(nights))
            print(
                f"{earlier} earlier censuses: {first[0]:.1f} s, {first[1]:.0f} MiB to catch up; then", end=" "
            )
            seconds, memory = results[-1]
            print(f"{seconds:.2f} s, {memory:.0f} MiB a night: {seconds / plain[0]:.1f} audits")
    seconds, memory = results[-1]
    return int(seconds > TARGET_AUDITS * plain[0] or memory > TARGET_GROWTH_OF_MEMORY * results[0][1])


if __name__ == "__main__":
    sys.exit(main())
