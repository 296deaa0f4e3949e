import numpy as np
import pytest

from splunk_experiments.stats.losses import loss_interval


@pytest.mark.parametrize(("shape", "deals"), [(4, 2), (1, 5), (1, 10), (0.3, 30), (1, 200)])
def test_the_interval_holds_the_mean_of_skewed_losses(shape, deals):
    samples = np.random.default_rng(0).gamma(shape, 1 / shape, (2000, deals))
    low, high = np.array([loss_interval(losses, np.arange(deals)) for losses in samples]).T
    assert 0.93 < np.mean((low <= 1) & (high >= 1)) < 0.99


def test_the_deal_is_the_sample():
    losses = np.array([0.1, 0.5, 0.2])
    twice = loss_interval(losses.repeat(2), np.arange(3).repeat(2))
    assert twice == pytest.approx(loss_interval(losses, np.arange(3)))
    assert loss_interval(losses, np.zeros(3, int)) is None
