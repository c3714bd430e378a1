"""An OBJ file's positions and faces. trimesh fails on some textures, and passes over a short line."""

import re

import numpy as np


def read(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """`text` has single spaces, and no indented line. Polygons become fans of triangles."""
    text = re.sub(rb"#.*", b"", b"\n" + text.lower()).replace(b" \n", b"\n")
    if b"\\\n" in text:
        text = re.sub(rb"\n[vf] (?:.*\\\n)+", lambda lines: re.sub(rb" ?\\\n", b" ", lines[0]), text)
    text = re.sub(rb"/\S*", b"", text).replace(b"nan(ind)", b"nan")  # As MSVC prints it.
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    if short := re.search(rb"\n([vf](?: \S++){0,2}+) ?\n", text + b"\n"):
        raise ValueError(f"the line {short[1].decode()!r} is incomplete")
    positions, polygons = re.findall(rb"\nv (.*)", text), re.findall(rb"\nf (.*)", text)
    if not positions or not polygons:
        return np.empty((0, 3)), np.empty((0, 3), np.int64)
    return np.loadtxt(positions, usecols=(0, 1, 2), ndmin=2), _fans(*_corners(polygons, text))


def _corners(polygons: list[bytes], text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """All their vertices' numbers from 0, and how many each has."""
    words = b"\n".join([*polygons, b""]).replace(b" \n", b"\n")
    indices, letters = np.loadtxt([words.replace(b"\n", b" ")], np.int64), np.frombuffer(words, np.uint8)
    sizes = np.diff(np.flatnonzero(letters[letters <= ord(" ")] == ord("\n")), prepend=-1)
    if (backwards := indices < 0).any():  # These count back from their own line.
        is_vertex = np.array(re.findall(rb"\n([vf]) ", text)) == b"v"
        indices += backwards * (np.cumsum(is_vertex)[~is_vertex] + 1).repeat(sizes)
    if indices.min() < 1:
        line = polygons[np.searchsorted(np.cumsum(sizes), np.argmax(indices < 1), side="right")]
        raise ValueError(f"the line {'f ' + line.decode()!r} names a vertex that does not exist")
    return indices - 1, sizes


def _fans(indices: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    hubs = (np.cumsum(sizes) - sizes).repeat(sizes - 2)
    seconds = np.arange(len(hubs)) + 2 * np.arange(len(sizes)).repeat(sizes - 2) + 1
    return np.column_stack([indices[hubs], indices[seconds], indices[seconds + 1]])
