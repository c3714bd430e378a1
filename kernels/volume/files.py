"""Reads STL, OBJ and PLY through trimesh, which must not be left to drop part of a file without a word."""

import io
import re
from pathlib import Path

import numpy as np
import trimesh

from kernelsweep import Refused

from . import binary_ply

_STL_HEADER, _STL_TRIANGLE = 84, 50


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of all the file's bodies."""
    kind = path.suffix.casefold().removeprefix(".")
    if kind not in _PREPARE:
        raise Refused(f"{path.name} is not an STL, OBJ or PLY file, by its name")
    content = path.read_bytes()
    if not content.strip():
        raise Refused(f"{path.name} is empty")
    try:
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
    text = "".join(f"{line}\n" for line in lines if line)
    if comma := "," in text and re.search(r"(?mi)^(v |vertex |[-\d])[^#\n]*\d,\d.*", text):
        raise ValueError(f"the line {comma[0]!r} has a comma: numbers need decimal points")
    return text.encode()


def _stl(content: bytes) -> bytes:
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    length = _STL_HEADER + _STL_TRIANGLE * count
    if len(content) >= length:  # Text, read as a count, asks for gigabytes.
        return _binary_stl(content, count)
    text = _plain(content).lower()
    if not text.startswith(b"solid") or (b"\0" in text and b"outer loop" not in text):
        raise ValueError(f"its {len(content):,} bytes end before the {length:,} that its header declares")
    # trimesh looks for keywords in the solids' names too, and skips a solid that has no end.
    text = re.sub(rb"(?m)^(end)? ?solid.*", rb"\1solid", text)
    text = re.sub(rb"(?m)^facet .*\n", b"", text)  # The winding counts, and not the normals.
    if text.rfind(b"vertex") > text.rfind(b"endsolid"):
        raise ValueError("it ends before `endsolid`")
    return text


def _binary_stl(content: bytes, count: int) -> bytes:
    """trimesh finds nothing unless the count fits the length. Exporters add a byte, or leave the count 0."""
    held = (len(content) - _STL_HEADER) // _STL_TRIANGLE
    count = count or held
    length = _STL_HEADER + _STL_TRIANGLE * count
    if held > count and content[length:].strip(b"\0 \r\n"):
        raise ValueError(f"its header declares {count:,} triangles, but it is long enough for {held:,}")
    return content[: _STL_HEADER - 4] + count.to_bytes(4, "little") + content[_STL_HEADER:length]


def _obj(content: bytes) -> bytes:
    """Only the positions and the faces: trimesh fails on some textures, and passes over a short line."""
    text = re.sub(rb" ?#.*", b"", _plain(content).lower())
    text = re.sub(rb"(?m)^[vf] (?:.*\\\n)+", lambda lines: re.sub(rb" ?\\\n", b" ", lines[0]), text)
    text = re.sub(rb"/\S*", b"", text)
    if short := re.search(rb"(?m)^[vf]( \S+){0,2}$", text):
        raise ValueError(f"the line {short[0].decode()!r} is incomplete")
    lines = re.findall(rb"(?m)^v \S+ \S+ \S+|^f .*", text)
    vertices = 0
    for i, line in enumerate(lines):
        if line.startswith(b"v"):
            vertices += 1
        elif b"-" in line or b" 0" in line:
            # A negative index counts back from its own line. trimesh counts from the file's end.
            indices = [n + vertices + 1 if n < 0 else n for n in map(int, line.split()[1:])]
            if min(indices) < 1:
                raise ValueError(f"the line {line.decode()!r} names a vertex that does not exist")
            lines[i] = b"f " + b" ".join(b"%d" % n for n in indices)
    return b"\n".join([*lines, b""])


def _ply(content: bytes) -> bytes:
    if re.search(rb"format\s+binary", content[:100]):
        text, body = re.split(rb"(?<=end_header)[ \t]*\r?\n", content, maxsplit=1)
        lines = (" ".join(line.split()) for line in text.decode("ascii", "ignore").splitlines())
        return binary_ply.readable([line for line in lines if line and not line.startswith("comment")], body)
    header, _, body = _plain(content).partition(b"end_header\n")
    declared = sum(map(int, re.findall(rb"(?m)^element \S+ (\d+)$", header)))
    if (found := body.count(b"\n")) < declared:
        raise ValueError(f"it has {found:,} of the {declared:,} rows that its header declares")
    return header + b"end_header\n" + body


_PREPARE = {"stl": _stl, "obj": _obj, "ply": _ply}
