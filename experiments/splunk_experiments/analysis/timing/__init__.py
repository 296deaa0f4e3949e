"""When to call: the study behind `splunk timing`, and its report."""
