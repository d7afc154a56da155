"""Why something was not done. No message quotes the screen, since omni may say it aloud."""

from typing import Any

from omni_core.errors import InvalidInput, OmniError


class Refused(OmniError):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class BusError(OmniError):
    """A D-Bus call failed, or was not answered."""


class NoAnswer(BusError):
    """What was asked for may have been done all the same."""


def failure(error: OmniError) -> dict[str, Any]:
    usual = "ToolInputError" if isinstance(error, InvalidInput) else "ToolError"
    doubt = {"uncertain": True} if isinstance(error, NoAnswer) else {}
    return {
        "error": error.code if isinstance(error, Refused) else usual,
        "message": str(error),
        **doubt,
    }
