"""`splunk compare`, on logs that are written by hand and on those that the releases wrote."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats

from splunk_env import InputError
from splunk_experiments import compare
from splunk_experiments.training.comparison.figure import draw_comparison
from splunk_experiments.training.run_folder import write_log
from splunk_experiments.training.user_settings import UserSettings
from support import DATA

STEPS = (0, 100, 200, 400)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_run(folder, scores=(0.1, 0.4, 0.6, 0.7), *, pace=1.0, has_settings=True, **settings):
    """Write a run with these scores against `honest`, where `None` means that it was not played."""
    folder = Path(folder)
    folder.mkdir(parents=True)
    if has_settings:
        text = UserSettings({"steps": STEPS[-1], **settings}).resolve().to_toml()
        (folder / "settings.toml").write_text(text, encoding="utf-8")
    log = []
    for steps, score in zip(STEPS, scores, strict=False):
        row = {"steps": steps, "seconds": 1 + pace * steps / 100}
        for opponent, value in {"random": 0.9, "honest": score, "half-trained": 0.5}.items():
            if value is not None:
                row[f"score/{opponent}"] = value
                row[f"low/{opponent}"] = value - 0.01
                row[f"high/{opponent}"] = value + 0.01
        log.append(row)
    if log:
        write_log(folder / "log.csv", log)
    return folder


def labels_of(*runs):
    return compare(runs).table["label"].tolist()


def test_one_command_gives_the_table_and_the_figure(splunk, jobs):
    write_run("a", learning_rate=0.001)
    write_run("b", (0.1, 0.2, 0.3, 0.35), learning_rate=0.002)
    for seed in (1, 2, 3):
        write_run(f"seeds/seed-{seed}", seed=seed, learning_rate=0.003)

    printed = splunk("compare", "a", "b", "seeds", "--out", "out").out
    assert "learning_rate=0.002" in printed
    assert "0.340 to 0.360" in printed
    assert Path("out/comparison.png").read_bytes().startswith(b"\x89PNG")
    table = pd.read_csv("out/comparison.csv")
    assert table["run"].tolist() == ["a", "b", "seeds"]
    assert table["seeds"].tolist() == [1, 1, 3]
    assert table["setting/learning_rate"].tolist() == [0.001, 0.002, 0.003]
    assert table["score/honest"].tolist() == pytest.approx([0.7, 0.35, 0.7])
    assert set(pd.read_csv("out/curves.csv")["opponent"]) == {"random", "honest"}

    document = splunk("compare", "a", "b", "--against", "Honest", "--json").json
    assert [row["score/honest"] for row in document["table"]] == [0.7, 0.35]
    assert [point["score"] for point in document["curves"]][-4:] == [0.1, 0.2, 0.3, 0.35]
    assert jobs == []


def test_seeds_give_a_mean_with_students_interval():
    finals = [0.5, 0.56, 0.59]
    for seed, final in enumerate(finals):
        write_run(f"seeds/seed-{seed}", (0.1, 0.2, 0.3, final), pace=seed + 1, seed=seed)
    [row] = compare("seeds").table.to_dict("records")
    interval = stats.ttest_1samp(finals, 0).confidence_interval()
    assert row["score/honest"] == pytest.approx(0.55)
    assert (row["low/honest"], row["high/honest"]) == pytest.approx(tuple(interval))
    assert row["seconds"] == 9


def test_a_mean_leaves_out_whatever_one_seed_lacks():
    write_run("seeds/seed-1", (0.1, None, 0.6, 0.7), seed=1)
    write_run("seeds/seed-2", (0.3, 0.4, 0.8), seed=2)
    write_run("seeds/seed-3", (), seed=3)
    with pytest.warns(UserWarning, match="seed-3 is left out"):
        comparison = compare("seeds", against="honest")
    assert comparison.curves["steps"].tolist() == [0, 200]
    assert comparison.curves["score"].tolist() == pytest.approx([0.2, 0.7])
    assert comparison.table["finished"].tolist() == [False]
    assert "up to step 200" in comparison.caveats[0]


def test_an_unfinished_run_shows_no_older_score_as_its_last(splunk):
    write_run("a", (0.1, 0.4, None))
    [row] = splunk("compare", "a", "--json").json["table"]
    assert (row["steps"], row["finished"], row["score/honest"]) == (200, False, None)
    assert "unfinished, at step 200 of 400" in splunk("compare", "a").out


def test_a_sweep_is_split_into_its_experiments():
    write_run("sweep/high-1", entropy=0.2, seed=1)
    write_run("sweep/high-2", entropy=0.2, seed=2)
    write_run("sweep/low", entropy=0.1)
    write_run("sweep/none/seed-1", entropy=0, seed=1)
    write_run("sweep/none/seed-2", entropy=0, seed=2)
    Path("sweep/notes").mkdir()
    table = compare("sweep").table
    assert table["run"].tolist() == ["sweep/{high-1,high-2}", "sweep/low", "sweep/none"]
    assert table["label"].tolist() == ["entropy=0.2", "entropy=0.1", "entropy=0.0"]
    assert table["seeds"].tolist() == [2, 1, 2]


def test_copies_of_one_seed_are_not_averaged():
    write_run("runs/a")
    write_run("runs/b")
    assert labels_of("runs") == ["runs/a", "runs/b"]
    with pytest.warns(UserWarning, match="given twice"):
        assert labels_of("runs/a", "runs/b/../a") == ["runs/a"]


def test_labels_say_only_what_differs():
    plain = write_run("plain")
    assert labels_of(plain) == ["plain"]
    assert labels_of(plain, write_run("other", seed=5)) == ["seed=0", "seed=5"]
    assert labels_of(plain, write_run("td", method="td")) == ["method=ppo", "method=td"]
    assert labels_of(plain, write_run("recall", view="recall")) == ["defaults", "view=recall"]
    assert labels_of(plain, write_run("small", layers=[8]), write_run("copy")) == [
        "layers=[32,32] in plain",
        "layers=[8]",
        "layers=[32,32] in copy",
    ]


def test_different_rules_are_labelled_and_pointed_out():
    comparison = compare([write_run("a"), write_run("b", rules={"limit": 25})])
    assert comparison.table["label"].tolist() == ["limit=21", "limit=25"]
    assert "different rules" in comparison.caveats[0]
    assert not any("rules" in caveat for caveat in compare(["a", write_run("c")]).caveats)


def test_the_runs_of_both_releases_are_compared():
    comparison = compare([DATA / "run-1", DATA / "run-2"], "out")
    table = comparison.table
    assert table["score/honest"].tolist() == [0.591, 0.65]
    assert table["score/search"].isna().tolist() == [True, False]
    assert table["scored_at_depth"].tolist() == [pd.NA, 1]
    caveats = " ".join(comparison.caveats)
    assert "by seconds" in caveats
    assert "depth 1" in caveats


def test_a_callbacks_log_needs_no_settings():
    for name in ("dqn/seed-2", "dqn/seed-10", "mine/a2c", "mine/trpo"):
        write_run(name, has_settings=False)
    comparison = compare(["dqn", "mine", write_run("ppo")])
    assert comparison.table["label"].tolist() == ["dqn", "mine/a2c", "mine/trpo", "ppo"]
    assert comparison.table["seeds"].tolist() == [2, 1, 1, 1]
    assert comparison.table["finished"].isna().tolist() == [True, True, True, False]
    assert "No settings are stored for dqn" in comparison.caveats[0]


def test_the_figure_draws_each_score_against_steps_and_seconds():
    comparison = compare([write_run("_a", pace=2), write_run("b", (0.2, None, 0.3))])
    figure = draw_comparison(comparison.table, comparison.curves, comparison.caveats, "title")
    by_steps, by_seconds = figure.axes[2:]
    assert "honest" in by_steps.get_ylabel()
    assert by_steps.lines[1].get_xydata().tolist() == [[0, 0.2], [200, 0.3]]
    assert by_seconds.lines[0].get_xydata().tolist() == [[1, 0.1], [3, 0.4], [5, 0.6], [9, 0.7]]
    [legend] = figure.subfigs[0].legends
    assert [text.get_text() for text in legend.get_texts()] == ["_a", "b"]


@pytest.mark.skipif(os.name == "nt", reason="Windows forbids such names")
def test_odd_names_stay_text(splunk):
    names = ["=1+1", "$\\frac$ [red]", "\x1b[2J\n漢", os.fsdecode(b"\xff")]
    for name in names:
        write_run(name, (0.5,))
    ran = splunk("compare", *names, "--out", "out")
    assert ran.status == 0, ran.err
    assert "[red]" in ran.out
    assert "\x1b" not in ran.out
    assert pd.read_csv("out/comparison.csv")["run"][0] == "'=1+1"


def test_only_an_earlier_comparison_is_replaced(splunk):
    compare(write_run("a", (0.5,)), "out", against="honest")
    compare(write_run("b", (0.5,)), "out", against="honest")
    assert pd.read_csv("out/comparison.csv")["run"].tolist() == ["b"]
    Path("out/curves.csv").write_text("my own work")
    assert "--force" in splunk("compare", "a", "--out", "out").error
    assert pd.read_csv("out/comparison.csv")["run"].tolist() == ["b"]
    assert splunk("compare", "a", "--out", "out", "--against", "honest", "--force").status == 0
    assert "is a file" in splunk("compare", "a", "--out", "a/log.csv").error


def test_bad_input_is_refused(splunk):
    write_run("a")
    shutil.copytree(DATA / "tournament-2", "cup")
    assert "does not exist" in splunk("compare", "a", "b").error
    assert "is a file" in splunk("compare", "a/log.csv").error
    assert "no training log" in splunk("compare", "cup").error
    assert 'did you mean "honest"' in splunk("compare", "a", "--against", "honst").error
    assert splunk("compare").status == 2
    for arguments in ({"runs": []}, {"runs": [3]}, {"runs": "a", "against": [None]}):
        with pytest.raises(InputError, match="must be"):
            compare(**arguments)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("epoch,loss\n1,2\n", "no column steps"),
        ("steps,seconds\n1,2\n", "no scores"),
        ("steps,seconds\n1,nan\n", "line 2: seconds must be a number"),
        ("steps,seconds\n1,2,3\n", "more cells"),
        ("steps,seconds,score/a,low/a,high/a\n1,2,0.5\n", "low/a must be a number"),
    ],
)
def test_a_damaged_log_is_refused(splunk, text, complaint):
    (write_run("a") / "log.csv").write_text(text)
    assert complaint in splunk("compare", "a").error
