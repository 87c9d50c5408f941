"""Failures that the user can act on. Each message is a sentence that says what is wrong, where, and what to do."""


class NewsvaneError(Exception):
    """An expected failure. The command prints it without a traceback and exits with 1."""


class UsageError(NewsvaneError):
    """A wrong call or setting. The command exits with 2."""
