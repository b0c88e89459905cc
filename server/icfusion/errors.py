"""Every error that icfusion raises on purpose. Each message names the cause."""


class IcfusionError(Exception):
    """The root of the tree."""


class InputError(IcfusionError):
    """A frame or an option is unusable; `field` says which."""

    def __init__(self, field: str, cause: str) -> None:
        super().__init__(field, cause)
        self.field = field
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.field}: {self.cause}"


class TooLargeError(InputError):
    """An input is over a stated limit."""


class NotFoundError(InputError):
    """There is no such thing."""


class UnknownCameraError(NotFoundError):
    """The cameras file has no camera of this name."""

    @classmethod
    def named(cls, camera: str) -> UnknownCameraError:
        return cls("camera", f"the cameras file has no {camera!r}")


class ConflictError(InputError):
    """The request is sound, but the state of a camera or a file does not allow it now."""


class OutdatedError(InputError):
    """An edit is for settings that someone else has changed since."""


class BusyError(IcfusionError):
    """The server cannot take this now. It is worth sending again."""


class ConfigError(IcfusionError):
    """A setting, a cameras file or a recipe is wrong."""


class WrongKeyError(ConfigError):
    """A key of a file has a wrong value. Whoever has the file's text can add the line."""

    def __init__(self, keys: tuple[str | int, ...], cause: str) -> None:
        super().__init__(keys, cause)
        self.keys = keys
        self.cause = cause

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.keys))}: {self.cause}"


class CalibrationError(IcfusionError):
    """The frames or points do not settle the alignment."""


class DatasetError(IcfusionError):
    """A data set cannot be read as it is."""


class ModelError(IcfusionError):
    """A model file or a checkpoint is missing, damaged or of the wrong kind."""


class BackendError(IcfusionError):
    """A back end cannot run here, or failed while running."""


class SelfCheckError(BackendError):
    """An engine runs, but its numbers are wrong."""
