"""Looking ahead on the recall view: a compiled `position`, its `evaluation`, and the `tree`."""
