"""`init`: a run that starts from the weights of a trained agent."""

import shutil

import numpy as np
import pytest

from splunk_agents import load_bot
from splunk_agents.networks.checkpoints import checkpoint_path, find_checkpoint, load_network
from splunk_agents.search.selective.features import STACKS
from splunk_env import InputError, Rules
from splunk_env.bots.protocol import fingerprint_of
from splunk_experiments import train, train_seeds
from splunk_experiments.training.planning import plan_run
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import Recipe
from splunk_experiments.training.user_settings import UserSettings
from support import DATA, TINY

QUICK_TD = {"method": "td", "rules": TINY, "steps": 8192, "eval_games": 2}
QUICK_PPO = {"rules": TINY, "steps": 512, "num_envs": 64, "batch_size": 128, "eval_games": 2}


def planned(**keywords):
    return plan_run(UserSettings(keywords))


def fingerprint(name):
    return fingerprint_of(load_bot(str(name), TINY))


@pytest.mark.parametrize(
    ("sample", "step", "quick"), [("run-1", 65_536, QUICK_PPO), ("run-2", 16_384, QUICK_TD)]
)
@pytest.mark.filterwarnings("ignore:.*was trained on")
def test_a_run_starts_from_another_and_then_does_without_it(tmp_path, sample, step, quick):
    source = shutil.copytree(DATA / sample, tmp_path / "source")
    quick = quick | {"rules": RunFolder(source).read_settings().rules}
    run = train(tmp_path / "run", init=source, **quick).folder
    assert RunFolder(run).read_settings().init == f"{source}@{step}"
    original, first, last = (
        load_network(find_checkpoint(*each)) for each in [(source,), (run, 0), (run,)]
    )
    assert_same_weights(first, original)
    with pytest.raises(AssertionError):
        assert_same_weights(last, original)

    shutil.rmtree(source)
    longer = quick | {"steps": 2 * quick["steps"]}
    assert train(run, resume=True, init=source, **longer).steps == longer["steps"]
    assert train(run, resume=True).steps == longer["steps"]
    with pytest.raises(InputError, match="the run has init = "):
        train(run, resume=True, init=f"{source}@0")


def assert_same_weights(network, other):
    ours, theirs = (getattr(each, "weights", None) or each.tensors() for each in (network, other))
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=0, atol=1e-12)


def test_seeds_and_a_run_stopped_before_its_first_checkpoint_start_from_it_too(tmp_path):
    source = shutil.copytree(DATA / "run-2", tmp_path / "source")
    (config := tmp_path / "config.toml").write_text('init = "source@8192"')
    out = tmp_path / "seeds"
    train_seeds(out, [1, 2], config=config, **QUICK_TD)
    finished = fingerprint(out / "seed-2")
    shutil.rmtree(out / "seed-2/checkpoints")
    (out / "seed-2/trainer.safetensors").unlink()
    alone = shutil.copytree(out / "seed-2", tmp_path / "alone")

    train(alone, resume=True)
    train_seeds(out, [1, 2], resume=True)
    assert fingerprint(alone) == fingerprint(out / "seed-2") == finished
    expected = load_network(checkpoint_path(source, 8192)).subnetworks
    assert load_network(checkpoint_path(alone, 0)).subnetworks == expected
    shutil.rmtree(source)
    assert train_seeds(out, [1, 2], config=config, resume=True).steps == 8192


@pytest.mark.parametrize(
    ("name", "rules", "played_as"),
    [
        ("TD", Rules(stacks=6, limit=25), Rules()),
        ("td", Rules.preset("hidden", deck="A2*345"), Rules.preset("hidden", jokers=True)),
        ("ppo", Rules.preset("hidden", limit=15), Rules.preset("hidden")),
        ("ppo-recall", Rules(jokers=True), Rules()),
    ],
)
def test_a_pretrained_agent_is_that_of_the_nearest_preset(name, rules, played_as):
    plan = planned(method=name.partition("-")[0], init=name, rules=rules)
    bot = load_bot(name, played_as)
    assert_same_weights(plan.initial_network, getattr(bot, "network", bot))
    assert (plan.settings.init, plan.settings.rules) == (name.lower(), rules)


def test_the_shape_and_its_defaults_come_from_the_agent():
    settings = planned(init="ppo-recall").settings
    first_bias = load_bot("ppo-recall").weights["0.bias"]
    assert (settings.view, settings.layers[0]) == ("recall", first_bias.size)
    assert settings.gamma == planned(view="recall").settings.gamma


def test_with_twice_the_stacks_each_stacks_rows_are_halved():
    original = load_bot("td").network
    learner = Learner(Rules(stacks=8), Recipe(), seed=0, total_steps=1)
    learner.start_from(original)
    before, after = (each.subnetworks["first"][0] for each in (original, learner.network()))
    assert np.array_equal(after[: STACKS.end], np.rint(before[: STACKS.end] / 2))
    assert np.array_equal(after[STACKS.end :], before[STACKS.end :])


def test_with_independent_draws_all_cards_weigh_the_same():
    learner = Learner(Rules(draws="independent"), Recipe(), seed=0, total_steps=1)
    learner.start_from(load_bot("td").network)
    assert (learner.network().card_weights == 1).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--init", "td"], "trained by td, and this run's method is ppo; train with --method td"),
        (["--init", "ppo", "--method", "td"], "train with --method ppo"),
        (["--init", "td", "--method", "td", "--width", 256], "width = 128, not 256"),
        (["--init", "ppo", "--layers", 8], "leave out layers"),
        (["--init", "ppo", "--view", "recall"], "view = table, not recall"),
        (["--init", DATA / "exploit-1"], "is for 2 stacks, and these rules have 4"),
        (["--init", "honest"], "give a run's folder"),
        (["--init", "td:depth=2", "--method", "td"], "plain name"),
        (["--init", f"{DATA / 'run-2'}:depth=2", "--method", "td"], 'leave out ":depth=2"'),
        (["--init", f"{DATA / 'run-2'}@5000", "--method", "td"], "the nearest is"),
        (["--init", DATA], "holds no checkpoints"),
        (["--init", "nowhere"], "no run or pretrained agent"),
        (["--init", ""], "no run or pretrained agent"),
    ],
)
def test_a_mismatch_is_refused(splunk, tmp_path, flags, message):
    assert message in splunk("train", "--out", tmp_path / "run", *flags).error
    assert not (tmp_path / "run").exists()
