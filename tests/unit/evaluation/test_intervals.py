"""Intervals and significance tests, against figures that can be worked out by hand."""

import random

import numpy as np
import pytest

from quoth_server.fitting import intervals


def test_the_interval_of_independent_marks_is_the_textbook_one_every_time():
    values = [1] * 300 + [0] * 100
    scopes = ["only"] * 400
    estimate = intervals.mean(values, scopes)
    assert (estimate.value, estimate.over) == (0.75, "questions")
    assert (estimate.low, estimate.high) == pytest.approx((0.7076, 0.7924), abs=0.006)
    assert intervals.mean(values, scopes) == estimate


def test_questions_that_rise_and_fall_with_their_scope_count_as_one():
    scopes = [n // 20 for n in range(400)]
    estimate = intervals.mean([scope % 2 for scope in scopes], scopes)
    assert estimate.over == "scopes"
    assert (estimate.low, estimate.high) == pytest.approx((0.28, 0.72), abs=0.05)
    assert intervals.paired([0] * 400, [scope < 3 for scope in scopes], scopes).p == 0.25


def test_three_right_out_of_three_is_no_certainty():
    estimate = intervals.mean([1, 1, 1], "abc")
    assert (estimate.low, estimate.high) == pytest.approx((0.2924, 1), abs=1e-4)  # Clopper and Pearson's.


def test_a_quantile_has_an_interval_around_it():
    values = random.Random(0).sample(range(400), 400)
    estimate = intervals.quantile(values, ["only"] * 400, 0.5)
    assert (estimate.value, estimate.low, estimate.high) == pytest.approx((200, 180, 220), abs=3)


def test_the_paired_test_of_right_and_wrong_is_the_sign_test():
    difference = intervals.paired([0] * 8 + [1] * 92, [1] * 8 + [0] + [1] * 91, ["only"] * 100)
    assert (difference.better, difference.worse, difference.p) == (8, 1, 20 / 512)
    assert difference.change.value == pytest.approx(0.07)
    sampled = intervals.paired([0] * 20 + [1] * 10, [1] * 20 + [0] * 10, ["only"] * 30)
    assert sampled.p == pytest.approx(0.0987, abs=0.012)
    assert intervals.paired([0, 1], [0, 1], "ab").p == 1


def test_mcnemars_test_counts_only_the_questions_on_which_the_two_differ():
    before = np.array([False] * 8 + [True] * 92)
    after = np.array([True] * 8 + [False] + [True] * 91)
    assert intervals.mcnemar_p_value(before, after) == 10 / 512
    assert intervals.mcnemar_p_value(after, before) == 511 / 512
    assert intervals.mcnemar_p_value(before, before) == 1


def test_a_gain_is_significant_only_if_it_is_by_every_measure():
    clear_gain = [1.0, 3.0] * 20
    no_gain = [1.0, -1.0] * 20
    assert intervals.gains_p_value(np.array([clear_gain, clear_gain]).T) < 0.001
    assert intervals.gains_p_value(np.array([clear_gain, no_gain]).T) == 0.5
