"""The format number that every stored file carries."""

from splunk_env.support.errors import InputError, shown


def check_format(found: object, current: int) -> None:
    """Refuse a file unless the format number `found` in it is from 1 to the `current` one."""
    if found is None:
        raise InputError(f'"format" is missing; it should be {current}')
    if type(found) is not int or found < 1:
        raise InputError(f'"format" is {shown(found)}, not a format number; it should be {current}')
    if found > current:
        raise InputError(f"format {found} is newer than this version reads; upgrade splunk-env")
