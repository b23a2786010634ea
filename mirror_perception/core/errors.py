"""Failures that a user can act on. Programs print these as one line, without a traceback."""


class MirrorPerceptionError(Exception):
    """Base of every expected failure."""


class InputError(MirrorPerceptionError):
    """A frame, file or setting cannot be used."""


class ModelError(MirrorPerceptionError):
    """A model cannot be found, prepared or run."""


class CameraInfoError(InputError):
    """No camera info fits the images."""


class DepthUnitError(InputError):
    """Depth is implausible in the unit that it is taken to be in."""


class MotionLostError(InputError):
    """A surface may be in view, but the pose that would say where is lost."""


class TooSlowError(ModelError):
    """The newest segmentation is too old to trust."""
