"""A model that Stable-Baselines3 has saved, as a file bot."""

import zipfile
from pathlib import Path


def is_model(path: Path) -> bool:
    """Whether `path` is an archive with the members that SB3 saves."""
    try:
        with zipfile.ZipFile(path) as archive:
            return {"data", "policy.pth"} <= set(archive.namelist())
    except (OSError, ValueError, zipfile.BadZipFile):
        return False
