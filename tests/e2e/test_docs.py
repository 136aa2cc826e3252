"""The manual's commands run, its links lead somewhere, and its generated page is current."""

import re
import shlex
import shutil
import sys

import pytest
import yaml
from harness.fleet import MPI_ENVIRONMENT, MPIRUN, Fleet
from harness.program import BUILD, SOURCE, gpucensus, run

PAGES = [SOURCE / "README.md", SOURCE / "examples/README.md", *sorted(SOURCE.glob("docs/*.md"))]
# The tests of tests/slurm give Slurm's own options to a real Slurm.
LAUNCHERS = [(r"^srun .*? gpucensus\b", "mpirun -n 1 gpucensus"), (r"^clush -w \S+ ", "")]
ABRIDGED = [*LAUNCHERS, (r"--measure-seconds \d+", "--measure-seconds 0.1"), (r" /(shared|var)/(\S+/)?", " ")]


def code_lines(page):
    text = page.read_text().replace("\\\n", "")
    fenced = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.M | re.S))
    indented = re.findall(r"^    (\S.*)", re.sub(r"^```.*?^```", "", text, flags=re.M | re.S), re.M)
    return [re.sub(r"\s+# .*", "", line) for line in fenced.splitlines() + indented]


def commands_of(page):
    lines = code_lines(page)
    for pattern, replacement in ABRIDGED:
        lines = [re.sub(pattern, replacement, line) for line in lines]
    ours = r"(build/)?gpucensus |mpirun |python -m gpucensus "
    return [line for line in lines if re.match(ours, line) and not re.search(r" (FILE|OLD) ", line)]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A census of the demonstration fleet, and the variables that put a shell on one of its nodes."""
    demo = yaml.safe_load((SOURCE / "tests/standin/demo.yaml").read_text())
    fleet = Fleet(tmp_path_factory.mktemp("site"), demo)
    node = {"SLURMD_NODENAME": "gpu001", "PYTHONPATH": str(SOURCE / "analysis/src")}
    fleet.scan("--measure", ranks=["gpu001"]).path.rename(fleet.folder / "earlier.h5")
    return fleet.scan("--measure", ranks=list(fleet.nodes)).path, MPI_ENVIRONMENT | fleet.environment | node


def furnish(folder, census):
    for name in ("census.h5", "before.h5", "censuses/first.h5"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(census, folder / name)
    shutil.copy(census.with_name("earlier.h5"), folder / "censuses")
    (folder / "docs").mkdir()
    (folder / "examples").symlink_to(SOURCE / "examples")
    (folder / "build").symlink_to(BUILD)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_the_commands_run_in_their_order(page, site, tmp_path):
    census, environment = site
    furnish(tmp_path, census)
    prelude = (
        f"set -o pipefail; PATH={shlex.quote(str(BUILD))}:$PATH; "
        f'mpirun() {{ command {shlex.join(MPIRUN)} "$@"; }}; python() {{ {sys.executable} -B "$@"; }}; '
    )
    for command in commands_of(page):
        if command.endswith("-o census.h5"):
            (tmp_path / "census.h5").unlink()
        result = run(["bash", "-c", prelude + command], env=environment, cwd=tmp_path, status=None)
        # The fleet has a fault, and only one of the expected nodes reports.
        expected = {0, 1} if " audit " in command else {3} if "--expect-nodes" in command else {0}
        assert result.returncode in expected, f"{command}\n{result.stderr}"
        for output in re.findall(r" (?:-o|>) (\S+)", command):
            assert (tmp_path / output).stat().st_size > 0
        # The next scan may start in the same second.
        for dated in tmp_path.glob("gpucensus-*.h5"):
            dated.unlink()
        # Later commands want the whole fleet.
        shutil.copy(census, tmp_path / "census.h5")


def test_the_python_examples_run(site, tmp_path):
    furnish(tmp_path, site[0])
    program = "".join(re.findall(r"```python\n(.*?)```", (SOURCE / "docs/analysis.md").read_text(), re.S))
    result = run(
        [sys.executable, "-B", "-c", program], env={"PYTHONPATH": site[1]["PYTHONPATH"]}, cwd=tmp_path
    )
    assert "NVIDIA H200" in result.stdout


def test_the_readme_shows_real_output():
    (shown,) = re.findall(r"```console\n\$ gpucensus (.*?)\n(.*?)```", PAGES[0].read_text(), re.S)
    assert gpucensus(*shown[0].split(), cwd=SOURCE).stdout == shown[1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    for path in re.findall(r"(?<![\w/-])(?:job-scripts|scripts|benchmarks)/[\w./-]*\w", page.read_text()):
        assert (SOURCE / path).exists(), path


def test_the_attributes_page_is_current():
    assert (SOURCE / "docs/attributes.md").read_text() == gpucensus("--list-columns").stdout, (
        "run: gpucensus --list-columns > docs/attributes.md"
    )
