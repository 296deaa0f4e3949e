"""What a reader must know before comparing the experiments' numbers, as sentences."""

from collections.abc import Iterator, Sequence

from splunk_experiments.training.comparison.experiments import Experiment
from splunk_experiments.training.registry import method_of


def caveats(experiments: Sequence[Experiment]) -> list[str]:
    """Return every caveat that applies to these experiments."""
    return [
        *_about_rules(experiments),
        *_about_methods(experiments),
        *_about_progress(experiments),
        *_about_intervals(experiments),
    ]


def _about_rules(experiments: Sequence[Experiment]) -> Iterator[str]:
    rules = dict.fromkeys(each.settings.rules for each in experiments if each.settings)
    if len(rules) > 1:
        listed = "; ".join(map(str, rules))
        yield f"Scores under different rules are not comparable. These runs played: {listed}."
    unknown = [each.name for each in experiments if each.settings is None]
    if unknown and len(experiments) > 1:
        yield (
            f"No settings are stored for {', '.join(unknown)}. "
            "The scores are comparable only if the rules were the same."
        )


def _about_methods(experiments: Sequence[Experiment]) -> Iterator[str]:
    known = [each.settings for each in experiments if each.settings]
    methods = {settings.method: method_of(settings) for settings in known}
    if len(methods) > 1:
        summaries = "; ".join(f"{name} {method.summary}" for name, method in methods.items())
        yield f"Compare methods by seconds, because their steps differ: {summaries}."
    for name, method in methods.items():
        if method.scoring_depth is not None:
            yield (
                f"The {name} agents were scored at depth {method.scoring_depth}. "
                "By default they search deeper."
            )


def _about_progress(experiments: Sequence[Experiment]) -> Iterator[str]:
    for experiment in experiments:
        steps = experiment.log[-1]["steps"]
        if any(run.log[-1]["steps"] > steps for run in experiment.runs):
            yield (
                f"{experiment.name} is shown up to step {steps:,}, "
                "the last checkpoint that all of its seeds have."
            )
        elif experiment.settings is not None and not experiment.finished:
            yield (
                f"{experiment.name} is unfinished, "
                f"at step {steps:,} of {experiment.settings.steps:,}."
            )


def _about_intervals(experiments: Sequence[Experiment]) -> Iterator[str]:
    if any(len(experiment.runs) == 1 for experiment in experiments):
        yield (
            "The interval of a single run covers only the luck of its scoring games. "
            "Another seed may differ by more."
        )
