"""A checkpoint whose policy could not play is refused when it is loaded."""

import numpy as np
import pytest

from splunk_agents import load_bot
from splunk_agents.networks.checkpoints import checkpoint_path
from splunk_agents.networks.policy import FORMAT
from splunk_agents.networks.tensors import save_tensors
from splunk_env import Game, InputError, View

METADATA = {"layout": "table-1", "view": "table", "rules": {}}
WEIGHTS = {
    "0.weight": np.ones((44, 3), np.float32),
    "0.bias": np.ones(3, np.float32),
    "1.weight": np.ones((3, 6), np.float32),
    "1.bias": np.arange(6, dtype=np.float32),
}


def load(run, weights, metadata=METADATA):
    save_tensors(checkpoint_path(run, 1), weights, metadata, FORMAT)
    return load_bot(run)


def test_a_sound_policy_plays(tmp_path):
    view = View.of([Game().view()])
    (action,) = load(tmp_path, WEIGHTS).act(view, None)
    assert view.totals[0, action] == view.totals.max()  # Its last bias is the greatest.


@pytest.mark.parametrize(
    ("name", "tensor", "message"),
    [
        ("0.weight", np.full((44, 3), np.nan), '"0.weight" must hold finite floats'),
        ("1.bias", np.full(6, np.inf), '"1.bias" must hold finite floats'),
        ("0.bias", np.ones(3, int), '"0.bias" must hold finite floats'),
        ("0.weight", np.ones((40, 3)), "layer 0 needs 44 inputs"),
        ("0.bias", np.ones(1), "layer 0 needs"),
        ("1.weight", np.ones((3, 5)), "layer 1 needs 3 inputs and 6 outputs"),
        ("extra", np.ones(1), "is missing"),
    ],
)
def test_a_bad_tensor_is_refused(tmp_path, name, tensor, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, WEIGHTS | {name: tensor})


@pytest.mark.parametrize(
    ("kept", "message"),
    [
        ([], '"0.bias" is missing'),
        (["0.weight", "0.bias", "1.weight"], '"1.bias" is missing'),
        (["0.weight", "0.bias"], "6 outputs"),
    ],
)
def test_missing_tensors_are_refused(tmp_path, kept, message):
    with pytest.raises(InputError, match=f"1.safetensors: .*{message}"):
        load(tmp_path, {name: WEIGHTS[name] for name in kept})


def test_a_policy_must_state_its_rules(tmp_path):
    with pytest.raises(InputError, match="does not state the rules"):
        load(tmp_path, WEIGHTS, {"layout": "table-1"})
