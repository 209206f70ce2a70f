"""The error that people, not programmers, are meant to read."""


class InputError(Exception):
    """Something a person supplied cannot be used. The message is one sentence that names the cause."""
