"""Reads a network's file, with its external weights, and settles the shapes of its inputs."""

from collections.abc import Iterator, Mapping
from math import prod
from pathlib import Path

from google.protobuf.message import DecodeError

from cgra.errors import InputError
from cgra.files import read_bytes
from cgra.frontend.onnx.extra import onnx
from cgra.limits import MAX_NETWORK_BYTES, MAX_NETWORK_NODES, MAX_TENSOR_ELEMENTS
from cgra.wording import suggestion

_EXPORT_AGAIN = "export the network again; with Git LFS, run `git lfs pull`"


def read_network(path: Path, dimensions: Mapping[str, int]) -> onnx.ModelProto:
    """With all weights loaded, fixed extents in its inputs, and only the nodes that matter."""
    model = _parsed(path)
    _load_weights(model, path)
    _drop_unused(model.graph)
    _fix_inputs(model.graph, dimensions, path)
    _require_modest_tensors(model, path)
    return model


def weight_files(path: Path) -> list[Path]:
    """Those beside the network that it names. One that is missing gets its message on loading."""
    named = (path.parent / _location(each) for each in _external(_parsed(path).graph))
    return [each for each in dict.fromkeys(named) if each.is_file()]


def shape_of(value: onnx.ValueInfoProto) -> tuple[int, ...]:
    return tuple(each.dim_value for each in value.type.tensor_type.shape.dim)


def _parsed(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.load_model_from_string(read_bytes(path, MAX_NETWORK_BYTES))
    except DecodeError:
        raise InputError(f"{path}: this is no ONNX file, or a damaged one", _EXPORT_AGAIN) from None
    graph = model.graph
    if not (graph.node and graph.output and model.opset_import):
        raise InputError(f"{path}: this file has no whole network in it", _EXPORT_AGAIN)
    if len(graph.node) > MAX_NETWORK_NODES:
        raise InputError(
            f"{path}: it has {len(graph.node):,} nodes, and the limit is {MAX_NETWORK_NODES:,}"
        )
    # Protobuf gives bytes for a name that is not UTF-8.
    if not all(isinstance(name, str) and "\0" not in name for name in _names(graph)):
        raise InputError(f"{path}: a name in it is not plain UTF-8 text", _EXPORT_AGAIN)
    return model


def _names(graph: onnx.GraphProto) -> Iterator[object]:
    for value in (*graph.input, *graph.output):
        yield value.name
        yield from (each.dim_param for each in value.type.tensor_type.shape.dim)
    for node in graph.node:
        yield from (node.name, node.op_type, node.domain, *node.input, *node.output)
    for tensor in _weights(graph):
        yield tensor.name
        yield from (each.value for each in tensor.external_data)


def _weights(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    in_nodes = (each.t for node in graph.node for each in node.attribute if each.HasField("t"))
    return [*graph.initializer, *in_nodes]


def _external(graph: onnx.GraphProto) -> list[onnx.TensorProto]:
    return [each for each in _weights(graph) if each.data_location == onnx.TensorProto.EXTERNAL]


def _location(tensor: onnx.TensorProto) -> str:
    return next((each.value for each in tensor.external_data if each.key == "location"), "")


def _load_weights(model: onnx.ModelProto, path: Path) -> None:
    size = model.ByteSize() + sum(each.stat().st_size for each in weight_files(path))
    if size > MAX_NETWORK_BYTES:
        raise InputError(
            f"{path}: with its weights it is larger than the limit of {MAX_NETWORK_BYTES >> 20} MiB"
        )
    for tensor in _external(model.graph):
        location = _location(tensor)
        try:
            # The library refuses a location outside the folder.
            onnx.external_data_helper.load_external_data_for_tensor(tensor, str(path.parent))
        except (OSError, ValueError, onnx.checker.ValidationError) as error:
            raise InputError(
                f"{path}: cannot read the weights '{tensor.name}' from '{location}': {error}",
                "keep the file of weights beside the network, as it was exported",
            ) from None
        tensor.data_location = onnx.TensorProto.DEFAULT
        tensor.ClearField("external_data")


def _drop_unused(graph: onnx.GraphProto) -> None:
    """Nodes that lead to no output, stated shapes, and weights that are listed as inputs too."""
    needed = {each.name for each in graph.output}
    made = {name: node for node in graph.node for name in node.output if name}
    waiting = list(needed)
    while waiting:
        if node := made.get(waiting.pop()):
            waiting += set(node.input) - needed
            needed.update(node.input)
    for at in reversed(range(len(graph.node))):
        if needed.isdisjoint(filter(None, graph.node[at].output)):
            del graph.node[at]
    weights = {each.name for each in graph.initializer}
    for at in reversed(range(len(graph.input))):
        if graph.input[at].name in weights:
            del graph.input[at]
    graph.ClearField("value_info")
    for value in graph.output:
        value.type.tensor_type.ClearField("shape")


def _fix_inputs(graph: onnx.GraphProto, dimensions: Mapping[str, int], path: Path) -> None:
    """A dimension with no name goes by its input and position, as in `x[0]`.

    One that only ever stands before an input's other axes is a batch, and 1 unless it is given.
    """
    known: dict[str, None] = {}
    no_batches: set[str] = set()
    for value in graph.input:
        if not value.type.tensor_type.HasField("shape"):
            raise InputError(
                f"{path}: the input '{value.name}' is no tensor of a stated rank",
                "export the network with the shapes of its inputs",
            )
        extents = value.type.tensor_type.shape.dim
        for axis, extent in enumerate(extents):
            if extent.dim_value > 0:
                continue
            name = extent.dim_param or f"{value.name}[{axis}]"
            known[name] = None
            if axis > 0 or len(extents) == 1:
                no_batches.add(name)
            extent.dim_value = min(dimensions.get(name, 1), MAX_TENSOR_ELEMENTS + 1)
    for name in dimensions:
        if name not in known:
            hint = suggestion(name, known) or "all its extents are fixed, so leave the key out"
            raise InputError(f"dimensions.{name}: {path} has no such dynamic dimension", hint)
    if missing := [name for name in known if name in no_batches and name not in dimensions]:
        example = ", ".join(f"{name if name.isidentifier() else repr(name)}: 1" for name in missing)
        raise InputError(
            f"{path}: its inputs leave the extent of {', '.join(map(repr, missing))} open",
            f"set the key `dimensions`, as in `dimensions: {{{example}}}`",
        )


def _require_modest_tensors(model: onnx.ModelProto, path: Path) -> None:
    """Before anything runs. Inference leaves out what it cannot tell, and the runtime judges."""
    try:
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
        graph = model.graph
    for value in (*graph.input, *graph.value_info, *graph.output):
        require_modest(value.name, shape_of(value), path)


def require_modest(name: str, shape: tuple[int, ...], path: Path) -> None:
    if prod(shape) > MAX_TENSOR_ELEMENTS:
        raise InputError(
            f"{path}: the tensor '{name}' has more than {MAX_TENSOR_ELEMENTS:,} elements",
            "use a smaller batch or a smaller input",
        )
