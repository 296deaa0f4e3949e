import pytest

from splunk_experiments.matches.loop import play_group


@pytest.fixture
def jobs(monkeypatch):
    """The names in each job that is played."""
    played = []

    def play(group, report=None):
        played.extend(job.names for job in group)
        return play_group(group, report)

    monkeypatch.setattr("splunk_experiments.matches.jobs.play_group", play)
    return played
