import numpy as np

from alcore._native.lanes import exp


def test_exp_is_right_to_about_the_last_digit():
    x = np.append(np.random.default_rng(0).uniform(-700, 700, 2000), [0, -1e-300, -0.3465, 0.3466])
    np.testing.assert_allclose(list(map(exp, x)), np.exp(x), rtol=5e-16)
    assert exp(0.0) == 1
