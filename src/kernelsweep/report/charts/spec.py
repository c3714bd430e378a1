"""Pieces of a Vega-Lite specification. They are plain dicts: Altair would add a second to every report."""

import math
from collections.abc import Iterable
from typing import Any

Spec = dict[str, Any]


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def label(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "nominal", **more}


def layer(kind: str, encoding: Spec, **looks: Any) -> Spec:
    return {"mark": {"type": kind, **looks}, "encoding": encoding}


def data(rows: Iterable[dict[str, Any]]) -> Spec:
    def clean(value: Any) -> Any:
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {"data": {"values": [{key: clean(value) for key, value in row.items()} for row in rows]}}


TEXT = {"text": label("text")}
TOOLTIP = {"tooltip": [label("what", title="point"), label("detail", title="measured")]}
