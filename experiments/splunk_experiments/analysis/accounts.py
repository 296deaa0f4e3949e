"""`PlayerReview`, under the name by which `training` imports it."""

from splunk_experiments.analysis.reviewing.results import PlayerReview

__all__ = ["PlayerReview"]
