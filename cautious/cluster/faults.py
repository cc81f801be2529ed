"""Which failures are the user's to mend, and which may pass by themselves."""

from ..errors import InputError

_LASTING_OS_ERRORS = (PermissionError, NotADirectoryError, IsADirectoryError, FileExistsError)
# pyarrow reports a cloud's failures as a plain OSError, with the code in the text.
_LASTING_CLOUD_CODES = (
    "ACCESS_DENIED",
    "INVALID_ACCESS_KEY_ID",
    "NO_SUCH_BUCKET",
    "SIGNATURE_DOES_NOT_MATCH",
    "PERMISSION_DENIED",
    "UNAUTHENTICATED",
    "AuthenticationFailed",
    "AuthorizationFailure",
    "AuthorizationPermissionMismatch",
    "ContainerNotFound",
)


class ClusterError(ConnectionError):
    """The cluster is out of reach or has lost its workers."""


class ClusterSetupError(InputError):
    """The cluster cannot run this job as it is set up. The job's finished work is still good."""


def is_bad_input(error: BaseException) -> bool:
    if isinstance(error, (InputError, *_LASTING_OS_ERRORS)):
        return True
    return isinstance(error, OSError) and any(code in str(error) for code in _LASTING_CLOUD_CODES)


def is_transient(error: BaseException) -> bool:
    """Whether trying again may help: trouble with a disk, the network or the cluster."""
    return isinstance(error, OSError) and not is_bad_input(error)
