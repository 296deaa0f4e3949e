"""Labelling each experiment by the settings in which it differs from the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from splunk_env.rules import Rules
from splunk_experiments.training.comparison.experiments import Experiment
from splunk_experiments.training.registry import method_of
from splunk_experiments.training.settings import TrainSettings

_MAX_FULL_LIST = 3  # With more differences than this, labels leave out the defaults.

Differences = dict[str, object]
"""An experiment's values for the settings and rule options that differ, by name."""


def differences(experiment: Experiment, experiments: Sequence[Experiment]) -> Differences:
    """Return the settings of `experiment` in which the `experiments` do not all agree.

    The method and the rules are compared among all of them. Any other setting is compared within
    one method, since a name such as `learning_rate` means something else in another.
    """
    if experiment.settings is None:
        return {}
    method = experiment.settings.method
    everyone = [_values_of(other) for other in experiments]
    same_method = [values for values in everyone if values.get("method") == method]
    shared_names = {"method", *asdict(experiment.settings.rules)}

    different = {}
    for name, value in _values_of(experiment).items():
        rivals = everyone if name in shared_names else same_method
        if any(values[name] != value for values in rivals if name in values):
            different[name] = value
    return different


def labels(experiments: Sequence[Experiment]) -> list[str]:
    """Return a different label for each experiment, such as `learning_rate=0.004, seed=2`.

    The folder's name stands in where the settings are unknown, or do not tell two apart.
    """
    listed = [differences(experiment, experiments) for experiment in experiments]
    is_crowded = max(map(len, listed)) > _MAX_FULL_LIST
    descriptions = [
        _description(experiment.settings, different, omit_defaults=is_crowded)
        for experiment, different in zip(experiments, listed, strict=True)
    ]
    uses = Counter(descriptions)
    result = []
    for experiment, description in zip(experiments, descriptions, strict=True):
        if not description:
            result.append(experiment.name)
        elif uses[description] > 1:
            result.append(f"{description} in {experiment.name}")
        else:
            result.append(description)
    return result


def as_typed(value: object) -> str:
    """Write a setting's value briefly, much as it is typed in a TOML file."""
    if isinstance(value, tuple):
        return f"[{','.join(map(as_typed, value))}]"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value)


def _values_of(experiment: Experiment) -> dict[str, object]:
    """Every known setting and rule option. An experiment of several seeds has no one `seed`."""
    if experiment.settings is None:
        return {}
    values = dict(vars(experiment.settings))
    rules = asdict(values.pop("rules"))
    if len(experiment.runs) > 1:
        del values["seed"]
    return {"method": values.pop("method"), **rules, **values}


def _description(
    settings: TrainSettings | None, different: Differences, *, omit_defaults: bool
) -> str:
    """Put the differences into words.

    Omitting the defaults keeps a label short when, for example, `view="recall"` has changed ten
    other settings.
    """
    if settings is not None and omit_defaults:
        chosen = _chosen_names(settings)
        different = {name: value for name, value in different.items() if name in chosen}
        if not different:
            return "defaults"
    return ", ".join(f"{name}={as_typed(value)}" for name, value in different.items())


def _chosen_names(settings: TrainSettings) -> set[str]:
    """Name the method, and each setting and rule option that does not have its default."""
    default_rules = asdict(Rules())
    chosen = {"method"}
    for name, value in asdict(settings.rules).items():
        if value != default_rules[name]:
            chosen.add(name)
    # A default can depend on the other settings, as many of PPO's depend on `view`.
    for name, value in vars(settings).items():
        others = {other: held for other, held in vars(settings).items() if other != name}
        if value != getattr(method_of(settings).defaults_for(others), name):
            chosen.add(name)
    return chosen
