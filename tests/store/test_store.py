import csv

import numpy as np
import pytest
import xarray as xr
from synthetic import record, study_of

import kernelsweep
from kernelsweep.store import aggregate, dataset, index, journal, shard
from kernelsweep.store.table import table, write_csv
from kernelsweep.study.identity import Point


def store_shard(store, name, records):
    path = store / f"{name}.jsonl"
    for each in records:
        journal.append(path, each | {"axes": {"size": 1}, "target": "cpu"})
    shard.finish(path, [Point("", "cpu", {"size": 1}, {})])


def saved(folder, points):
    dataset.write(study_of(points), folder / "study.nc")
    return dataset.read(folder / "study.nc")


def statuses(store):
    return {point_id: stored.status for point_id, stored in index.newest(store).items()}


def manifest(ids):
    axes = {"size": {"role": "problem", "values": list(range(len(ids)))}}
    named = {"study": "s", "kernel": "k", "kernel_digest": "0", "focus": {}, "question": {}, "recipe": {}}
    return named | {"ids": ids, "targets": ["cpu"] * len(ids), "axes": axes}


def test_the_newest_record_wins_and_a_missing_one_is_pending(tmp_path):
    store_shard(
        tmp_path, "z", [record("a", 1, status="failed", at=1), record("b", 2, at=1), record("gone", 9)]
    )
    store_shard(tmp_path, "y", [record("a", 3, at=2, sample_seconds=[3, 3, 3], stage_map=1)])
    study = aggregate.aggregate(tmp_path, manifest(["b", "new", "a"]))
    assert study.status.values.tolist() == ["ok", "pending", "ok"]
    np.testing.assert_array_equal(study.seconds, [2, np.nan, 3])
    np.testing.assert_array_equal(study.stage_map, [np.nan, np.nan, 1])
    assert study.sample_seconds.count("sample").values.tolist() == [1, 0, 3]
    assert np.isnat(study.measured_at.values).tolist() == [False, True, False]
    assert statuses(tmp_path) == {"a": "ok", "b": "ok", "gone": "ok"}


def test_a_killed_jobs_journal_is_read_up_to_its_torn_line(tmp_path):
    path = tmp_path / "job.jsonl"
    journal.append(path, record("a", 1))
    journal.append(path, record("b", 2))
    path.write_bytes(path.read_bytes()[:-9])
    assert statuses(tmp_path) == {"a": "ok"}
    assert aggregate.aggregate(tmp_path, manifest(["a", "b"])).status.values.tolist() == ["ok", "pending"]


def test_a_tree_on_processes_gives_the_same_rows(tmp_path, monkeypatch):
    for i in range(7):
        store_shard(tmp_path, i, [record(f"p{i}", i + 1), record("again", i + 1, at=i)])
    planned = manifest([*(f"p{i}" for i in range(7)), "again"])
    flat = aggregate.aggregate(tmp_path, planned)
    monkeypatch.setattr(aggregate, "FILES_A_LEAF", 2)
    monkeypatch.setattr(aggregate, "BRANCHES", 2)
    xr.testing.assert_identical(aggregate.aggregate(tmp_path, planned, processes=2), flat)
    assert flat.seconds.values.tolist() == [1, 2, 3, 4, 5, 6, 7, 7]


AXES = {"whole": [1, 2**62 + 1], "real": [0.1, 1e-300], "flag": [True, False], "text": ["µ", "1.10"]}
GAPS = {
    "some_whole": [None, 7],
    "some_flag": [False, None],
    "some_text": [None, "a"],
    "some_real": [1.5, None],
}


def test_every_axis_type_survives(tmp_path):
    axes = AXES | GAPS
    study = saved(tmp_path, [({name: values[i] for name, values in axes.items()}, 1) for i in (0, 1)])
    assert [study[name].dtype.kind for name in ("whole", "real", "flag")] == ["i", "f", "b"]
    for name, values in axes.items():
        assert repr(dataset.axis_values(study, name)) == repr(values)


def test_a_spreadsheet_runs_nothing_from_the_csv(tmp_path):
    study = saved(tmp_path, [({"label": "=1+1", "shift": -2}, 1, {"message": "@SUM(A1)\nmore"})])
    write_csv(table(study), tmp_path / "points.csv")
    with (tmp_path / "points.csv").open(newline="") as stream:
        (row,) = csv.DictReader(stream)
    assert (row["label"], row["shift"], row["message"]) == ("'=1+1", "-2", "'@SUM(A1)\nmore")


def test_a_cube_and_its_guards(tmp_path):
    study = saved(
        tmp_path, [({"size": n, "block": b, "fixed": 1}, n * b) for n, b in [(1, 3), (1, 4), (2, 4)]]
    )
    cube = kernelsweep.cube(kernelsweep.open(tmp_path))
    assert cube.dims == ("size", "block")
    np.testing.assert_array_equal(cube, [[3, 4], [np.nan, 8]])
    with pytest.raises(kernelsweep.KernelsweepError, match="2 size × 2 block"):
        kernelsweep.cube(study, max_cells=3)
    study["device"] = "point", ["A100", "H100", "H100"]
    with pytest.raises(kernelsweep.KernelsweepError, match="A100, H100"):
        kernelsweep.cube(study)


def test_points_that_lack_an_axis_have_their_own_place_in_a_cube(tmp_path):
    points = [({"size": n, "block": b}, n * (b or 9)) for n in (1, 2) for b in (3, 4, None)]
    study = saved(tmp_path, points)
    cube = kernelsweep.cube(study)
    np.testing.assert_array_equal(cube.block, [3, 4, np.nan])
    np.testing.assert_array_equal(cube, [[3, 4, 9], [6, 8, 18]])
    assert kernelsweep.cube(study, "sample_seconds").dims == ("size", "block", "sample")
    assert kernelsweep.cube(study.isel(point=[1])).item() == 4


def test_a_damaged_shard_is_named(tmp_path):
    store_shard(tmp_path, "job", [record("a", 1)])
    whole = (tmp_path / "job.nc").read_bytes()
    for content in (b"", whole[:1000], whole[:-1], bytes(len(whole))):
        (tmp_path / "job.nc").write_bytes(content)
        assert (index.newest(tmp_path, damaged=(damaged := [])), damaged) == ({}, [tmp_path / "job.nc"])


def test_a_later_format_is_refused(tmp_path):
    dataset.write(saved(tmp_path, [({"size": 1}, 1)]).assign_attrs(format_version=99), tmp_path / "later.nc")
    with pytest.raises(kernelsweep.KernelsweepError, match="upgrade"):
        kernelsweep.open(tmp_path / "later.nc")
