"""The exceptions and warnings that users see."""


class ModelError(ValueError):
    """The model cannot be fitted as written."""


class DataError(ValueError):
    """The data cannot be used as they are."""


class ConvergenceWarning(UserWarning):
    """The chains have not converged, so the estimates may be wrong."""
