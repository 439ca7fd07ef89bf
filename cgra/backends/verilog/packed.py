"""The packed ops in Verilog: a function for each kind of op and each width of lane.

The functions work on 64 bits and loop over the lanes that the datapath has, so one text serves
every width. `operand_bits` is the width of a lane, and `result_bits` that of the word.
"""

from string import Template

from cgra.dfg.ops.packed import LANE_BITS, LANEWISE

_WORDS = """\
wire [W+63:0] a_padded = {64'd0, a & keep};
wire [W+63:0] b_padded = {64'd0, b & keep};
wire [W+63:0] c_padded = {64'd0, c & keep};
wire [63:0] x = a_padded[63:0], y = b_padded[63:0], z = c_padded[63:0];
"""
WIRES = ("a_padded", "b_padded", "c_padded")

_ALU = """\
function [W-1:0] lanewise$L(input [63:0] left, right, input [3:0] relation);
  integer i;
  reg [63:0] lanes;
  reg [$L-1:0] p, q, lane, limit;
  reg [$L:0] sum, difference;
  reg differ, below, less, equal;
  reg [15:0] relations;
  begin
    lanes = 0;
    for (i = 0; i + $L <= W; i = i + $L) begin
      p = left[i+:$L];
      q = right[i+:$L];
      sum = {1'b0, p} + {1'b0, q};
      difference = {1'b0, p} - {1'b0, q};
      differ = p[$L-1] != q[$L-1];
      below = difference[$L];
      less = differ ? p[$L-1] : below;
      equal = p == q;
      limit = {p[$L-1], {$L - 1{!p[$L-1]}}};
      relations = {
        6'b0, !less, !less && !equal, less || equal, less,
        !below, !below && !equal, below || equal, below, !equal, equal
      };
      lane = 0;
      case (op)
        OP_PACKED_ADD: if (HAS[OP_PACKED_ADD]) lane = sum[$L-1:0];
        OP_PACKED_SUB: if (HAS[OP_PACKED_SUB]) lane = difference[$L-1:0];
        OP_PACKED_SHL: if (HAS[OP_PACKED_SHL]) lane = p << q[4:0];
        OP_PACKED_LSHR: if (HAS[OP_PACKED_LSHR]) lane = p >> q[4:0];
        OP_PACKED_ASHR: if (HAS[OP_PACKED_ASHR]) lane = $$signed(p) >>> q[4:0];
        OP_PACKED_SMIN: if (HAS[OP_PACKED_SMIN]) lane = less ? p : q;
        OP_PACKED_SMAX: if (HAS[OP_PACKED_SMAX]) lane = less ? q : p;
        OP_PACKED_UMIN: if (HAS[OP_PACKED_UMIN]) lane = below ? p : q;
        OP_PACKED_UMAX: if (HAS[OP_PACKED_UMAX]) lane = below ? q : p;
        OP_PACKED_ABS: if (HAS[OP_PACKED_ABS]) lane = p[$L-1] ? -p : p;
        OP_PACKED_SADD_SAT: if (HAS[OP_PACKED_SADD_SAT])
          lane = !differ && sum[$L-1] != p[$L-1] ? limit : sum[$L-1:0];
        OP_PACKED_SSUB_SAT: if (HAS[OP_PACKED_SSUB_SAT])
          lane = differ && difference[$L-1] != p[$L-1] ? limit : difference[$L-1:0];
        OP_PACKED_UADD_SAT: if (HAS[OP_PACKED_UADD_SAT]) lane = sum[$L-1:0] | {$L{sum[$L]}};
        OP_PACKED_USUB_SAT: if (HAS[OP_PACKED_USUB_SAT]) lane = difference[$L-1:0] & {$L{!below}};
        OP_PACKED_ICMP: if (HAS[OP_PACKED_ICMP]) lane = {$L{relations[relation]}};
        default: ;
      endcase
      lanes[i+:$L] = lane;
    end
    lanewise$L = lanes[W-1:0];
  end
endfunction

// Bit 0 of `kind` takes the high half, and bit 1 extends with zeros.
function [W-1:0] extend$L(input [63:0] word, input [6:0] bits, input [1:0] kind);
  integer i;
  reg [63:0] half, lanes;
  begin
    half = !kind[0] ? word : bits[6] ? word >> 32 : bits[5] ? word >> 16 : word >> 8;
    lanes = 0;
    for (i = 0; 2 * (i + $L) <= W; i = i + $L)
      lanes[2*i+:2*$L] = {{$L{!kind[1] && half[i+$L-1]}}, half[i+:$L]};
    extend$L = lanes[W-1:0];
  end
endfunction

// Bit 0 of `kind` clamps to the signed range, and bit 1 to the unsigned one.
function [31:0] halves$L(input [63:0] word, input [1:0] kind);
  integer i;
  reg [2*$L-1:0] p;
  reg negative;
  begin
    halves$L = 0;
    for (i = 0; 2 * (i + $L) <= W; i = i + $L) begin
      p = word[2*i+:2*$L];
      negative = p[2*$L-1];
      if (kind[0] && p[2*$L-1:$L-1] != {$L + 1{negative}})
        halves$L[i+:$L] = {negative, {$L - 1{!negative}}};
      else if (kind[1] && p[2*$L-1:$L] != 0) halves$L[i+:$L] = {$L{!negative}};
      else halves$L[i+:$L] = p[$L-1:0];
    end
  end
endfunction

function [W-1:0] narrow$L(input [63:0] low, high, input [6:0] bits, input [1:0] kind);
  reg [63:0] lanes;
  begin
    lanes = {32'd0, halves$L(high, kind)};
    lanes = bits[6] ? lanes << 32 : bits[5] ? lanes << 16 : lanes << 8;
    lanes = lanes | {32'd0, halves$L(low, kind)};
    narrow$L = lanes[W-1:0];
  end
endfunction

function [W-1:0] shuffle$L(input [63:0] first, second, control);
  integer i;
  reg [63:0] source, lanes;
  begin
    lanes = 0;
    for (i = 0; (i + 1) * $L <= W; i = i + 1) begin
      source = (control[4*i+3] ? second : first) >> $L * control[4*i+:3];
      lanes[i*$L+:$L] = source[$L-1:0];
    end
    shuffle$L = lanes[W-1:0];
  end
endfunction
"""

_MULTIPLIERS = """\
// Of a dot product, `kind` is 0 if both factors are signed, 1 if neither is and 2 if the first is.
// Of a scaled product, its bits say: unsigned, clamped, rounded.
function [W-1:0] multiply$L(input [63:0] left, right, third, input [2:0] kind);
  integer i;
  reg [63:0] lanes, total;
  reg signed [$L:0] p, q;
  reg signed [2*$L+1:0] product, scaled;
  reg [2*$L+1:0] half;
  reg [4:0] count;
  reg scales, negative;
  begin
    lanes = 0;
    total = 0;
    scales = HAS[OP_PACKED_SCALE] && op == OP_PACKED_SCALE;
    count = scales ? third[4:0] & 5'd$LAST_BIT : 5'd0;
    half = {{2 * $L + 1{1'b0}}, scales && kind[2]} << count >> 1;
    for (i = 0; i + $L <= W; i = i + $L) begin
      p = {!kind[0] && left[i+$L-1], left[i+:$L]};
      q = {!kind[0] && (scales || !kind[1]) && right[i+$L-1], right[i+:$L]};
      product = p * q;
      total = total + {{62 - 2 * $L{product[2*$L+1]}}, product};
      scaled = (product + $$signed(half)) >>> count;
      negative = scaled[2*$L+1];
      lanes[i+:$L] = scaled[$L-1:0];
      if (scales && kind[1] && kind[0] && scaled[2*$L+1:$L] != 0) lanes[i+:$L] = {$L{1'b1}};
      if (scales && kind[1] && !kind[0] && scaled[2*$L+1:$L-1] != {$L + 3{negative}})
        lanes[i+:$L] = {negative, {$L - 1{!negative}}};
    end
    if (HAS[OP_PACKED_DOT] && op == OP_PACKED_DOT) lanes = third + total;
    if (HAS[OP_PACKED_DOT_SUB] && op == OP_PACKED_DOT_SUB) lanes = third - total;
    multiply$L = lanes[W-1:0];
  end
endfunction
"""


def _for_each_width(template: str) -> str:
    texts = (Template(template).substitute(L=lane, LAST_BIT=2 * lane - 1) for lane in LANE_BITS)
    return "\n".join(
        [
            _WORDS,
            "// A datapath below 64 bits leaves the functions' high bits unused.",
            "/* verilator lint_off UNUSED */",
            *texts,
            "/* verilator lint_on UNUSED */\n",
        ]
    )


def _call(function: str, arguments: str) -> str:
    narrow, wide = (f"{function}{lane}({arguments})" for lane in LANE_BITS)
    return f"operand_bits == {LANE_BITS[0]} ? {narrow}\n    : {wide}"


ALU = _for_each_width(_ALU)
ALU_RESULTS = {
    **{
        f"packed_{name}": _call("lanewise", "x, y, condition[3:0]")
        for name in (*LANEWISE, "icmp")
        if name != "mul"
    },
    "packed_select": "(a & b) | (~a & c)",
    "packed_extend": _call("extend", "x, result_bits, condition[1:0]"),
    "packed_narrow": _call("narrow", "x, y, result_bits, condition[1:0]"),
    "packed_shuffle": _call("shuffle", "x, y, z"),
}
MULTIPLIERS = _for_each_width(_MULTIPLIERS)
MULTIPLIER_RESULTS = dict.fromkeys(
    ("packed_mul", "packed_scale", "packed_dot", "packed_dot_sub"),
    _call("multiply", "x, y, z, condition[2:0]"),
)
