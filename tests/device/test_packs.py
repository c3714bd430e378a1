from kernelsweep.device.packs import Packs


def job(tmp_path, name, **programs):
    (folder := tmp_path / name / "kernel").mkdir(parents=True)
    for program, content in programs.items():
        for suffix in (".cubin", ".json"):
            (folder / f"{program}{suffix}").write_text(content)
    return Packs(tmp_path / "shared", tmp_path / name), folder


def test_each_job_adds_one_file_with_what_is_new(tmp_path):
    job(tmp_path, "first", a="1", b="2")[0].pack("kernel")
    job(tmp_path, "second", b="2")[0].pack("kernel")
    job(tmp_path, "third", b="2", c="3")[0].pack("kernel")
    assert len(list((tmp_path / "shared").iterdir())) == 2
    packs, folder = job(tmp_path, "reader")
    for program in "acz":
        packs.unpack("kernel", program)
    found = {path.name: path.read_text() for path in folder.iterdir()}
    assert found == {"a.cubin": "1", "a.json": "1", "c.cubin": "3", "c.json": "3"}


def test_what_a_truncated_pack_held_is_packed_again(tmp_path):
    job(tmp_path, "first", a="1")[0].pack("kernel")
    [path] = (tmp_path / "shared").iterdir()
    path.write_bytes(path.read_bytes()[:50])
    job(tmp_path, "second", a="1")[0].pack("kernel")
    packs, folder = job(tmp_path, "reader")
    packs.unpack("kernel")
    assert (folder / "a.cubin").read_text() == "1"
