"""hem's statuses as exceptions."""


class Error(RuntimeError):
    """A call has failed. The text has the cause and the remedy."""

    __module__ = "hem"
    status = ""  # as hem.h spells it, such as "HEM_ERR_PEER"


class ArgumentError(Error, ValueError):
    """An argument is wrong, and nothing was done."""

    __module__ = "hem"
    status = "HEM_ERR_ARGUMENT"


def error_for(status: str, text: str) -> Error:
    error = (ArgumentError if status == ArgumentError.status else Error)(text)
    error.status = status
    return error
