"""The libraries of the extra `onnx`, or the message that says how to get them."""

import os

from cgra.errors import InputError

# ONNX Runtime reads this when it is loaded. A user's run is nobody else's business.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

try:
    import onnx
    import onnxruntime
except ImportError as error:
    raise InputError(
        f"a network in ONNX needs the package '{error.name}'",
        "install cgra with its extra: pip install '.[onnx]'",
    ) from None

onnxruntime.disable_telemetry_events()

__all__ = ["onnx", "onnxruntime"]
