-- Operations that C leaves undefined, functions on the bits of numbers, and random numbers.
array "Reals" { type = "f64", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
array "Rows" { type = "i64", rank = 2 }
array "Table" { type = "f64", rank = 2 }

---One statement for each formula, which stores it to its row of `r`.
local function rows(formulas)
  local statements = {}
  for row, formula in ipairs(formulas) do statements[row] = ("r[%d, i] = %s;"):format(row - 1, formula) end
  return table.concat(statements, "\n")
end

local CONVERSIONS = rows {
  "i8(a)", "u8(a)", "i16(a)", "u16(a)", "i32(a)", "u32(a)", "i64(a)", "i64(u64(a))",
  "i32(f32(a))", "u32(f32(a))", "i64(f32(a))",
}

kernel "convert" { args = "Rows r, const Reals x", body = ("forall (i in x) { f64 a = x[i]; %s }"):format(CONVERSIONS) }

-- The same on constants, which the generator folds.
local folded = {}
for column, constant in ipairs { "-1e300", "-129.5", "-0.9", "255.9", "3e9", "1e19", "inf", "nan" } do
  folded[column] = CONVERSIONS:gsub("%(a%)", "(" .. constant .. ")"):gsub(", i]", ", " .. column - 1 .. "]")
end
kernel "convert_constants" { args = "Rows r", body = table.concat(folded, "\n") }

kernel "on_integers" {
  args = "Rows r, const Longs x, const Longs y",
  body = ("forall (i in x) { const i64 a = x[i], b = y[i]; %s }"):format(rows {
    "a << b", "a >> b", "i32(a) << b", "u32(a) >> i8(b)", "u8(a) << b",
    "clz(a)", "ctz(a)", "clz(u32(a))", "ctz(i32(a))", "clz(i8(a))", "ctz(u16(a))",
    "bit_cast(u32, f32(i16(a)))", "bit_cast(i64, -bit_cast(f64, a & ~(1 << 62)))", "bit_cast(u64, cf32(2, i8(a))) >> 1",
    "signbit(bit_cast(f64, a))", "clz(0) + ctz(u8(0)) + clz(u16(1)) + bit_cast(i32, -2.0)",
  }),
}

kernel "divide" {
  args = "Rows r, const Longs x, const Longs y",
  body = ("forall (i in x) { const i64 a = x[i], b = y[i]; %s }"):format(rows {
    "a / b", "a % b", "floordiv(a, b)", "mod(a, b)", "i32(a >> 32) / i32(b)", "i32(a >> 32) % i32(b)", "a / -1",
  }),
}

kernel "on_reals" {
  args = "Table r, const Reals x, const Longs n",
  body = ("forall (i in x) { const f64 a = x[i]; %s }"):format(rows {
    "ldexp(a, n[i])", "ldexp(f32(a), n[i])", "pow(a, 3)", "pow(a, -6)", "pow(a, 0)", "pow(i, 2)", "tgamma(a)",
    "lgamma(a)",
  }),
}

kernel "parity" { args = "Longs total, const Longs x", body = [=[ forall (i in x) atomic_xor(total[0], x[i]); ]=] }

kernel "draw" {
  args = "Longs bits, Table r, u64 key, u64 first, u64 b",
  body = [=[
    forall (i in bits) {
      bits[i] = i64(random_bits(key, first + i, b));
      r[0, i] = random_uniform(key, first + i, b);
      r[1, i] = random_normal(key, first + i, b);
      r[2, i] = random_uniform(key, first + i);
    }
  ]=],
}
