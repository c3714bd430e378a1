import shutil

import pytest

from kernelsweep import KernelsweepError
from kernelsweep.study import command
from kernelsweep.study.source import Source, named_kernels


@pytest.fixture
def kernel(project):
    shutil.copy(shutil.which("true"), project.folder / "app")
    return lambda text: project.write("k.yaml", f"backend: cpu\n{text}")


def test_an_axis_takes_the_type_of_its_default(kernel):
    text = "problem: {n: 1e6, x: 1.0, t: 1e-6, f: true, w: abc, c: [on, off], m: [4, 8], a: {type: number}}"
    axes = command.read(kernel(f"run: ./app\n{text}"))[1].axes
    assert [repr(axis.default) for axis in axes.values()] == (
        ["1000000", "1.0", "1e-06", "True", "'abc'", "'on'", "4", "None", "None"]
    )
    assert (axes["m"].choices, axes["a"].required) == ([4, 8], True)


@pytest.mark.parametrize(
    "run", ['./app -n {n} "a b"', '[./app, -n, {n}, "a b"]', '|\n  ./app -n {n} \\\n   "a b"']
)
def test_each_way_to_write_a_command(kernel, run):
    assert command.read(kernel(f"tuning: {{n: 1}}\nrun: {run}"))[0].run == ["./app", "-n", "{n}", "a b"]


def test_a_value_is_filled_in_once():
    assert command.filled("{{a}}={a},{b}", {"a": "{b}", "b": True}) == "{a}={b},1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("run: ./app {sise}\nproblem: {size: 1}", r"k.yaml:2: run: .*Did you mean 'size'"),
        ("run: ./app | grep time", "there is no shell"),
        ("run: N=3 ./app", "there is no shell"),
        ("run: ./app $HOME/x", "there is no shell"),
        ("run: ./app\nbuild: cd src && make", "there is no shell"),
        ("run: ./app 'a", "No closing quotation"),
        ("run: ./ap", "there is no program ./ap"),
        ("run: srun -n 2 ./ap", "none of the words"),
        ("run: ./app\nsources: '*.c'", "nothing matches"),
        ("run: ./app\ntuning: {tile: 1}", "variants would be alike"),
        ("run: ./app\nbuild: make -C /tmp", r"Write \.\./.* for /tmp"),
        ("run: ./app\nbuild: cc -o /tmp/app", "a full path leads out"),
        ("run: ./app\nproblem: {seconds: 1}", "needs another name"),
        ("run: ./app\nwork: {bytes: 8 * n}", "unknown axis 'n'"),
    ],
)
def test_a_mistake_is_named(kernel, text, message):
    with pytest.raises(KernelsweepError, match=message):
        Source.read(kernel(text))


@pytest.mark.parametrize(
    "run", ["./app", "srun -n 2 ./app", "mine", "numactl -l mine", "./a{n}", "{folder}/app"]
)
def test_the_executables_content_is_in_the_id(kernel, project, monkeypatch, run):
    (project.folder / "bin").mkdir()
    (project.folder / "bin/mine").symlink_to(project.folder / "app")
    false = shutil.which("false")
    monkeypatch.setenv("PATH", str(project.folder / "bin"))
    path = kernel(f"problem: {{n: pp}}\nrun: {run.replace('{folder}', str(project.folder))}")
    before = Source.read(path)
    shutil.copy(false, project.folder / "app")
    assert Source.read(path).digest != before.digest
    assert "app" not in before.files


def test_a_builds_sources_count_and_its_products_do_not(kernel, project):
    project.write("main.c", "#include <deep.h>")
    for name in (
        "include/deep.h",
        "include/unused.h",
        "lib/part.f90",
        "lib/part.o",
        "lib/old/CMakeCache.txt",
    ):
        project.write(name, "")
    path = kernel("build: cc -Iinclude main.c -o app\nsources: lib\nrun: ./app")
    files = Source.read(path).files
    assert sorted(files)[1:] == ["include/deep.h", "k.yaml", "lib/part.f90", "main.c"]
    assert files[".executables.json"] == b"{}"


def test_a_folder_that_a_build_names_is_among_its_sources(kernel, project):
    project.write("src/main.c", "")
    assert "src/main.c" in Source.read(kernel("build: cmake -S src -B out\nrun: out/app")).files


@pytest.mark.parametrize("line", ["$(dirname $0)/app", "{folder}/app"])
def test_a_program_that_a_script_calls_is_in_the_id(kernel, project, line):
    project.write("go.sh", f"#!/bin/sh\n{line.format(folder=project.folder)} | /bin/cat")
    assert [
        name.removeprefix(f"{project.folder}/") for name in Source.read(kernel("run: ./go.sh")).names
    ] == (["go.sh", "k.yaml", "app"])


def test_the_users_own_library_is_in_the_id(kernel, project):
    project.write("main.c", "int value(void); int main() { return value(); }")
    digests = set()
    for value in (1, 2):
        project.write("v.c", f"int value(void) {{ return {value}; }}")
        project.command("cc", "-shared", "v.c", "-o", "libv.so")
        if not digests:
            project.command("cc", "main.c", "-L.", "-lv", "-Wl,-rpath,$ORIGIN", "-o", "app")
        digests.add(Source.read(kernel("run: ./app")).digest)
    assert len(digests) == 2


def test_other_yaml_files_are_no_kernels(project):
    project.write("kernels/mine.yaml", "run: x")
    project.write("kernels/volume.yaml", "table: [1, 2]")
    found = named_kernels(project.folder)
    assert (found["mine"].name, found["volume"].name) == ("mine.yaml", "volume")
