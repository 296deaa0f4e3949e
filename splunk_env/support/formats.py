"""The format number that every stored file carries."""

from splunk_env.support.errors import InputError, shown


def check_format(found: object, current: int) -> None:
    """Refuse a stored file whose format number this version cannot read."""
    if type(found) is not int or found < 1:
        fault = "is missing" if found is None else f"is {shown(found)}, not a format number"
        raise InputError(f'"format" {fault}; it should be {current}')
    if found > current:
        raise InputError(f"format {found} is newer than this version reads; upgrade splunk-env")
