"""Compares merging a file per node for a fleet and for one a tenth its size. Takes minutes, and two cores."""

import argparse
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scale import Command, cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a release build with -DGPUCENSUS_TESTS=ON")
    parser.add_argument("--gpus", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:

        def prepare(gpus: int) -> Command:
            spool = Path(folder, str(gpus))
            cost([options.build / "benchmarks/make_fleet", "--gpus", str(gpus), "--per-node", "-o", spool])
            print(f"{gpus:,} GPUs: {len(list(spool.iterdir())):,} files", flush=True)
            return [options.build / "gpucensus", "merge", spool, "--force", "-o", f"{spool}.h5"]

        small, large = pool.map(prepare, [options.gpus // 10, options.gpus])
        # Side by side, since a shared machine's speed drifts over the minutes that the large one takes.
        running = pool.submit(cost, large)
        repeats = [cost(small)]
        while not running.done():
            repeats.append(cost(small))
    small_seconds, small_memory = (statistics.mean(values) for values in zip(*repeats, strict=True))
    seconds, memory = running.result()
    print(f"small: {small_seconds:.0f} s, {small_memory:.0f} MiB; large: {seconds:.0f} s, {memory:.0f} MiB")
    print(f"time ×{seconds / small_seconds:.1f}, memory ×{memory / small_memory:.1f}")


if __name__ == "__main__":
    main()
