"""Options as users type them."""

from son_core.errors import InputError


def pairs(options: list[str] | None) -> dict[str, str]:
    """Repeated NAME=VALUE options as a dictionary."""
    for option in options or ():
        if "=" not in option:
            raise InputError(f"{option!r} should have the form NAME=VALUE")
    return dict(option.split("=", 1) for option in options or ())
