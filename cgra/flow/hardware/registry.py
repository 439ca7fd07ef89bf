"""The bundled back ends."""

from cgra.errors import InputError
from cgra.flow.hardware.backend import Backend
from cgra.flow.hardware.openedge import OpenEdgeBackend
from cgra.flow.hardware.verilog import VerilogBackend
from cgra.models.schema import Model

# The first that suits a model is taken.
BACKENDS: list[Backend] = [OpenEdgeBackend(), VerilogBackend()]


def backend_for(model: Model, name: str | None = None) -> Backend:
    """With a `name`, only that one will do."""
    suited = [backend for backend in BACKENDS if backend.suits(model)]
    for backend in suited:
        if name in (None, backend.name):
            return backend
    raise InputError(
        f"model '{model.name}' has no back end for {name or 'its hardware'}",
        f"`cgra build` writes its files for {suited[0].name}" if suited else "",
    )
