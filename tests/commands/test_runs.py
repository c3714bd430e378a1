import os
import re
import shlex
import shutil
import time

import psutil
import pytest
from helpers import Project, kill_jobs

import kernelsweep

SCRIPT = r"""#!/bin/sh
[ -e owner ] && [ "$(cat owner)" != "$1" ] && exit 9
printf %s "$1" > owner
echo changed >> table.txt
case "$1" in
  fails) echo "no licence" >&2; exit 3;;
  crashes) kill -SEGV $$;;
  hangs) (trap '' TERM; exec sleep 1000) & echo $! > "$LOG/hung"; echo stuck here; wait;;
  leaves) sleep 1000 & echo $! > "$LOG/left";;
  wrong) echo error 0.5;;
  silent) echo error 0; exit;;
  floods) yes;;
  *) printf %s "$1" > "$LOG/word";;
esac
echo "took $2 ms, error 1e-9"
echo '{"rate": 7}' > out.json
"""
KERNEL = """
backend: cpu
problem: {size: 4}
tuning: {habit: fine}
sources: table.txt
run: ./app.sh {habit} {size}
env: {LOG: "%s"}
time: {pattern: "took {number} ms", unit: ms}
check: {pattern: "error {number}", limit: 1e-6}
metrics: {rate: {json: rate, file: out.json, unit: GB/s}}
work: {items: size, bytes: 8 * size}
"""
HOSTILE = "a b; touch $(pwd)/x `id` {size} '*"
OUTCOMES = {
    HOSTILE: ("ok", ""),
    "leaves": ("ok", ""),
    "fails": ("failed", "app.sh exited with code 3\n  no licence"),
    "crashes": ("crashed", "SIGSEGV"),
    "hangs": ("timeout", "stuck here"),
    "wrong": ("wrong", "the error is 0.5"),
    "silent": ("failed", "wrote no out.json"),
    "floods": ("failed", "printed over 50 MB"),
}


def lay_out(project, habits, timeout=2):
    project.write("app.sh", SCRIPT)
    project.write("table.txt", "mine")
    project.write("k.yaml", KERNEL % project.folder)
    study = f"{{kernel: k.yaml, grid: {{habit: {habits}}}, measure: {{timeout: {timeout}, leaders: 2}}}}"
    project.write("study.yaml", f"studies: {{s: {study}}}")


def has_ended(pid_file):
    for _ in range(100):
        try:
            if psutil.Process(int(pid_file.read_text())).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("a program"))
    lay_out(project, list(OUTCOMES))
    project.run()
    return project


@pytest.mark.parametrize("habit", OUTCOMES)
def test_each_outcome(swept, habit):
    row = swept.rows("habit").loc[habit]
    assert row.status == OUTCOMES[habit][0], row.message
    assert OUTCOMES[habit][1] in row.message


def test_the_figures_are_those_that_it_printed(swept):
    row = swept.rows("habit").loc[HOSTILE]
    assert (row.seconds, row.error, row.metric_rate, row.bandwidth) == (0.004, 1e-9, 7, 8000)
    assert (row.timer, row.cache, swept.dataset().metric_rate.units) == ("reported", "", "GB/s")
    assert not re.search(r"\bnan\b", (swept.folder / "results/s/findings.md").read_text())


def test_a_value_stays_text_and_no_run_touches_the_users_files(swept):
    assert (swept.folder / "word").read_text() == HOSTILE
    assert (swept.folder / "table.txt").read_text() == "mine"
    assert list((swept.folder / "results/.work/programs").iterdir()) == []


def test_no_process_outlives_its_point(swept):
    assert has_ended(swept.folder / "hung")
    assert has_ended(swept.folder / "left")


def test_a_failures_command_shows_it_again(swept):
    command = shlex.split(swept.rows("habit").solve_command["fails"])
    assert "no licence" in swept.command(*command, code=1)


def test_no_process_outlives_a_killed_job(project):
    lay_out(project, ["hangs"], timeout=500)
    run = project.start("kernelsweep", "run", "study.yaml", "datasets")
    while not (project.folder / "hung").exists():
        assert run.poll() is None, run.stdout.read()
        time.sleep(0.1)
    kill_jobs(run)
    run.communicate(timeout=120)
    assert has_ended(project.folder / "hung")
    assert project.dataset().status.values.tolist() == ["pending"]


def test_an_executable_that_changes_under_a_job_is_not_stored(project):
    shutil.copy(shutil.which("true"), project.folder / "app")
    project.write("k.yaml", "{backend: cpu, run: ./app}")
    setup = f"cp {shutil.which('false')} app"
    project.write("study.yaml", f"targets: {{cpu: {{setup: {setup}}}}}\nstudies: {{s: {{kernel: k.yaml}}}}")
    assert "is not what it was" in project.run("datasets", code=1)
    assert project.dataset().status.values.tolist() == ["pending"]


def test_without_a_time_or_a_check_the_report_says_so(project):
    project.write("k.yaml", "{backend: cpu, run: 'sleep {nap}', problem: {nap: 0.01}}")
    study = "{kernel: k.yaml, targets: [cpu, other], grid: {nap: [0.02, 0.04]}}"
    project.write("study.yaml", f"targets: {{other: {{backend: cpu}}}}\nstudies: {{s: {study}}}")
    project.run()
    findings = (project.folder / "results/s/findings.md").read_text()
    assert "that of the whole process" in findings
    assert "Unchecked" in findings
    assert not re.search(r"\bnan\b", findings)
    assert all(
        row.timer == "process" and row.seconds >= row.nap for row in project.rows("target").itertuples()
    )


def test_each_distinct_build_is_made_once_and_never_taken_from_a_stale_product(project):
    project.write("app.c", '#include <stdio.h>\nint main() { printf("t %d", 1 / N + N); }')
    project.write("Makefile", "app: app.c\n\techo $(N) >> $(LOG)\n\tcc -Werror -DN=$(N) app.c -o app\n")
    project.write("go.sh", "./app | cat")
    project.command("make", "N=9", "LOG=/dev/null")
    project.write(
        "k.yaml",
        f"""
        backend: cpu
        tuning: {{n: 2, spare: 0}}
        sources: [Makefile, app*]
        build: make N={{n}} LOG={project.folder}/builds
        run: sh go.sh {{spare}}
        time: {{pattern: "t {{number}}", unit: s}}
        """,
    )
    project.write("study.yaml", "studies: {s: {kernel: k.yaml, grid: {n: [0, 2, 3], spare: [0, 1]}}}")
    project.run("datasets")
    rows = project.rows("n")
    assert (list(rows.seconds[2]), list(rows.seconds[3])) == ([2, 2], [3, 3])
    assert all("the build failed" in message and "division by zero" in message for message in rows.message[0])
    assert sorted((project.folder / "builds").read_text().split()) == ["0", "2", "3"]


def test_a_script_finds_what_lies_around_it(project):
    (project.folder / "bin").mkdir()
    shutil.copy(shutil.which("echo"), project.folder / "bin/say")
    project.write("kernels/go.sh", "#!/bin/sh\n$(dirname $0)/../bin/say took 3 && cat $1")
    text = "backend: cpu\nproblem: {name: /dev/null}\nrun: ./go.sh {name}\n"
    text += "time: {pattern: 'k {number}', unit: s}"
    kernel = project.write("kernels/k.yaml", text)
    assert kernelsweep.solve(kernel).seconds == 3
    with pytest.raises(kernelsweep.KernelsweepError, match="list any others under `sources`"):
        kernelsweep.solve(kernel, name="other")


def test_a_gpu_program_stores_nothing_without_a_gpu(project):
    project.environment["CUDA_VISIBLE_DEVICES"] = ""
    project.write("k.yaml", "{backend: cuda, run: 'true'}")
    project.write("study.yaml", "studies: {s: {kernel: k.yaml}}")
    assert "no usable GPU" in project.run("datasets", code=1)


def test_solve_gives_the_figures_and_keeps_the_files(project):
    lay_out(project, [])
    answer = kernelsweep.solve(project.folder / "k.yaml", size=250)
    assert (answer.seconds, answer.metric_rate, answer.status) == (0.25, 7, "ok")
    assert "out.json" in os.listdir(answer.attrs["folder"])  # noqa: PTH208
