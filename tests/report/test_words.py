from kernelsweep.report import words


def test_numbers_read_well():
    assert list(map(words.seconds, (3.14159e-6, 0.9996e-3, 12.34, 4321))) == [
        "3.14 µs",
        "1.00 ms",
        "12.3 s",
        "4,320 s",
    ]
    assert words.quantity(4.536e12, "B/s") == "4.54 TB/s"
    assert list(map(words.size, (1337, 40.2, 2.54, 0.5, 3e-5, 2e10))) == [
        "1,300",
        "40",
        "2.5",
        "0.5",
        "3e-05",
        "2e+10",
    ]


def test_values_that_differ_read_differently():
    assert list(map(words.value, (0.1 + 0.2, 1.0, 1.0000001, 1e-6, 2**20))) == [
        "0.3",
        "1",
        "1.0000001",
        "1e-06",
        "2^20",
    ]


def test_lists_read_as_prose():
    assert [words.listed("abcdef"[:n]) for n in (1, 2, 3, 6)] == [
        "a",
        "a and b",
        "a, b and c",
        "a, b, c and 3 more",
    ]
