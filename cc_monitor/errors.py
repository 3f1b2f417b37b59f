"""Expected failures. Their messages are written for users and name the cause."""


class MonitorError(Exception):
    """Base of every failure that is not a bug."""


class InputError(MonitorError):
    """A recording, data set or output path cannot be used."""


class FrameError(InputError):
    """One frame cannot be scored. The next one may be fine."""


class FormatError(FrameError):
    """The frame is of a kind that cannot be scored, as the rest of its stream will be."""


class SettingsError(MonitorError):
    """A setting has a value that is not allowed."""


class ModelError(MonitorError):
    """A model folder or its backbone is missing, damaged or too new."""


class BackboneMissing(ModelError):
    """The backbone is not on this machine, and cannot be downloaded."""


class BackendError(MonitorError):
    """A back end cannot run here, or gives wrong results."""


def first_line(error: BaseException) -> str:
    """A library's complaint, short enough to quote."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
