"""Each op of the table in Verilog, by class. `W` is the width of the datapath.

`from` and `top` mask the operands' type and its sign bit. `ua` and `ub` are the operands zero-
extended, `sa` and `sb` sign-extended. The result is masked to its own type afterwards.
"""

from typing import NamedTuple

from cgra.backends.verilog import packed
from cgra.dfg.ops.table import OPS


class DatapathText(NamedTuple):
    """The Verilog of one class of ops, with an expression for each op in `results`.

    `shared` is the text that they draw on; `wires` are its names, used or not.
    The statements `before` and `after` stand round the choice of a result, which is `value`.
    """

    purpose: str
    shared: str
    wires: tuple[str, ...]
    results: dict[str, str]
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


OPERANDS = """\
wire [W-1:0] keep = ~({W{1'b1}} << result_bits);
wire [W-1:0] from = ~({W{1'b1}} << operand_bits);
wire [W-1:0] top = from ^ (from >> 1);
wire [W-1:0] ua = a & from;
wire [W-1:0] ub = b & from;
wire a_negative = |(a & top);
wire b_negative = |(b & top);
wire [W-1:0] sa = a_negative ? a | ~from : ua;
wire [W-1:0] sb = b_negative ? b | ~from : ub;

function [W-1:0] flag(input truth);
  flag = {{W - 1{1'b0}}, truth};
endfunction
"""
OPERAND_WIRES = ("op", "condition", "c", "sa", "sb")

_INT = """\
wire [W:0] sum = {1'b0, ua} + {1'b0, ub};
wire [W:0] difference = {1'b0, ua} - {1'b0, ub};
wire carries = |(sum & ~{1'b0, from});
wire below = difference[W];
wire less = a_negative == b_negative ? below : a_negative;
wire equal = ua == ub;
wire sum_overflows = a_negative == b_negative && |((a ^ sum[W-1:0]) & top);
wire difference_overflows = a_negative != b_negative && |((a ^ difference[W-1:0]) & top);
wire [W-1:0] saturated = a_negative ? top : from >> 1;
wire [5:0] count = ub[5:0] & {operand_bits > 32, 5'h1f};
// In the order of icmp's conditions, the first in the lowest bit.
wire [15:0] relations = {
  6'b0, !less, !less && !equal, less || equal, less,
  !below, !below && !equal, below || equal, below, !equal, equal
};

// A type's width need not be a power of two, so the count is reduced by long division.
function [W-1:0] funnel(input [W-1:0] high, low, by, input [6:0] bits, input left);
  integer i;
  reg [6:0] turn;
  begin
    turn = 0;
    for (i = W - 1; i >= 0; i = i - 1) begin
      turn = {turn[5:0], by[i]};
      if (turn >= bits) turn = turn - bits;
    end
    if (left) turn = bits - turn;
    funnel = (low >> turn) | (high << (bits - turn));
  end
endfunction

function [W-1:0] reversed(input [W-1:0] x);
  integer i;
  for (i = 0; i < W; i = i + 1) reversed[i] = x[W-1-i];
endfunction

function [W-1:0] swapped(input [W-1:0] x);
  integer i;
  begin
    swapped = 0;
    for (i = 0; i + 8 <= W; i = i + 8) swapped[W-8-i+:8] = x[i+:8];
  end
endfunction

function [W-1:0] ones(input [W-1:0] x);
  integer i;
  reg [6:0] n;
  begin
    n = 0;
    for (i = 0; i < W; i = i + 1) n = n + {6'b0, x[i]};
    ones = {{W - 7{1'b0}}, n};
  end
endfunction

function [W-1:0] trailing_zeros(input [W-1:0] x);
  integer i;
  reg [6:0] n;
  begin
    n = W[6:0];
    for (i = W - 1; i >= 0; i = i - 1) if (x[i]) n = i[6:0];
    trailing_zeros = {{W - 7{1'b0}}, n};
  end
endfunction
"""

_MAGNITUDES = """\
wire negative = is_signed && a_negative != b_negative;
wire [W-1:0] a_size = is_signed && a_negative ? -sa : ua;
wire [W-1:0] b_size = is_signed && b_negative ? -sb : ub;
"""

_MUL = f"""{_MAGNITUDES}\
wire [2*W-1:0] product = {{{{W{{1'b0}}}}, a_size}} * {{{{W{{1'b0}}}}, b_size}};
"""

_WIDE_MUL = """\
wire [W-1:0] x = is_signed ? sa : ua;
wire [W-1:0] y = is_signed ? sb : ub;
// A negative factor, read as unsigned, is 2**W too large. So one W by W array serves both kinds.
wire [W-1:0] excess = ({W{is_signed && a_negative}} & y) + ({W{is_signed && b_negative}} & x);
wire [2*W-1:0] product = {{W{1'b0}}, x} * {{W{1'b0}}, y} - {excess, {W{1'b0}}};
wire [2*W-1:0] upper = product >> operand_bits;
"""

_DIV = f"""{_MAGNITUDES}
// Restoring division, which gives the quotient and the remainder from one array.
function [W-1:0] divide(input [W-1:0] x, input [W-1:0] by, input remainder);
  integer i;
  reg [W:0] rest, reduced;
  begin
    rest = 0;
    for (i = W - 1; i >= 0; i = i - 1) begin
      rest = {{rest[W-1:0], x[i]}};
      reduced = rest - {{1'b0, by}};
      divide[i] = !reduced[W];
      if (!reduced[W]) rest = reduced;
    end
    if (remainder) divide = rest[W-1:0];
    if (by == 0) divide = 0;
  end
endfunction

function [W-1:0] signed_as(input is_negative, input [W-1:0] x);
  signed_as = is_negative ? -x : x;
endfunction
"""

# Ops whose one expression tells them apart by these wires share their hardware.
FLAGS: dict[str, dict[str, tuple[str, ...]]] = {
    "int": {"is_left": ("fshl",)},
    "mul": {"is_signed": ("smul_overflow",)},
    "wide_mul": {"is_signed": ("smul_high", "smul_wide")},
    "div": {"is_signed": ("sdiv", "srem"), "is_remainder": ("urem", "srem")},
}

_SPARE = "(W[6:0] - operand_bits)"
_QUOTIENT = (
    "signed_as(is_remainder ? is_signed && a_negative : negative,\n"
    "    divide(a_size, b_size, is_remainder))"
)
# These give a double, which is then rounded to the result's type.
_ROUNDED = {
    **{
        name: f"$realtobits(x {sign} y)"
        for name, sign in zip(("fadd", "fsub", "fmul", "fdiv"), "+-*/", strict=True)
    },
    **{name: f"$realtobits(${name}(x))" for name in ("sqrt", "floor", "ceil")},
    "ftrunc": "$realtobits(a_negative ? $ceil(x) : $floor(x))",
    "rint": "$realtobits(to_even(x)) | {a_negative, 63'd0}",
    "powi": "$realtobits(integer_power(x, b[31:0]))",
    **dict.fromkeys(("fpext", "fptrunc"), "$realtobits(x)"),
}
FLAGS["float"] = {"is_rounded": tuple(_ROUNDED)}

# The ops that call the C library, and their names there.
LIBRARY = {op.name: op.c_functions[0] for op in OPS.values() if op.calls_libm}


DATAPATHS = {
    "int": DatapathText(
        "Integer arithmetic and logic",
        _INT,
        (
            "carries",
            "sum_overflows",
            "difference_overflows",
            "saturated",
            "count",
            "is_left",
            "relations",
        ),
        {
            "add": "sum[W-1:0]",
            "sub": "difference[W-1:0]",
            "and": "a & b",
            "or": "a | b",
            "xor": "a ^ b",
            "shl": "a << count",
            "lshr": "ua >> count",
            "ashr": "$signed(sa) >>> count",
            "icmp": "flag(relations[condition[3:0]])",
            "select": "a[0] ? b : c",
            **dict.fromkeys(("zext", "trunc", "bitcast", "mov", "phi"), "ua"),
            "sext": "sa",
            "getelementptr": "a + (sb << trailing_zeros(c))",
            "smin": "less ? a : b",
            "smax": "less ? b : a",
            "umin": "below ? a : b",
            "umax": "below ? b : a",
            "abs": "a_negative ? -a : a",
            **dict.fromkeys(("fshl", "fshr"), "funnel(ua, ub, c & from, operand_bits, is_left)"),
            "ctpop": "ones(ua)",
            "ctlz": f"trailing_zeros((reversed(a) >> {_SPARE}) | ~from)",
            "cttz": "trailing_zeros(a | ~from)",
            "bswap": f"swapped(a) >> {_SPARE}",
            "bitreverse": f"reversed(a) >> {_SPARE}",
            "sadd_sat": "sum_overflows ? saturated : sum[W-1:0]",
            "ssub_sat": "difference_overflows ? saturated : difference[W-1:0]",
            "uadd_sat": "carries ? from : sum[W-1:0]",
            "usub_sat": "below ? {W{1'b0}} : difference[W-1:0]",
            "sadd_overflow": "flag(sum_overflows)",
            "ssub_overflow": "flag(difference_overflows)",
            "uadd_overflow": "flag(carries)",
            "usub_overflow": "flag(below)",
        },
    ),
    "mul": DatapathText(
        "An integer multiplier",
        _MUL,
        ("product", "negative"),
        {
            "mul": "product[W-1:0]",
            "umul_overflow": "flag(product > {{W{1'b0}}, from})",
            "smul_overflow": "flag(product > {{W{1'b0}}, negative ? top : from >> 1})",
        },
    ),
    "wide_mul": DatapathText(
        "An integer multiplier that keeps the whole product",
        _WIDE_MUL,
        ("upper",),
        {
            **dict.fromkeys(("smul_high", "umul_high"), "upper[W-1:0]"),
            **dict.fromkeys(("smul_wide", "umul_wide"), "product[W-1:0]"),
        },
    ),
    "div": DatapathText(
        "An integer divider. Division by zero gives 0",
        _DIV,
        (),
        dict.fromkeys(("udiv", "sdiv", "urem", "srem"), _QUOTIENT),
    ),
    "float": DatapathText(
        "Floating point, BEHAVIOURAL: a synthesis tool sees an empty module, to be replaced",
        "",
        ("r",),
        {
            **_ROUNDED,
            "fneg": "a ^ top",
            "fabs": "a & ~top",
            "copysign": "(a & ~top) | (b & top)",
            "fcmp": "flag(|(condition[3:0] & outcome(x, y)))",
            "minnum": "is_nan(x) || outcome(y, x) == LESS ? b : a",
            "maxnum": "is_nan(x) || outcome(x, y) == LESS ? b : a",
            "minimum": "is_nan(y) || !is_nan(x) && is_lower(y, x) ? b : a",
            "maximum": "is_nan(y) || !is_nan(x) && is_lower(x, y) ? b : a",
            "minimumnum": "is_nan(x) || is_lower(y, x) ? b : a",
            "maximumnum": "is_nan(x) || is_lower(x, y) ? b : a",
            "fptosi_sat": "saturated(x, 1)",
            "fptoui_sat": "saturated(x, 0)",
            "fptosi": "to_integer(x, result_bits <= 32, 0)",
            "fptoui": "to_integer(x, result_bits < 32, result_bits == 64)",
            "sitofp": "shortened(nearest(a_negative, a_negative ? -sa : sa, 0, computed))",
            "uitofp": "shortened(nearest(0, ua, 0, computed))",
            **{op: f"shortened(`CGRA_CALL({n}, single, p, q, r))" for n, op in enumerate(LIBRARY)},
        },
        before=(
            "{p, q, r} = HAS[op] ? {widened(a, given), widened(b, given), widened(c, given)} : 0;",
            "x = HAS[op] ? number(p, single) : 0.0;",
            "y = HAS[op] ? number(q, single) : 0.0;",
        ),
        after=(
            "if (is_rounded && op == OP_FPTRUNC) value = narrowed(value, wanted);",
            "else if (is_rounded) value = shortened(narrowed(value, computed));",
        ),
    ),
    "packed": DatapathText("Packed lanes", packed.ALU, packed.WIRES, packed.ALU_RESULTS),
    "packed_mul": DatapathText(
        "A multiplier for each lane", packed.MULTIPLIERS, packed.WIRES, packed.MULTIPLIER_RESULTS
    ),
}

_OUTCOMES = {"eq": 1, "gt": 2, "ge": 3, "lt": 4, "le": 5, "ne": 6, "rd": 7, "no": 0}


def condition_code(name: str, condition: str) -> int:
    """For fcmp, a bit for each outcome that satisfies it: equal, greater, less, unordered."""
    if name == "fcmp":
        return _OUTCOMES[condition[1:]] | 8 * (condition[0] == "u")
    return OPS[name].conditions.index(condition) if condition else 0
