"""Settings for a process that does nothing but our work. A caller's process is left as it is."""

import gc
import os

# Importing and compiling make many objects and little garbage. By default, Python looks for some
# after every 700.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def configure_process() -> None:
    """The libraries heed their settings only if they are imported after this."""
    # We multiply no matrices, and the idle threads of numpy's BLAS spin when it loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic would read the metadata of every installed package to look for them.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def collect_after_job() -> None:
    """For a process that does many. Their garbage would pile up, and make each fork slower.

    The oldest generation is mostly modules and caches, and takes long to search.
    """
    gc.collect(1)
