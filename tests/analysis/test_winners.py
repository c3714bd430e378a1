from itertools import product

import pytest
from synthetic import GPU, results_of, told

from kernelsweep.analysis.pareto import front
from kernelsweep.analysis.winners import winners

DEFAULTS = {"gpu": {"layout": "aos", "block": 64, "label": "a"}}


def tuning(**fields):
    """soa halves the time, 256 is the best block, and the label does nothing."""
    blocks = {32: 2, 64: 1.5, 128: 1.02, 256: 1, 512: 1.3}
    return [
        (
            {"layout": layout, "block": block, "label": label},
            1e-3 * blocks[block] * (2 if layout == "aos" else 1),
            GPU | fields.get(f"{layout}{block}", {}),
        )
        for layout, block, label in product(("aos", "soa"), blocks, "ab")
    ]


def test_the_axes_are_told_by_what_they_cost():
    text = told(tuning(), defaults=DEFAULTS)
    assert "layout=soa, block=256, label=a, in 1.00 ms." in text
    assert "It is 3.00× as fast as the default (layout=aos, block=64)" in text
    assert "at their best, layout=aos takes 2.00× as long and block=32 takes 2.00×" in text
    assert "No difference comes from label, within 2." in text
    assert "The best without layout=soa has layout=aos, and takes 2.00× as long" in text
    assert "block has a minimum at 256, and is about as good from 128 to 256; 32 takes 2.00× as long" in text


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([4, 2, 1, 1, 1], "has a knee at 4, above which it gains little"),
        ([1, 1, 1, 2, 4], "has a knee at 4, above which it loses"),
        ([5, 4, 3, 2, 1], "is best at 16, the largest value tried"),
    ],
)
def test_the_shape_along_a_tuning_axis(times, expected):
    assert expected in told([({"buffer": 2**i}, seconds, GPU) for i, seconds in enumerate(times)])


@pytest.mark.parametrize(
    ("beyond", "which"),
    [({"error": 0.1}, "within max_error"), ({"status": "invalid"}, "that gave a time on this device")],
)
@pytest.mark.parametrize(("sign", "side"), [(1, "largest"), (-1, "smallest")])
def test_a_value_that_was_tried_in_vain_is_not_forgotten(beyond, which, sign, side):
    points = [({"theta": sign * n}, 6 - n, GPU | (beyond if n == 5 else {})) for n in range(1, 6)]
    assert f"is best at {4 * sign}, the {side} value {which};" in told(points, max_error=0.01).replace(
        "−", "-"
    )


def test_a_value_that_comes_only_with_slow_settings_is_not_forgotten():
    points = [({"n": n, "way": "fast"}, 6 - n, GPU) for n in range(1, 5)]
    points += [({"n": n, "way": "slow"}, 50, GPU) for n in (4, 5)]
    assert "n is best at 4, the largest value that can be judged;" in told(points)


def test_a_buffers_knee_stands_beside_the_cache():
    points = [({"buffer": n}, 1 + (n > 40), GPU | {"footprint_bytes": n * 1e6}) for n in (5, 10, 20, 80, 160)]
    assert "the data passes the L2 cache's 40.0 MB at buffer ≈ 40" in told(points)


def test_an_axis_that_matters_only_away_from_the_best():
    points = [({"a": a, "b": b}, 1 + a * (1 + b), GPU) for a in range(3) for b in range(2)]
    assert "No difference comes from b" in (text := told(points))
    assert "Away from the best settings, though, b typically costs 1.58×" in text


@pytest.mark.parametrize(
    ("question", "fields", "expected", "gain"),
    [
        ({"baseline": {"block": 512}}, {}, "2.60× as fast as the baseline (layout=aos, block=512)", 2.6),
        ({"baseline": {"layout": "soa", "block": 256}}, {}, "That is the baseline", 1),
        ({}, {"aos64": {"status": "crashed"}}, "as fast as the median variant; the default is crashed", None),
        ({"defaults": {"gpu": {"layout": "aos", "block": 1}}}, {}, "the default is not in the grid", None),
    ],
)
def test_what_a_gain_refers_to(question, fields, expected, gain):
    question = {"defaults": DEFAULTS} | question
    assert expected in told(tuning(**fields), **question)
    assert winners(results_of(tuning(**fields), **question))["best"][0]["gain"] == pytest.approx(gain)


def test_only_usable_points_win_and_devices_stay_apart():
    points = [
        ({"block": 1}, 1, {"status": "wrong"}),
        ({"block": 2}, 2),
        ({"block": 3}, 2.001),
        ({"block": 4}, 3),
    ]
    points.append(({"block": 5}, 9, {"device": "Old chip", "status": "unchecked"}))
    assert [
        (w["device"], w["settings"], w["ties"], w["status"]) for w in winners(results_of(points))["best"]
    ] == [
        ("Chip", {"block": 2}, [{"block": 3}], "ok"),
        ("Old chip", {"block": 5}, [], "unchecked"),
    ]
    text = told(points)
    assert all(part in text for part in ("Unchecked", "more than one device model", "all those with block=1"))
    assert "Beside" not in text


def test_a_winner_that_leaves_an_axis_open_says_so():
    points = [({"tile": None}, 1, GPU), ({"tile": "8x8"}, 2, GPU), ({}, 5)]
    assert "(Card): tile=none, in" in told(points)
    assert "(Chip): the only variant" in told(points)
    best = winners(results_of(points, defaults={"gpu": {"tile": "8x8"}}))["best"]
    assert [entry["settings"] for entry in best] == [{"tile": None}, {}]


def test_values_of_an_axis_that_holds_a_shape_still_match():
    points = [
        ({"shape": shape, "tile": tile}, 1 + (tile == 8), GPU) for shape in (64, "9x9") for tile in (8, "4x4")
    ]
    results = results_of(points[::-1], focus={"shape": 64}, defaults={"gpu": {"tile": 8}})
    assert (results.focus[0].problem, results.focus[0].gain) == ({"shape": "64"}, 2)


def test_one_winner_may_not_serve_every_problem():
    points = [
        ({"size": n, "way": way}, seconds, GPU) for n in (1, 10, 100) for way, seconds in (("a", n), ("b", 5))
    ]
    assert "win or tie in 2 of 3 problems. At worst, at size=1, they take 5.00× as long as way=a" in told(
        points
    )


TOLERANCES = [({"digits": d}, d * 1e-3, GPU | {"error": 10.0**-d}) for d in (2, 4, 6)]
TOLERANCES.append(({"digits": 3}, 5e-3, GPU | {"error": 1e-3}))


def test_the_front_and_the_fastest_within_max_error():
    results = results_of(TOLERANCES, max_error=1e-4)
    assert [row["digits"] for row in front(results.contests[0])] == [2, 4, 6]
    assert winners(results)["best"][0]["settings"] == {"digits": 4}
    text = told(TOLERANCES, max_error=1e-4)
    assert "within an error of 0.0001: digits=4" in text
    assert "3 variants trade time for error, from digits=2 (error 1.0e-02) to digits=6" in text
    assert "takes 2.00× as long as the fastest of all" in text


def test_no_variant_within_max_error_means_no_winner():
    assert winners(results_of(TOLERANCES, max_error=1e-9))["best"] == []
    assert told(TOLERANCES, max_error=1e-9).startswith("No variant on gpu is within an error of 1e-09")


def test_rounding_is_no_trade():
    assert "error" not in told([({"a": a}, a, GPU | {"error": 1e-15 / a**3}) for a in (1, 2, 3)])


def test_a_winner_that_is_wrong_elsewhere_does_not_serve_there():
    points = [
        ({"size": n, "a": a}, a, {"status": "wrong"} if n < 3 and a == 1 else {})
        for n in (1, 2, 3, 4)
        for a in (1, 2)
    ]
    assert "win or tie in 2 of 4 problems. They do not count in 2: at size=1 they are wrong" in told(points)


def test_a_focus_without_a_winner_is_not_replaced_in_silence():
    points = [({"size": 10}, 1), ({"size": 99}, 1, {"status": "timeout"})]
    assert "The focus, size=99, has no winner on cpu" in told(points, focus={"size": 99})


def test_a_count_of_threads_is_not_called_a_default():
    points = [({"threads": n, "a": a}, a / n) for n in (1, 16) for a in (1, 2)]
    assert "Apart from threads, those values are" in told(points, defaults={"cpu": {"a": 1, "threads": None}})


def test_a_number_among_texts_stays_a_number():
    (entry,) = winners(results_of([({"chunk": 4}, 1), ({"chunk": "auto"}, 2)]))["best"]
    assert entry["settings"] == {"chunk": 4}


def test_a_value_is_not_blamed_for_the_only_company_that_the_grid_gives_it():
    def findings(with_soa):
        times = {("fast", "aos"): 1, ("slow", "aos"): 10, ("slow", "soa"): with_soa}
        return told(
            [({"method": method, "layout": layout}, time) for (method, layout), time in times.items()]
        )

    assert "method matters: method=slow takes 10.0× as long" in findings(14)
    assert "layout=soa" not in findings(14)
    assert "layout matters most" in findings(200)
