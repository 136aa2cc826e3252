"""Under qemu-user, the package for aarch64 makes the files of x86-64. scripts/test-package runs this."""

import os
import re
import shutil
from pathlib import Path

import h5py
import pytest
import yaml
from harness.fleet import Fleet
from harness.manual import dump_fabric
from harness.program import BINARY, BUILD, SOURCE, run
from harness.simulated_node import LIBRARIES

ARM_BUILD = Path(os.environ.get("GPUCENSUS_ARM_BUILD", "/nonexistent"))
pytestmark = pytest.mark.skipif(
    not ARM_BUILD.exists(), reason="scripts/test-package sets GPUCENSUS_ARM_BUILD"
)
# The program starts itself, so the kernel must know the emulator. This tells it within a new namespace alone.
EMULATED = [
    *("unshare", "--user", "--map-root-user", "--mount", "sh", "-ec"),
    "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc; "
    'cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register; exec "$@"',
    "sh",
]
# What differs between any two runs.
OF_THE_RUN = {"command_line", "created", "duration", "scan_time", "read_time", "first_time", "last_time"}
# qemu-user lacks the system call that tells it.
NOT_EMULATED = {"host_memory_numa_node"}
NODES = {
    # Bytes above 127 are negative in a char on x86-64 alone.
    "big1": {"chassis": {"vendor": "Société Générale d'Électronique", "model": "計算機"}},
    "gpu004": {"gpus": [{"card": "h100", "nvml": {"CurrPcieLinkWidth": 8}}]},
    "mig1": {},
    "old[1-2]": {},
}


class Machine:
    def __init__(self, command, build, folder):
        self.command, self.build, self.folder = command, build, folder

    def run(self, *arguments, env=(), status=0):
        *before, program = self.command
        return run([*before, "env", *env, program, *arguments], cwd=self.folder, status=status).stdout

    def make(self, *arguments, **options):
        """What a command writes to a new census."""
        self.run(*arguments, "--force", "-o", "made.h5", **options)
        return contents(self.folder / "made.h5")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm")
    run(["tar", "xf", *ARM_BUILD.glob("packages/gpucensus-*-linux-aarch64.tar.gz"), "-C", folder])
    return next(folder.iterdir())


@pytest.fixture
def machines(tree, tmp_path):
    """x86-64, and an Arm machine that has only glibc 2.34."""
    if not os.environ.get("CI") and run([*EMULATED, "true"], status=None).returncode != 0:
        pytest.skip("an emulator for one namespace takes Linux 6.7")
    emulator = [*EMULATED, "env", f"QEMU_LD_PREFIX={os.environ['GPUCENSUS_ARM_ROOT']}"]
    return Machine([BINARY], BUILD, tmp_path), Machine(
        [*emulator, tree / "bin/gpucensus"], ARM_BUILD, tmp_path
    )


def contents(path):
    """Each dataset's type and bytes, and each attribute."""
    found = {}

    def note(name, item):
        if name.split("/")[-1] in OF_THE_RUN | NOT_EMULATED:
            return
        found.update(
            {f"{name}@{key}": repr(value) for key, value in item.attrs.items() if key not in OF_THE_RUN}
        )
        if isinstance(item, h5py.Dataset):
            found[name] = (item.dtype, item.shape, item[:].tobytes())

    with h5py.File(path) as file:
        note("", file)
        file.visititems(note)
    assert len(found) > 100
    return found


def differences(one, other):
    return {
        name: (one.get(name), other.get(name)) for name in one | other if one.get(name) != other.get(name)
    }


@pytest.mark.parametrize("name", NODES)
def test_a_scan_of_the_stand_in(machines, tmp_path, name):
    demo = yaml.safe_load((SOURCE / "tests/standin/demo.yaml").read_text())
    fleet = Fleet(tmp_path, {"node": demo[name] | NODES[name]})
    for path in tmp_path.glob("fleet/node/sys/bus/pci/devices/*/numa_node"):
        path.write_text("-1\n")
    # The note on a card that has no kernels names the build's CUDA version.
    options = ["--local"] if name.startswith("old") else ["--local", "--measure"]
    censuses = []
    for machine in machines:
        stand_in = machine.build / "tests/standin"
        for key, stem in LIBRARIES.items():
            (library,) = (tmp_path / "fleet").glob(f"{stem}.*")
            shutil.copy(stand_in / f"libstandin_{key}{'_470' if '.470.' in library.name else ''}.so", library)
        variables = fleet.environment | {
            "LD_PRELOAD": stand_in / "libstandin_host.so",
            "SLURMD_NODENAME": "node",
        }
        censuses.append(machine.make(*options, env=[f"{key}={value}" for key, value in variables.items()]))
    assert differences(*censuses) == {}


def test_imports(machines, tmp_path):
    for source in (
        SOURCE / "examples/smi",
        SOURCE / "tests/recordings/h200.txt",
        dump_fabric(tmp_path / "ibsim"),
    ):
        assert differences(*(machine.make("import", source) for machine in machines)) == {}


def test_an_audit_and_the_other_readers(machines, tmp_path):
    for name, faults in ("old.h5", 0), ("new.h5", "all"):
        run(
            [
                BUILD / "benchmarks/make_fleet",
                "--gpus",
                500,
                "--measured",
                "--faults",
                faults,
                "-o",
                tmp_path / name,
            ]
        )
    for command, status in [
        ("audit new.h5 --format json", 1),
        ("accept new.h5 -o -", 1),
        ("diff old.h5 new.h5", 1),
        ("show new.h5", 0),
        ("export new.h5 --format csv", 0),
        ("export new.h5 --format prometheus", 0),
        ("report new.h5 -o -", 0),
    ]:
        ours, theirs = (machine.run(*command.split(), status=status) for machine in machines)
        assert len(ours) > 1000
        assert ours.splitlines() == theirs.splitlines(), command
    assert (
        differences(*(machine.make("merge", "old.h5", "new.h5", status=None) for machine in machines)) == {}
    )


def test_the_packages_are_for_arm_and_aligned_for_large_pages(tree):
    """A GH200's kernel has pages of 64 KiB, which qemu-user cannot emulate."""
    bundled = list((tree / "lib/gpucensus").iterdir())
    for path in [tree / "bin/gpucensus", *bundled]:
        listing = run(["readelf", "--wide", "--file-header", "--segments", path]).stdout
        assert "AArch64" in listing
        assert set(re.findall(r"^ *LOAD .* (\w+)$", listing, re.M)) == {"0x10000"}, path
    licences = [path for path in (tree / "share/doc/gpucensus/licences").iterdir() if path.is_dir()]
    assert len(licences) == 3 + len(bundled)
    deb, rpm = (next(ARM_BUILD.glob(f"packages/*.{suffix}")) for suffix in ("deb", "rpm"))
    fields = run(["dpkg-deb", "--field", deb, "Architecture", "Depends"]).stdout
    assert fields == "Architecture: arm64\nDepends: libc6 (>= 2.34)\n"
    assert run(["rpm", "-qp", "--queryformat", "%{ARCH}", rpm]).stdout == "aarch64"
