"""`splunk rate` without `--games`, its opponent `search`, and its plot."""

import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from splunk_agents import load_bot
from splunk_env.support.progress import Progress
from splunk_experiments import rate_checkpoints, read_tournament
from splunk_experiments.matches.loop import Job, play_job
from splunk_experiments.runs.workers import Workers
from splunk_experiments.stats.independent_ratings import rate_independent
from splunk_experiments.stats.scores import Z_95
from splunk_experiments.tournaments.focused import focused_schedule, rated_tables
from splunk_experiments.tournaments.quick_duels import play_with_duels
from splunk_experiments.tournaments.rating_curve import plot_curve
from splunk_experiments.training import charts
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.td import duels
from support import DATA

OPPONENTS = ["honest", "random", "threshold", "search"]
ELO_PER_LOG_ODDS = 400 / np.log(10)


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(DATA / "run-2", tmp_path / "run")


def schedule_of(checkpoints, runs=1):
    names = [[f"{run}@{index}" for index in range(checkpoints)] for run in range(runs)]
    return focused_schedule(names, OPPONENTS, checkpoints_search=True)


def deal_outcomes(score):
    """The probabilities of the pentanomial, if a deal's two games are independent."""
    return [(1 - score) ** 2, 0, 2 * score * (1 - score), 0, score**2]


@pytest.mark.parametrize("checkpoints", [2, 5, 6, 7, 12, 13])
def test_well_played_links_lead_to_the_last_checkpoint_and_none_is_left_out(checkpoints):
    links = [meeting for meeting in schedule_of(checkpoints) if "@" in meeting.names[1]]
    assert len({name for link in links for name in link.names}) == checkpoints
    reached = {"0@0"}
    for link in links:
        if link.names[0] in reached and len(link.deals) > 400:
            reached.add(link.names[1])
    assert f"0@{checkpoints - 1}" in reached


def test_no_two_pairings_share_a_deal():
    deals = [deal for meeting in schedule_of(13, runs=3) for deal in meeting.deals]
    assert len(set(deals)) == len(deals)


def test_one_pairing_gives_the_textbook_rating():
    counts = np.array([[400, 0, 3200, 0, 6400]])  # 20,000 independent games, with a score of 0.8
    elo, (low, high) = rate_independent(np.array([[1, 0]]), counts, 0, np.array([0.3]))
    margin = ELO_PER_LOG_ODDS * Z_95 / np.sqrt(20_000 * 0.8 * 0.2)
    assert elo == pytest.approx([0, ELO_PER_LOG_ODDS * np.log(4)], abs=0.1)
    assert high - elo == pytest.approx([0, margin], rel=0.01)
    assert elo - low == pytest.approx([0, margin], rel=0.01)


@pytest.mark.parametrize("lucky_games", [0, 0.015])
def test_the_intervals_hold_the_truth_95_times_in_100(lucky_games):
    """With `lucky_games`, the baselines beat any checkpoint that often, which Elo cannot model."""
    checkpoint_elos = [250, 750, 1150, 1400, 1550, 1850, 1950, 2050, 2200]
    true_elo = {f"0@{index}": elo for index, elo in enumerate(checkpoint_elos)}
    true_elo |= {"honest": 0, "random": -900, "threshold": 50, "search": 1600}
    meetings = schedule_of(len(checkpoint_elos))
    probabilities = []
    for meeting in meetings:
        first, second = meeting.names
        score = expit((true_elo[first] - true_elo[second]) / ELO_PER_LOG_ODDS)
        if second in ("honest", "threshold"):
            score *= 1 - lucky_games
        probabilities.append(deal_outcomes(score))
    deals = np.array([len(meeting.deals) for meeting in meetings])
    names = list(true_elo)
    pairs = np.array([[names.index(name) for name in meeting.names] for meeting in meetings])
    weights = np.array([meeting.weight for meeting in meetings])

    def rated(counts):
        return rate_independent(pairs, counts, names.index("honest"), weights)

    truth = np.array(list(true_elo.values()))
    if lucky_games:  # The truth is then the fit to endless games.
        truth = rated(1000 * deals[:, None] * np.array(probabilities)).elo
    rng = np.random.default_rng(0)
    held = []
    for _ in range(300):
        low, high = rated(rng.multinomial(deals, probabilities)).interval
        held.append((low <= truth) & (truth <= high))
    coverage = np.mean(held, axis=0)[: len(checkpoint_elos)]
    assert 0.92 < coverage.mean() < 0.98
    assert coverage.min() > 0.9


def test_a_checkpoint_that_took_no_point_has_a_bound():
    meetings = schedule_of(3)
    all_lost = [50, 0, 0, 0, 0]
    even = [10, 0, 30, 0, 10]
    counts = np.array([all_lost if each.names[0] == "0@0" else even for each in meetings])
    standings = rated_tables(meetings, counts).standings
    assert standings[standings["bound"] != ""][["bot", "bound"]].to_numpy().tolist() == [
        ["0@0", "upper"]
    ]


def test_by_default_the_games_are_unequal_and_are_played_once(splunk, tmp_path, jobs):
    run = shutil.copytree(DATA / "run-1", tmp_path / "run")
    rules = tmp_path / "short.toml"  # Some games of this small run would last 5,000 turns.
    rules.write_text(
        'bases = "down"\ncaller = "opponent"\nstacks = 2\nlimit = 9\n'
        'deck = "AA2233445566"\nmax_turns = 60'
    )
    equal = rate_checkpoints(run, rules, games=400)
    rate = ["rate", run, "--rules", rules]
    rows = splunk(*rate, "--workers", 1, "--json").json["checkpoints"]
    for row, (_, reference) in zip(rows, equal.iterrows(), strict=True):
        low, high = row["interval"]
        assert low < reference["high"]
        assert reference["low"] < high
        assert row["score/honest"] == pytest.approx(reference["score/honest"], abs=0.1)

    pairings = pd.read_csv(run / "ratings/elo_pairings.csv")
    games = pairings.groupby("opponent")["games"].max()
    assert games["random"] < games["honest"]
    assert read_tournament(run / "ratings").games == 400

    jobs.clear()
    assert splunk(*rate, "--workers", 1, "--json").json["checkpoints"] == rows
    assert jobs == []
    on_every_core = splunk(*rate, "--out", tmp_path / "again", "--json")
    assert on_every_core.json["checkpoints"] == rows
    assert "seed = 0, not 1" in splunk(*rate, "--seed", 1).error


def test_only_an_agent_with_recall_meets_search(tmp_path):
    assert "score/search" not in rate_checkpoints(DATA / "run-1", games=2, out=tmp_path / "table")
    with_recall = DATA / "exploit-1/training"
    assert "score/search" in rate_checkpoints(with_recall, games=2, out=tmp_path / "recall")


def test_a_td_run_meets_search_and_is_drawn_on_the_learning_curves_axis(run, monkeypatch):
    drawn = []
    monkeypatch.setattr(charts, "save_plot", lambda path, axes: drawn.append(axes))
    charts.draw_curve(run / "curve.png", pd.read_csv(run / "log.csv").to_dict("records"), "")
    [learning_curve] = drawn
    no_opponents = pd.DataFrame(columns=["bot", "elo", "low", "high", "bound"])
    curve = rate_checkpoints(run, games=2)
    assert "score/search" in curve
    ratings = plot_curve(curve, no_opponents, "")
    assert ratings.get_xscale() == learning_curve.get_xscale() == "symlog"
    assert ratings.get_xlim() == learning_curve.get_xlim()
    assert ratings.get_xticks().tolist() == learning_curve.get_xticks().tolist()


def test_duels_and_ordinary_jobs_give_the_results_of_the_ordinary_loop(run):
    rules = RunFolder(run).read_settings().rules
    trained = load_bot(f"{run}:depth=1", rules)
    jobs = []
    for name in (f"{run}@0:depth=1", "search", "honest"):
        bots = trained, load_bot(name, rules)
        jobs += Job(rules, 0, range(1000), bots, ("trained", name)).legs()

    played = list(play_with_duels(jobs, Workers(), Progress("", None, "games", shown=False)))
    assert sorted(job.names for job, _ in played) == sorted(job.names for job in jobs)
    for job, leg in played:
        ordinary = play_job(job)
        for field in ("half_points", "turns"):
            ours, theirs = getattr(leg, field), getattr(ordinary, field)
            assert np.array_equal(ours, theirs) == ("honest" in job.names)
            standard_error = np.hypot(ours.std(), theirs.std()) / np.sqrt(len(job.deals))
            assert abs(ours.mean() - theirs.mean()) <= 4 * standard_error


def test_a_td_runs_duels_are_stored_and_played_once(run, monkeypatch):
    first = rate_checkpoints(run, games=None)
    monkeypatch.delattr(duels, "play_from_seat")
    pd.testing.assert_frame_equal(rate_checkpoints(run, games=None), first)
