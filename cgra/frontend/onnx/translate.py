"""From a network's file to its C, and to what the flow has to know of its layers."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cgra.digraph import Digraph
from cgra.errors import InputError
from cgra.files import read_bytes
from cgra.frontend.kernel import Source, StandIn
from cgra.frontend.network import Layer, Network, StoredTensor
from cgra.frontend.onnx.builder import NetworkBuilder, NetworkNode, WrittenLayer
from cgra.frontend.onnx.extra import onnx, onnxruntime
from cgra.frontend.onnx.layers.copying import copy
from cgra.frontend.onnx.ops import KEEPING_SCALES, KNOWN_OPS, translate_node
from cgra.frontend.onnx.program import FUNCTION, Listing
from cgra.frontend.onnx.reading import read_network, require_modest, weight_files
from cgra.frontend.onnx.reference import Reference
from cgra.frontend.onnx.scaling import Output
from cgra.frontend.onnx.tensors import BYTES, FLOAT, Buffer, Tensor
from cgra.frontend.translation import Translation
from cgra.limits import MAX_NETWORK_BYTES
from cgra.wording import counted

_STANDARD = ("", "ai.onnx")
# ONNX Runtime's quantiser writes its ops on bytes in this domain.
_DOMAINS = (*_STANDARD, "com.microsoft")
# Shapes are fixed, so these give constants.
_OF_SHAPES = ("Shape", "Size")
_DYNAMIC_QUANTISATION = {"ConvInteger", "DynamicQuantizeLinear", "MatMulInteger"}


def fingerprint(source: Source) -> list[str]:
    weights = (read_bytes(each, MAX_NETWORK_BYTES) for each in weight_files(source.path))
    digests = (hashlib.sha256(each).hexdigest() for each in weights)
    return [onnx.__version__, onnxruntime.__version__, *digests]


def translate(source: Source) -> Translation:
    path = source.path
    function = re.sub(r"[^\w.-]", "_", path.stem)
    if source.entry or source.function not in (None, function):
        key = "entry" if source.entry else "function"
        raise InputError(f"{key}: {path} is a network, which runs as a whole", "leave that key out")
    model = read_network(path, source.dimensions)
    inputs = [each.name for each in model.graph.input]
    outputs = list(dict.fromkeys(each.name for each in model.graph.output))
    nodes = _nodes(model, path)
    varying = _varying(nodes, inputs)
    _require_known([node for node in nodes if varying.intersection(node.outputs)], path)
    reference = Reference(model, path)
    reading = (node for node in nodes if node.op not in _OF_SHAPES)
    readers = Counter([*outputs, *(name for node in reading for name in node.inputs)])
    builder = NetworkBuilder(path, reference, reference.samples(), readers)
    _require_usable(builder, nodes, inputs, outputs, varying)

    buffers = {name: _input(builder, name) for name in inputs}
    # Weights that are huge or not finite become such constants in the C.
    with np.errstate(all="ignore"):
        for node in nodes:
            if varying.intersection(node.outputs) or _keeps_scales(builder, node):
                translate_node(builder, node)
        for name in outputs:
            buffers[name] = _output(builder, name, buffers.values())
    listing = builder.program.listing(
        [buffers[name] for name in inputs], [buffers[name] for name in outputs], _prefix(buffers)
    )
    variables = {**listing.names, **{buffer: name for name, buffer in buffers.items()}}
    layers = tuple(_layer(builder, each, listing, variables) for each in builder.layers)
    parameters = {
        listing.names[buffer]: {
            "name": name,
            "shape": builder.samples[name].shape or (1,),
            "is_exact": True,
            "default": _random(builder, name, nodes) if name in inputs else {"fill": "zeros"},
        }
        for name, buffer in buffers.items()
    }
    facts = {"name": function, "network": Network(layers, listing.text)}
    files = tuple(str(each.absolute()) for each in weight_files(path))
    return Translation(StandIn(listing.text), FUNCTION, parameters, facts, files)


def _nodes(model: onnx.ModelProto, path: Path) -> list[NetworkNode]:
    """In an order in which they can run. Some tools leave that to the reader."""
    opset = max(
        (each.version for each in model.opset_import if each.domain in _STANDARD), default=0
    )
    protos = list(model.graph.node)
    maker = {name: at for at, node in enumerate(protos) for name in node.output if name}
    reads = ((name, at) for at, node in enumerate(protos) for name in node.input)
    edges = ((maker[name], at) for name, at in reads if name in maker)
    graph = Digraph(range(len(protos)), edges)
    if cycle := graph.find_cycle():
        names = " -> ".join(f"'{_node(protos[at], opset, path).name}'" for at in cycle)
        raise InputError(f"{path}: the nodes {names} form a cycle", "export the network again")
    order = graph.topological_order(key=lambda at: at)
    return [_node(protos[at], opset, path) for at in order]


def _node(proto: onnx.NodeProto, opset: int, path: Path) -> NetworkNode:
    name = proto.name or next(filter(None, proto.output))
    try:
        given = {each.name: onnx.helper.get_attribute_value(each) for each in proto.attribute}
    except ValueError:
        raise InputError(f"{path}: the node '{name}' has a damaged attribute") from None
    attributes = {
        key: value.decode(errors="replace") if isinstance(value, bytes) else value
        for key, value in given.items()
    }
    op = proto.op_type if proto.domain in _DOMAINS else f"{proto.domain}.{proto.op_type}"
    return NetworkNode(name, op, tuple(proto.input), tuple(proto.output), attributes, opset, proto)


def _varying(nodes: Sequence[NetworkNode], inputs: Iterable[str]) -> set[str]:
    """The tensors that are no constants. A subgraph may read any, and a random op differs."""
    varying = set(inputs)
    for node in nodes:
        has_graph = any(each.HasField("g") for each in node.proto.attribute)
        is_random = node.op.startswith("Random") or node.op in ("Bernoulli", "Multinomial")
        reads = node.op not in _OF_SHAPES and varying.intersection(node.inputs)
        if reads or has_graph or is_random:
            varying.update(filter(None, node.outputs))
    return varying


def _keeps_scales(builder: NetworkBuilder, node: NetworkNode) -> bool:
    return node.op in KEEPING_SCALES and builder.samples[node.outputs[0]].dtype == FLOAT


def _require_known(nodes: Sequence[NetworkNode], path: Path) -> None:
    unknown: dict[str, list[str]] = {}
    for node in nodes:
        if node.op not in KNOWN_OPS:
            unknown.setdefault(node.op, []).append(node.name)
    if not unknown:
        return
    listed = (
        f"{op} (node '{first}'{f' and {len(more)} more' if more else ''})"
        for op, (first, *more) in unknown.items()
    )
    hint = "docs/networks.md lists the ops; `onnx.utils.extract_model` cuts out the part before one"
    if _DYNAMIC_QUANTISATION.intersection(unknown):
        hint = "quantise the network statically, as `quantize_static` of onnxruntime does"
    count = counted(len(unknown), "op")
    raise InputError(f"{path}: cannot translate {count}: {', '.join(listed)}", hint)


def _require_usable(
    builder: NetworkBuilder,
    nodes: Sequence[NetworkNode],
    inputs: Sequence[str],
    outputs: Sequence[str],
    varying: set[str],
) -> None:
    path = builder.path
    for name in outputs:
        if name in inputs or name not in varying:
            raise InputError(
                f"{path}: no layer computes the output '{name}' from the inputs",
                "remove that output",
            )
    indices = {node.outputs[0] for node in nodes if node.op == "ArgMax"}
    for node in nodes:
        if node.op in KEEPING_SCALES and node.inputs[0] in indices:
            indices.add(node.outputs[0])
    for name, sample in builder.samples.items():
        if name not in varying or not (builder.readers[name] or name in inputs):
            continue
        require_modest(name, sample.shape, path)
        if not sample.size:
            raise InputError(f"{path}: the tensor '{name}' is empty", "check `dimensions`")
        if sample.dtype not in (FLOAT, *BYTES) and name not in indices:
            raise InputError(
                f"{path}: the tensor '{name}' is of {sample.dtype}",
                "export the network in float32, or quantise it to int8 or uint8",
            )


def _input(builder: NetworkBuilder, name: str) -> Buffer:
    sample = builder.samples[name]
    tensor = Tensor.new(sample.shape, sample.dtype)
    builder.define(name, tensor)
    return tensor.buffer


def _output(builder: NetworkBuilder, name: str, taken: Iterable[Buffer]) -> Buffer:
    """The last layer writes into the argument itself, if its layout is the network's."""
    sample = builder.samples[name]
    tensor = builder.tensor(name)
    # A buffer that is padded relies on its initial values.
    is_padded = any(
        each.op == "Pad" and each.result.buffer is tensor.buffer for each in builder.layers
    )
    is_free = tensor.buffer not in taken and not is_padded
    is_checked = any(each.output == name for each in builder.layers)
    if is_free and tensor.type == sample.dtype and tensor.is_whole_buffer:
        if not is_checked:
            builder.layers.append(WrittenLayer(name, "output", name, tensor))
        return tensor.buffer
    result = Tensor.new(sample.shape, sample.dtype)
    with builder.layer(name, "output", name, result):
        copy(builder.program, tensor, Output(result))
    return result.buffer


def _prefix(arguments: Iterable[str]) -> str:
    """For the global arrays, whose names stand beside the arguments' in a result."""
    prefix = "tensor_"
    while any(name.startswith(prefix) for name in arguments):
        prefix += "_"
    return prefix


def _layer(
    builder: NetworkBuilder, layer: WrittenLayer, listing: Listing, variables: Mapping[Buffer, str]
) -> Layer:
    def stored(tensor: Tensor) -> StoredTensor:
        layout = tensor.shape, tensor.strides, tensor.offset
        return StoredTensor(variables[tensor.buffer], *layout, tensor.scale, tensor.zero)

    own = {each.buffer for call in layer.calls for each in call.written}
    read = (each for call in layer.calls for each in call.read if each.buffer not in own)
    return Layer(
        name=layer.name,
        op=layer.op,
        lines=tuple(listing.lines[call] for call in layer.calls),
        inputs=tuple(stored(each) for each in read if each.buffer.values is None),
        result=stored(layer.result),
        output=layer.output,
        output_type=builder.samples[layer.output].dtype.name,
        multiply_adds=layer.multiply_adds,
        # The cache gives a float back, and a kernel's digest must not change with that.
        amplification=float(layer.amplification),
        tiled_lines=tuple(listing.lines[call] for call in layer.calls if call.is_tiled_for_bytes),
    )


def _random(builder: NetworkBuilder, name: str, nodes: Sequence[NetworkNode]) -> dict[str, Any]:
    """Bytes take all their values, and floats all that the network's first quantisation tells."""
    type = builder.samples[name].dtype
    if type in BYTES:
        return {"range": [int(np.iinfo(type).min), int(np.iinfo(type).max)]}
    for node in nodes:
        if node.op == "QuantizeLinear" and node.inputs[0] == name:
            limits = np.iinfo(builder.samples[node.outputs[0]].dtype)
            scale = builder.samples[node.inputs[1]].item(0)
            zero = builder.samples[node.inputs[2]].item(0) if node.input(2) else 0
            return {"range": [(limits.min - zero) * scale, (limits.max - zero) * scale]}
        if node.op in KEEPING_SCALES and node.inputs[0] == name:
            name = node.outputs[0]
    return {"range": [-1.0, 1.0]}
