"""Errors that users read: each has a cause, a remedy and an exit status."""


class HwflowError(Exception):
    """Base of every error that hwflow reports without a traceback."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return f"{self.cause}\n{self.remedy}"


class InputError(HwflowError):
    """A config, a file or an argument is wrong."""

    exit_status = 2


class ToolError(HwflowError):
    """An external program, a download or a device failed."""


class CheckError(HwflowError):
    """A result failed its check: a mismatch, an overflowed budget, missed timing."""
