-- The predefined functions, each on its own row of a table of inputs.
local calls = {
  common = { "sqrt(a)", "exp(a)", "log(a)", "sin(a)", "cos(a)", "tanh(a)", "pow(a, b)" },
  others = {
    "rsqrt(a)", "cbrt(a)", "exp2(a)", "expm1(a)", "log2(a)", "log10(a)", "log1p(a)", "tan(a)", "asin(a)", "acos(a)",
    "atan(a)", "atan2(a, b)", "sinh(a)", "cosh(a)", "erf(a)", "erfc(a)", "hypot(a, b)",
  },
  exact = {
    "abs(a)", "floor(a)", "ceil(a)", "round(a)", "trunc(a)", "fmod(a, b)", "copysign(a, b)", "min(a, b)", "max(a, b)",
    "fmin(a, b)", "fmax(a, b)", "clamp(a, -1, 2)", "fma(a, b, -1)", "isnan(a)", "isinf(a)", "isfinite(a)",
  },
}

for _, real in ipairs { "f32", "f64" } do
  local loops, row = {}, 0
  for _, group in ipairs { "common", "others", "exact" } do
    local statements = {}
    for n, call in ipairs(calls[group]) do
      statements[n] = ("{ const real a = x[%d, i], b = y[i]; r[%d, i] = %s; }"):format(row, row, call)
      row = row + 1
    end
    loops[#loops + 1] = ("forall (i in y) {\n%s\n}"):format(table.concat(statements, "\n"))
  end
  kernel("apply_" .. real) {
    with = {
      real = real,
      Table = array("Table_" .. real) { type = real, shape = { row, "*" } },
      List = array("List_" .. real) { type = real, rank = 1 },
    },
    args = "Table r, const Table x, const List y",
    body = table.concat(loops, "\n"),
  }
end

array "Longs" { type = "i64", rank = 1 }
array "Rows" { type = "i64", rank = 2 }

kernel "apply_integer" {
  args = "Rows r, const Longs x",
  body = [=[
    forall (i in x) {
      r[0, i] = popcount(u64(x[i]));
      r[1, i] = popcount(u32(x[i]));
      r[2, i] = abs(x[i]);
      r[3, i] = abs(i32(i16(x[i])));
      r[4, i] = clamp(x[i], -5, 1 << 62);
      r[5, i] = i64(sqrt(i * i));
    }
  ]=],
}

kernel "extremes_of_scalars" {
  args = "f64 a, f64 b, out f64 least, out f64 most, out f64 folded",
  body = [=[ least = min(a, b); most = max(a, b); folded = max(1, nan); ]=],
}
