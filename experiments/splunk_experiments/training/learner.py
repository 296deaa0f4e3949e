"""What the run loop asks of a method of learning."""

from splunk_env.support.errors import InputError


class Diverged(InputError):
    """The weights are no longer usable numbers."""
