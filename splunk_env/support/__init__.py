"""Plumbing that knows nothing about Splunk: errors, files, progress, RAM and compiling."""
