// Verilog's `real` is a double. A float's sum, product, quotient and root are exact when they are
// computed as doubles and rounded again. Small floats compute as floats, and are rounded once more.
localparam [3:0] EQUAL = 1, GREATER = 2, LESS = 4, UNORDERED = 8;
localparam real TWO_TO_32 = 4294967296.0;
localparam [1:0] HALF = 0, BFLOAT = 1, FLOAT = 2, DOUBLE = 3;
// The formats of the result, of the operands, and of the result before its last rounding.
wire [1:0] of_16_bits = condition[4] ? BFLOAT : HALF;
wire [1:0] wanted = result_bits == 64 ? DOUBLE : result_bits == 32 ? FLOAT : of_16_bits;
wire [1:0] of_operands = operand_bits == 64 ? DOUBLE : operand_bits == 32 ? FLOAT : of_16_bits;
wire [1:0] given = op == OP_POWI ? wanted : of_operands;
wire [1:0] computed = wanted == DOUBLE ? DOUBLE : FLOAT;
wire single = given != DOUBLE;
reg [63:0] p, q, r;
real x, y;

// The C library's functions are those of testbench/libm.c. Without it they give 0.
`ifndef CGRA_LIBM
`define CGRA_CALL(number, single, a, b, c) 64'd0
`elsif VERILATOR
import "DPI-C" pure function longint cgra_libm(int which, bit narrow, longint p, q, r);
`define CGRA_CALL(number, single, a, b, c) cgra_libm(number, single, a, b, c)
`else
`define CGRA_CALL(number, single, a, b, c) $cgra_libm(number, single, a, b, c)
`endif

// The bits of the number nearest to size * 2**exponent, ties to even.
function [63:0] nearest(input negative, input [63:0] size, input integer exponent, input [1:0] to);
  integer digits, bias, highest, last_place;
  reg [127:0] shifted;
  reg [63:0] infinity;
  begin
    digits = to == HALF ? 10 : to == BFLOAT ? 7 : to == FLOAT ? 23 : 52;
    bias = to == HALF ? 15 : to == DOUBLE ? 1023 : 127;
    highest = 63;
    while (highest > 0 && !size[highest]) highest = highest - 1;
    last_place = (highest + exponent < 1 - bias ? 1 - bias : highest + exponent) - digits;
    if (last_place < exponent) shifted = {size << (exponent - last_place), 64'd0};
    else shifted = {size, 64'd0} >> (last_place - exponent);
    nearest = shifted[127:64] + {63'd0, shifted[63] && (shifted[64] || |shifted[62:0])};
    // The leading 1 of a normal number adds one to the exponent.
    nearest = nearest + ({32'd0, last_place + digits + bias - 32'd1} << digits);
    infinity = {32'd0, 32'd2 * bias + 32'd1} << digits;
    if (nearest > infinity) nearest = infinity;
    if (size == 0) nearest = 0;
    nearest[to == DOUBLE ? 63 : to == FLOAT ? 31 : 15] = negative;
  end
endfunction

function real number(input [63:0] v, input narrow);
  if (!narrow) number = $bitstoreal(v);
  else if (&v[30:23]) number = $bitstoreal({v[31], 11'h7ff, v[22:0], 29'd0});
  else if (|v[30:23]) number = $bitstoreal({v[31], {3'd0, v[30:23]} + 11'd896, v[22:0], 29'd0});
  else number = $bitstoreal(nearest(v[31], {v[22:0], 41'd0}, -190, DOUBLE));
endfunction

// From a double.
function [63:0] narrowed(input [63:0] v, input [1:0] to);
  if (to == DOUBLE) narrowed = v;
  else if (!(&v[62:52]))
    narrowed = nearest(v[63], {|v[62:52], v[51:0], 11'd0}, {21'd0, v[62:52]} - 1086, to);
  else if (to == FLOAT) narrowed = {32'd0, v[63], 8'hff, |v[51:0], v[50:29]};
  else if (to == BFLOAT) narrowed = {48'd0, v[63], 8'hff, |v[51:0], v[50:45]};
  else narrowed = {48'd0, v[63], 5'h1f, |v[51:0], v[50:42]};
endfunction

// A small float as a float, and any other as it is.
function [63:0] widened(input [63:0] v, input [1:0] format);
  if (format == BFLOAT) widened = {32'd0, v[15:0], 16'd0};
  else if (format != HALF) widened = v;
  else if (&v[14:10]) widened = {32'd0, v[15], 8'hff, v[9:0], 13'd0};
  else if (|v[14:10]) widened = {32'd0, v[15], {3'd0, v[14:10]} + 8'd112, v[9:0], 13'd0};
  else widened = nearest(v[15], {54'd0, v[9:0]}, -24, FLOAT);
endfunction

// A result as it was computed, in the format that is wanted.
function [63:0] shortened(input [63:0] v);
  shortened = wanted == computed ? v : narrowed($realtobits(number(v, 1)), wanted);
endfunction

function real as_computed(input real v);
  as_computed = number(narrowed($realtobits(v), computed), single);
endfunction

function real integer_power(input real base, input [31:0] exponent);
  real square, product;
  reg [31:0] rest;
  begin
    square = base;
    product = 1.0;
    for (rest = exponent[31] ? -exponent : exponent; rest != 0; rest = rest >> 1) begin
      if (rest[0]) product = as_computed(product * square);
      square = as_computed(square * square);
    end
    integer_power = exponent[31] ? 1.0 / product : product;
  end
endfunction

function [3:0] outcome(input real v, input real z);
  outcome = v == z ? EQUAL : v < z ? LESS : z < v ? GREATER : UNORDERED;
endfunction

function is_nan(input real v);
  is_nan = outcome(v, v) == UNORDERED;
endfunction

// Here -0 is below +0.
function is_lower(input real v, input real z);
  is_lower = outcome(v, z) == LESS || outcome(v, z) == EQUAL && $realtobits(v) > $realtobits(z);
endfunction

// The whole number nearest to the size of v. From 2**52 on, every double is whole.
function real to_even(input real v);
  real size;
  begin
    size = $bitstoreal($realtobits(v) & {1'b0, {63{1'b1}}});
    to_even = size < TWO_TO_32 * 1048576.0 ? size + TWO_TO_32 * 1048576.0 : size;
    if (size < TWO_TO_32 * 1048576.0) to_even = to_even - TWO_TO_32 * 1048576.0;
  end
endfunction

// Toward zero. What does not fit in 32 (`narrow`) or 64 signed bits gives the most negative.
function [63:0] to_integer(input real z, input narrow, input has_top_half);
  reg [63:0] v;
  begin
    v = $realtobits(z);
    if (has_top_half && !v[63] && v[62:52] >= 1086) v = $realtobits(z - TWO_TO_32 * TWO_TO_32);
    to_integer = {1'b1, v[51:0], 11'd0} >> (11'd1086 - v[62:52]);
    if (v[63]) to_integer = -to_integer;
    if (v[62:52] >= (narrow ? 1054 : 1086)) to_integer = {64{1'b1}} << (narrow ? 31 : 63);
  end
endfunction

// Toward zero, and then to the nearest integer of the result's type.
function [63:0] saturated(input real v, input is_signed);
  reg [63:0] greatest;
  real beyond;
  begin
    greatest = is_signed ? keep >> 1 : keep;
    beyond = $bitstoreal({1'b0, 11'd1023 + {4'd0, result_bits} - {10'd0, is_signed}, 52'd0});
    if (is_nan(v)) saturated = 0;
    else if (outcome(v, beyond) != LESS) saturated = greatest;
    else if (outcome(v, is_signed ? -beyond : 0.0) == LESS) saturated = is_signed ? ~greatest : 0;
    else saturated = to_integer(v, 0, 1);
  end
endfunction
