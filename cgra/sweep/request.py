"""A point as the bytes that travel to a worker."""

import pickle
from collections.abc import Callable

from cgra.flow.formats.serial import digest
from cgra.flow.parcel import Parcel
from cgra.flow.store.cache import code_digest
from cgra.sweep.outcome import PointOutcome

# A job to run as it is, or a function that runs one and keeps more of it.
PointWork = Parcel | Callable[[], PointOutcome]

_PACKAGES = ("cgra", "cgra.mapper", "cgra.models", "cgra.sim")


def _version() -> bytes:
    return digest([code_digest(package) for package in _PACKAGES]).encode()


def make_request(work: PointWork) -> bytes:
    return _version() + pickle.dumps(work)


def open_request(request: bytes) -> PointWork:
    """Another version's figures would be saved as ours, and compared with them."""
    if not request.startswith(_version()):
        raise RuntimeError("the worker has another version of cgra; install the same everywhere")
    work: PointWork = pickle.loads(request.removeprefix(_version()))
    return work
