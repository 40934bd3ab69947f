"""Errors that reach the user as one line naming the cause and the remedy."""


class Failure(Exception):
    """The work could not be done."""

    exit_code = 1


class UsageError(Failure):
    """The command line or the settings are wrong."""

    exit_code = 2
