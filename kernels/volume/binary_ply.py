"""Brings a binary PLY file to a form that trimesh reads: it needs faces of one size, and no byte to spare."""

import struct
from collections.abc import Iterator

import numpy as np

_CODES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_CODES |= {"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"}
_CODES |= {"int64": "q", "uint64": "Q", "float": "f", "float32": "f", "double": "d", "float64": "d"}

# A property is the struct code of its value, or those of a list's length and of its items.
Element = tuple[int, list[list[str]]]


def readable(header: list[str], body: bytes) -> bytes:
    """The file as it is where each element's rows are alike, and else the same rows as text."""
    order = ">" if any(line.startswith("format binary_big") for line in header) else "<"
    elements: list[Element] = []
    for keyword, *words in map(str.split, header):
        if keyword == "element":
            elements.append((int(words[1]), []))
        elif keyword == "property":
            elements[-1][1].append([order + _CODES[word] for word in words[:-1] if word != "list"])
    try:
        if (length := _uniform_length(elements, body)) is not None:
            return "\n".join([*header, ""]).encode() + body[:length]
        header = ["format ascii 1.0" if line.startswith("format") else line for line in header]
        return "\n".join([*header, *_rows(elements, body), ""]).encode()
    except struct.error:
        raise ValueError("it ends before the rows that its header declares") from None


def _row(properties: list[list[str]], body: bytes, at: int) -> tuple[list[float], list[int], int]:
    """A row's numbers, the bytes that hold the lengths of its lists, and where it ends."""
    numbers: list[float] = []
    length_bytes: list[int] = []
    for first, *items in properties:
        numbers += struct.unpack_from(first, body, at)
        start, at = at, at + struct.calcsize(first)
        if items:
            length_bytes += range(start, at)
            listed = struct.Struct(f"{items[0][0]}{numbers[-1]}{items[0][1]}")
            numbers += listed.unpack_from(body, at)
            at += listed.size
    return numbers, length_bytes, at


def _uniform_length(elements: list[Element], body: bytes) -> int | None:
    at = 0
    for count, properties in elements:
        if count:
            _, length_bytes, end = _row(properties, body, at)
            if at + count * (end - at) > len(body):
                return None
            rows = np.frombuffer(body, np.uint8, count * (end - at), at).reshape(count, -1)
            lengths = rows[:, np.array(length_bytes, int) - at]
            if (lengths != lengths[0]).any():
                return None
            at += rows.size
    return at


def _rows(elements: list[Element], body: bytes) -> Iterator[str]:
    at = 0
    for count, properties in elements:
        for _ in range(count if properties else 0):
            numbers, _, at = _row(properties, body, at)
            yield " ".join(map(repr, numbers))
