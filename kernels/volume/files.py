"""Reads STL, OBJ and PLY through trimesh, which must not be left to drop part of a file without a word."""

import io
import re
from pathlib import Path

import numpy as np
import trimesh

from kernelsweep import Refused

_STL_HEADER, _STL_TRIANGLE = 84, 50


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of all the file's bodies."""
    kind = path.suffix.casefold().removeprefix(".")
    if kind not in _PREPARE:
        raise Refused(f"{path.name} is not an STL, OBJ or PLY file, by its name")
    content = path.read_bytes()
    try:
        if not content.strip():
            raise ValueError("it is empty")
        stream = io.BytesIO(_PREPARE[kind](content))
        scene = trimesh.load_scene(stream, kind, process=False, skip_materials=True, fix_texture=False)
    except (ValueError, LookupError, TypeError) as error:
        raise Refused(f"cannot read {path.name}, which may be truncated or damaged: {error}") from None
    bodies = [body for body in scene.geometry.values() if len(getattr(body, "faces", ()))]
    if not bodies:
        raise Refused(f"{path.name} is empty or truncated: it holds no triangles")
    return trimesh.util.append_faces([body.vertices for body in bodies], [body.faces for body in bodies])


def _plain(content: bytes) -> bytes:
    """Text with one kind of line end, single spaces, and no blank or indented line."""
    lines = (" ".join(line.split()) for line in trimesh.util.decode_text(content, "utf-8-sig").splitlines())
    return "".join(f"{line}\n" for line in lines if line).encode()


def _stl(content: bytes) -> bytes:
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    length = _STL_HEADER + _STL_TRIANGLE * count
    if len(content) >= length:  # Text, read as a count, asks for gigabytes.
        return content[:length]  # Some exporters add a byte, and trimesh then finds nothing.
    text = _plain(content).lower()
    if not text.startswith(b"solid") or b"\0" in text:
        raise ValueError(f"its {len(content):,} bytes end before the {length:,} that its header declares")
    # trimesh looks for keywords in the solids' names too, and skips a solid that has no end.
    text = re.sub(rb"(?m)^(end)? ?solid.*", rb"\1solid", text)
    if text.rfind(b"vertex") > text.rfind(b"endsolid"):
        raise ValueError("it ends before `endsolid`")
    return text


def _obj(content: bytes) -> bytes:
    """Only the geometry, with every index counted from the file's start.

    trimesh counts a negative index from the file's last vertex, and not from the last one so far.
    """
    vertices: list[bytes] = []
    faces: list[bytes] = []
    for line in _plain(content).replace(b"\\\n", b" ").splitlines():
        keyword, *fields = line.partition(b"#")[0].lower().split() or [b""]
        if keyword in (b"v", b"f") and len(fields) < 3:
            raise ValueError(f"the line {line.decode()!r} is incomplete")
        if keyword == b"v":
            vertices.append(b"v %r %r %r" % tuple(map(float, fields[:3])))
        elif keyword == b"f":
            indices = [int(field.partition(b"/")[0]) for field in fields]
            indices = [i + len(vertices) + 1 if i < 0 else i for i in indices]
            if min(indices) < 1:
                raise ValueError(f"the line {line.decode()!r} names a vertex that does not exist")
            faces.append(b"f " + b" ".join(b"%d" % i for i in indices))
    return b"\n".join([*vertices, *faces, b""])


def _ply(content: bytes) -> bytes:
    if re.search(rb"format\s+binary", content[:100]):
        return content
    header, _, body = _plain(content).partition(b"end_header\n")
    declared = sum(map(int, re.findall(rb"(?m)^element \S+ (\d+)$", header)))
    if (found := body.count(b"\n")) < declared:
        raise ValueError(f"it has {found:,} of the {declared:,} rows that its header declares")
    return header + b"end_header\n" + body


_PREPARE = {"stl": _stl, "obj": _obj, "ply": _ply}
