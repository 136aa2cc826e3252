"""Times a census beside the least that a CUDA or MPI program costs, as medians of alternating runs."""

import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(title: str, ours: list[str], baseline: list[str], runs: int) -> None:
    # The first pair warms the caches.
    pairs = [(seconds(ours), seconds(baseline)) for _ in range(runs + 1)][1:]
    our_time, base_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(f"{title}: {our_time:.3f} s against {base_time:.3f} s, ratio {our_time / base_time:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder configured with -DGPUCENSUS_TESTS=ON")
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--ranks", type=int, default=1)
    parser.add_argument("--mpi-only", action="store_true", help="skip the comparison that needs a GPU")
    parser.add_argument("--device-query", help="the program deviceQuery of NVIDIA's samples, to compare with")
    parser.add_argument("--release", help="an earlier gpucensus, to compare with")
    options = parser.parse_args()
    baselines = options.build / "benchmarks/startup"
    mpirun = ["mpirun", "--oversubscribe", "-n", str(options.ranks)]
    with tempfile.TemporaryDirectory() as folder:
        census = [str(options.build / "gpucensus"), "--force", "-o", f"{folder}/census.h5"]
        if not options.mpi_only:
            local, unprobed = [*census, "--local"], [*census, "--local", "--probe", "never"]
            compare("--local / cudaFree(0)", local, [str(baselines / "cuda_free")], options.runs)
            compare("--probe never / nvidia-smi -q -x", unprobed, ["nvidia-smi", "-q", "-x"], options.runs)
            if options.device_query:
                compare("--local / deviceQuery", local, [options.device_query], options.runs)
            for ours in (local, unprobed) if options.release else ():
                compare(
                    f"{' '.join(ours[4:])} / the release", ours, [options.release, *ours[1:]], options.runs
                )
        empty = [*mpirun, str(baselines / "empty_mpi")]
        compare(f"mpirun -n {options.ranks} / empty MPI program", mpirun + census, empty, options.runs)


if __name__ == "__main__":
    main()
