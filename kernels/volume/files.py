"""Reads STL, OBJ and PLY. trimesh must not be left to drop part of a file without a word."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from kernelsweep import Refused

from . import binary_ply, obj

Bodies = list[tuple[np.ndarray, np.ndarray]]

_STL_HEADER, _STL_TRIANGLE = 84, 50
_WHITE_SPACE = [
    (each, " " if each.splitlines() == [each] else "\n")
    for each in map(chr, range(0x3001))
    if each.isspace() and each not in " \n"
] + [("  ", " "), (" \n", "\n"), ("\n ", "\n"), ("\n\n", "\n")]


def read(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The vertices and faces of all the file's bodies."""
    kind = path.suffix.casefold().removeprefix(".")
    if kind not in _READERS:
        raise Refused(f"{path.name} is not an STL, OBJ or PLY file, by its name")
    content = path.read_bytes()
    if not content or content.isspace():
        raise Refused(f"{path.name} is empty")
    try:
        bodies = _READERS[kind](content)
    except (ValueError, LookupError, TypeError) as error:
        raise Refused(f"cannot read {path.name}, which may be truncated or damaged: {error}") from None
    if not (bodies := [body for body in bodies if len(body[1])]):
        raise Refused(f"{path.name} is empty or truncated: it holds no triangles")
    return trimesh.util.append_faces(*zip(*bodies, strict=True))


def _through_trimesh(content: bytes, kind: str) -> Bodies:
    options: dict[str, Any] = {"process": False, "skip_materials": True, "fix_texture": False}
    try:
        scene = trimesh.load_scene(io.BytesIO(content), kind, **options)
    except UnboundLocalError:
        raise ValueError("its faces have no list of vertices") from None
    return [(body.vertices, body.faces) for body in scene.geometry.values() if hasattr(body, "faces")]


def _plain(content: bytes) -> bytes:
    """Text with one kind of line end, single spaces, and no blank or indented line."""
    text = f"\n{trimesh.util.decode_text(content, 'utf-8-sig')}\n"
    for odd, usual in _WHITE_SPACE:
        while odd in text:
            text = text.replace(odd, usual)
    if comma := "," in text and re.search(r"(?mi)^(v |vertex |[-\d])[^#\n]*\d,\d.*", text):
        raise ValueError(f"the line {comma[0]!r} has a comma: numbers need decimal points")
    return text[1:].encode()


def _stl(content: bytes) -> Bodies:
    count = int.from_bytes(content[_STL_HEADER - 4 : _STL_HEADER], "little")
    length = _STL_HEADER + _STL_TRIANGLE * count
    if len(content) >= length:  # Text, read as a count, asks for gigabytes.
        return _through_trimesh(_binary_stl(content, count), "stl")
    text = _plain(content).lower()
    if not text.startswith(b"solid") or (b"\0" in text and b"outer loop" not in text):
        raise ValueError(f"its {len(content):,} bytes end before the {length:,} that its header declares")
    text = re.sub(rb"\n(end)? ?solid.*", rb"\n\1solid", b"\n" + text)  # A name may hold a keyword.
    if text.rfind(b"vertex") > text.rfind(b"endsolid"):
        raise ValueError("it ends before `endsolid`")
    corners = re.findall(rb"vertex(.*)", text)  # The winding counts, and not the normals.
    if len(corners) % 3:
        raise ValueError(f"its {len(corners):,} vertices do not make whole triangles")
    if not corners:
        return []
    return [(np.loadtxt(corners).reshape(len(corners), 3), np.arange(len(corners)).reshape(-1, 3))]


def _binary_stl(content: bytes, count: int) -> bytes:
    """trimesh finds nothing unless the count fits the length. Exporters add a byte, or leave the count 0."""
    held = (len(content) - _STL_HEADER) // _STL_TRIANGLE
    count = count or held
    length = _STL_HEADER + _STL_TRIANGLE * count
    if held > count and content[length:].strip(b"\0 \r\n"):
        raise ValueError(f"its header declares {count:,} triangles, but it is long enough for {held:,}")
    return content[: _STL_HEADER - 4] + count.to_bytes(4, "little") + content[_STL_HEADER:length]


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


_READERS: dict[str, Callable[[bytes], Bodies]] = {
    "stl": _stl,
    "obj": lambda content: [obj.read(_plain(content))],
    "ply": lambda content: _through_trimesh(_ply(content), "ply"),
}
