"""Damaged files, and a disk without room."""

import os
import resource
import signal

import psutil
import pytest


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_truncated_shard_is_named_set_aside_and_measured_again(laptop, share):
    laptop.configure(measure="shard_size: 3")
    laptop.sweep()
    [path] = laptop.store.glob("*.1.*.nc")
    os.truncate(path, int(share * path.stat().st_size))
    assert f"{path.name} is damaged" in laptop.run("-n")
    assert path.exists()
    assert f"{path.name} is damaged" in laptop.sweep()
    assert (laptop.store / "damaged" / path.name).exists()
    laptop.check(again=(3, 4))


def test_a_torn_journal_keeps_its_whole_lines(laptop):
    run = laptop.hold(n=4)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()
    laptop.release()
    [path] = laptop.store.glob("*.jsonl")
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(lines[0] + b"\0" * len(lines[1]) + b"\n" + lines[2] + lines[3][:99])
    assert f"{path.name} is damaged" in laptop.sweep()
    assert (laptop.store / "damaged" / path.name).exists()
    laptop.check(again=(1, 3, 4))
    assert "damaged" not in laptop.sweep()


@pytest.mark.parametrize(("room", "stored"), [(99, 2), (20_000, 5)], ids=["journal", "shard"])
def test_a_disk_that_fills_loses_nothing(laptop, room, stored):
    """A limit on a file's size fails a write part-way, as a quota does."""
    run = laptop.hold()
    [path] = laptop.store.glob("*.jsonl")
    job = psutil.Process(laptop.worker).parent()
    job.rlimit(resource.RLIMIT_FSIZE, (path.stat().st_size + room,) * 2)
    laptop.release()
    output = laptop.end(run, code=1)
    assert "error: " in output
    assert "Traceback" not in output
    assert len(laptop.stored()) == stored
    laptop.sweep()
    laptop.check(again=[2] * (stored == 2))


def test_a_kernel_that_finds_the_disk_full_is_not_blamed(laptop):
    kernel = laptop.folder / "k.py"
    writing = (
        "    if x[0] == 2 and (DESK / 'full').exists():\n        pathlib.Path('/dev/full').write_text('x')\n"
    )
    kernel.write_text(kernel.read_text().replace("    gate = ", f"{writing}    gate = "))
    (laptop.desk / "full").touch()
    assert "No space left on device" in laptop.sweep(code=1)
    (laptop.desk / "full").unlink()
    laptop.sweep()
    laptop.check()


def test_a_job_leaves_few_files(laptop):
    def files():
        return sum(path.is_file() for path in laptop.folder.rglob("*"))

    counts = []
    for points in (1, 2, 5):
        laptop.configure(points=points, measure="shard_size: 1")
        laptop.sweep()
        counts.append(files())
    assert (counts[2] - counts[1]) - (counts[1] - counts[0]) == 2 * len(["log", "shard file"])
