"""The decisions of the speed gate. Nothing here is timed."""

import pytest

from benchmarks import gate


@pytest.mark.parametrize(
    ("ratios", "expected"),
    [
        ((1.15, 1.2, 1.3), "slower"),
        ((0.9, 1.2, 1.5), "inconclusive"),
        ((1.04, 1.05, 1.06), "same"),
        ((0.7, 0.8, 0.9), "faster"),
    ],
)
def test_a_regression_must_be_large_and_clear(ratios, expected):
    assert gate.verdict(*ratios) == expected


@pytest.mark.parametrize(
    ("base", "tree", "words"), [(["a", "b"], ["a", "renamed"], ()), ([], [], ()), (["a"], ["a"], ("z",))]
)
def test_measuring_nothing_is_an_error(base, tree, words):
    with pytest.raises(gate.CheckFailed):
        gate.shared_names(base, tree, words)


def test_a_missing_baseline_is_an_error_and_not_a_slowdown():
    assert gate.main("no-such-ref") == 2
