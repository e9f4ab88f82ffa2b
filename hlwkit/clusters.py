"""Many machines, through Dask distributed."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager

from hlwkit.errors import HlwkitError, InputError
from hlwkit.version import __version__

_PATIENCE = 10


@contextmanager
def cluster(address: str) -> Iterator[Executor]:
    """Connect to a Dask scheduler, and yield an executor to pass as `jobs`."""
    try:
        from distributed import Client
    except ImportError:
        raise HlwkitError("a cluster needs the `cluster` extra: pip install '.[cluster]'") from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _PATIENCE)
            versions = set(client.run(_version).values())
        except TimeoutError:
            raise HlwkitError(f"the scheduler at {address} has no workers") from None
        except ImportError:
            versions = set()
        if versions != {__version__}:
            raise HlwkitError(
                f"every worker at {address} needs hlwkit {__version__}, or results could differ"
            )
        yield client.get_executor(pure=False)


def _version() -> str:
    return __version__
