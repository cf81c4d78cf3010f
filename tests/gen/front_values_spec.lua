local checking = require("tests.gen.checking")
local walk = require("heddle.ir.walk")

local function gives(expected, expression)
  assert.equal(expected, (checking.ir("auto v = " .. expression .. ";"):gsub(" v = (.*);$", " %1")))
end

describe("expressions", function()
  it("have C's precedence", function()
    gives("i64 (n + ((n * n) % n))", "n + n * n % n")
    gives("i64 (i64((u64(n) << ((n + n) & 63))) | (n & n))", "n << n + n | n & n")
    gives("bool ((n < 1) || ((n > 2) && (n != 5)))", "n < 1 || n > 2 && n != 5")
    gives("i64 select((n < 0), 1, select((n > 0), 2, 3))", "n < 0 ? 1 : n > 0 ? 2 : 3")
  end)

  it("convert as C does", function()
    gives("i32 (i32(u8(n)) + i32(i16(n)))", "u8(n) + i16(n)")
    gives("u32 (u32(n) + u32(k32))", "u32(n) + k32")
    gives("f32 (c32 * f32(n))", "c32 * n")
    gives("f64 (f64(c32) + c)", "c32 + c")
    gives("f64 sqrt(f64(n))", "sqrt(n)")
  end)

  it("let constants take the other operand's type where they fit", function()
    gives("f32 (0.5f * c32)", "0.5 * c32")
    gives("f32 (c32 * 2f)", "c32 * sqrt(N + 1)")
    gives("i32 (k32 + 1)", "k32 + 1")
    gives("i64 (i64(k32) + 3000000000)", "k32 + 3000000000")
    gives("f64 (f64(k32) * 0.5)", "k32 * 0.5")
    gives("f64 (f64(c32) * 1.0000000000000001e+300)", "c32 * 1e300")
    gives("f32 (w[n] * c32)", "w[n] * c32")
    gives("f32 (-2f * c32)", "w[1] * c32")
  end)

  it("fold with C's division", function()
    for expression, value in pairs { ["-7 / 2"] = -3, ["floordiv(-7, 2)"] = -4, ["-5 % 3"] = -2, ["mod(-5, 3)"] = 1 } do
      gives("i64 " .. value, expression)
    end
    gives("f64 3", "round(2.5)")
    gives("f64 1", "debug ? 0.5 : 1")
  end)

  it("read every form of number exactly", function()
    gives("f64 -8.1210806288895422e-09", "-8.1210806288895422e-09")
    gives("f64 12", "0x1.8p3")
    gives("f32 2.5f", "2.5f")
    gives("i64 255", "0xFf")
    gives("u64 -1", "18446744073709551615")
    gives("i64 -9223372036854775808", "-9223372036854775808")
  end)

  it("skip the side effects of an operand that C skips", function()
    assert.equal("bool ok = (n > 0); if ok { atomic add; ok = (old == 0); }",
      checking.ir("bool ok = n > 0 && atomic_add(idx[0], 1) == 0;"))
  end)

  it("keep only the live branch of a constant condition, whatever the other holds", function()
    assert.equal("r = 2;", checking.ir("if (debug) r = missing[1, 2]; else r = debug && missing ? missing : 2;"))
  end)

  it("let any word that C does not reserve be a name", function()
    assert.equal("i64 step = 2; i64 tile = 4; forall in:0..tile { i64 by = (in * step); }",
      checking.ir("i64 step = 2, tile = 4; forall (in in 0..tile) { i64 by = in * step; }"))
  end)
end)

describe("complex numbers and records", function()
  it("read the right side whole before they write", function()
    assert.equal("f64 p_lo = 1; f64 p_hi = 0; f64 new_p_lo = p_hi; p_hi = p_lo; p_lo = new_p_lo;",
      checking.ir("Pair p = {1}; p = Pair(p.hi, p.lo);"))
    assert.equal("f64 new_z = -(z[0, 1]); z[0, 1] = z[0, 0]; z[0, 0] = new_z;", checking.ir("z[0] *= 1i;"))
  end)

  it("need no temporary where the parts do not mix", function()
    assert.equal("z[0, 0] = (z[0, 0] + c); z[0, 1] = z[0, 1];", checking.ir("z[0] += c;"))
  end)

  it("add the products of a complex sum one by one", function()
    assert.matches("s_re = ((s_re + (z[i, 0] * z[i, 0])) + (z[i, 1] * z[i, 1]));",
      checking.ir("cf64 s = sum(conj(z[i]) * z[i] for i);"), 1, true)
  end)

  it("have C's layout", function()
    local d = checking.declarations [[
      record "Inner" "u8 tag; cf32 z;"
      record "Outer" "bool alive; f64 x[2, 3]; Inner inner[2]; i16 last;"
      array "Items" { type = "Outer", rank = 1 }
      kernel "k" { args = "Items items", body = "" }
    ]]
    assert.same({ 12, 4, 88, 8 }, { d.Inner.bytes, d.Inner.align, d.Outer.bytes, d.Outer.align })
    local buffers = d.k.ir.arrays[1].buffers
    assert.same({ "0 88", "8 11 3 1", "56 88 12", "60 22 3 1", "80 44" }, walk.map(buffers, function(buffer)
      return buffer.byte_offset .. " " .. table.concat(walk.map(buffer.strides, checking.show), " ")
    end))
  end)
end)

describe("array arguments", function()
  it("have constant strides wherever the type fixes them", function()
    local function strides(fields)
      local d = checking.declarations(("array 'A' { type = 'f64', %s } kernel 'k' { args = 'A a', body = '' }")
        :format(fields))
      return table.concat(walk.map(d.k.ir.arrays[1].strides, checking.show), " ")
    end
    assert.equal("a_stride0 12 4 1", strides("shape = { 2, '*', 3, 4 }"))
    assert.equal("1 2 a_stride2", strides("shape = { 2, '*', 3 }, layout = 'left'"))
    assert.equal("a_stride0 a_stride1", strides("shape = { 2, 3 }, layout = 'strided'"))
  end)

  it("open an inner array once, before the loop over it", function()
    assert.equal("i64 rows_inner_extent0 = rows[n, 1]; view rows_inner; for j:0..rows_inner_extent0 { "
      .. "rows_inner[j] = (rows_inner[j] * 2); }", checking.ir("for (j in rows[n]) rows[n][j] = rows[n][j] * 2;"))
  end)
end)

describe("funcs", function()
  it("copy an argument only where the body could tell", function()
    local funcs = [[
      func "square" { args = "f64 x", returns = "f64", body = "return x * x;" }
      func "bump" { args = "out f64 x, f64 by", body = "x += by; x += by;" }
    ]]
    assert.equal("comment square; f64 square_result = (a[n] * a[n]); r = square_result;",
      checking.ir("r = square(a[n]);", funcs))
    assert.equal("comment square; f64 x = (c + 1); f64 square_result = (x * x); r = square_result;",
      checking.ir("r = square(c + 1);", funcs))
    assert.equal("comment bump; f64 by = r; r = (r + by); r = (r + by);", checking.ir("bump(r, r);", funcs))
  end)

  it("fix the place of an out argument at the call", function()
    local funcs = [[func "shift" { args = "out i32 i, out f64 x", body = "i += 1; x = 0;" }]]
    assert.equal("i64 index = i64(idx[0]); comment shift; idx[0] = (idx[0] + 1); a[index] = 0;",
      checking.ir("shift(idx[0], a[idx[0]]);", funcs))
  end)

  it("keep the result of a call that has effects", function()
    local funcs = [[func "pop" { args = "out f64 x", returns = "f64", body = "x -= 1; return x;" }]]
    assert.equal("comment pop; r = (r - 1); f64 pop_result = r; comment pop; r = (r - 1); f64 pop_result = r; "
      .. "a[0] = (pop_result + pop_result);", checking.ir("a[0] = pop(r) + pop(r);", funcs))
  end)

  it("turn early returns into a choice", function()
    local funcs = [[func "ramp" { args = "f64 x", returns = "f64", body = "if (x < 0) return 0; return x;" }]]
    assert.equal("r = select((c < 0), 0, c);", checking.ir("r = ramp(c);", funcs))
  end)
end)
