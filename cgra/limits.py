"""Every limit on input. Each is far above real use; past it, input is refused at once."""

MAX_FILE_BYTES = 256 << 20

MAX_YAML_BYTES = 8 << 20
MAX_YAML_DEPTH = 64
# Counted with every alias expanded.
MAX_YAML_VALUES = 2_000_000
MAX_EXTENDS = 32

MAX_GRID_SIDE = 256
# A set of them is one word in the code generator.
MAX_SEQUENCED_PES = 64
MAX_PES = 4096
MAX_CONTEXTS = 4096
MAX_REGISTERS = 128
MAX_CHANNELS = 16
MAX_LATENCY = 256
MAX_SIGNALS = 400_000
# The inputs of all of a fabric's multiplexers together.
MAX_MUX_INPUTS = 20_000_000

MAX_DOT_BYTES = 16 << 20
MAX_GRAPH_NODES = 20_000
MAX_DISTANCE = 1024

MAX_COMPILE_SECONDS = 300
# A helper that is larger than this, with its own helpers inlined, stays a call.
MAX_INLINED_INSTRUCTIONS = 200_000
# One memcpy, memmove or memset in a loop.
MAX_LOOP_COPY_BYTES = 256

# A network's file with its external weights, all of which become C.
MAX_NETWORK_BYTES = 64 << 20
MAX_NETWORK_NODES = 10_000
# Offsets into a tensor pass through floats, which are exact up to this.
MAX_TENSOR_ELEMENTS = 1 << 24

MAX_TRIALS = 10_000
MAX_UNROLL = 256
# In a nest that is transformed, before and after.
MAX_NEST_STATEMENTS = 20_000
# In one loop, the pairs of a store and another access to its array.
MAX_ACCESS_PAIRS = 300_000
MAX_TRACE_CYCLES = 100_000

MAX_GRAPH_EDGES = 200_000
MAX_DRAWN_NODES = 3000
# Different attribute names in one DOT file.
MAX_DOT_ATTRIBUTES = 256
# Of a value that the host computes, as written in a graph.
MAX_EXPRESSION_DEPTH = 100

# Of a custom op in a model, and of each table that a custom op reads.
MAX_BODY_STEPS = 1000
MAX_TABLE_ENTRIES = 4096

MAX_SWEEP_POINTS = 20_000

# What `cgra rtl` writes for its testbench.
MAX_TESTBENCH_BYTES = 16 << 20
MAX_TESTBENCH_LINES = 4_000_000

MAX_PASSES = 1000

# One argument or global, and all the inputs of one run together.
MAX_ARRAY_BYTES = 1 << 30
MAX_INPUT_BYTES = 2 << 30
# A kernel's heap blocks and local arrays at any one time, in bytes and in number.
MAX_HEAP_BYTES = 2 << 30
MAX_OBJECTS = 2_000_000
# Each file that a kernel writes, and its standard output.
MAX_OUTPUT_BYTES = 256 << 20
# After a mismatch, this many executed ops are searched for the first that differs.
MAX_DIAGNOSED_OPS = 2_000_000
