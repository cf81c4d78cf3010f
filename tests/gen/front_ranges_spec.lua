local checking = require("tests.gen.checking")

local function warnings(body)
  local _, diagnostics = checking.run(checking.spec(body))
  assert.is_false(diagnostics:failed())
  return #diagnostics.warnings, diagnostics:render()
end

describe("a range", function()
  it("gets a warning if it looks meant to run downward", function()
    for _, range in ipairs { "9..0", "n - 1..0", "k32..1", "a.size - 1..-1", "a.hi(0) - 1..a.lo(0)", "N..0" } do
      assert.equal(1, warnings(("for (i in %s) r += i;"):format(range)), range)
    end
    assert.matches("warning: .* write reverse%(0..9 %+ 1%)", select(2, warnings("for (i in 9..0) r += i;")))
    for _, range in ipairs { "0..0", "5..N", "N - 1..1", "-n..0", "0..n", "j in -3..0, k in j..0" } do
      assert.equal(0, warnings(("for (%s%s) r += 1;"):format(range:find(" in ") and "" or "i in ", range)), range)
    end
  end)

  it("is refused if a constant of it is past the limit", function()
    for _, range in ipairs { "0..(1 << 62) + 1", "-0x7fffffffffffffff..0", "0..n step 0x4000000000000001" } do
      assert.matches("within 2^62", checking.faults(("for (i in %s) r += i;"):format(range))[1], 1, true)
    end
    assert.same({}, (checking.faults("for (i in -(1 << 62)..1 << 62 step 1 << 62) r += i;")))
  end)

  it("is checked once by the call, unless sizes and narrow integers bound it", function()
    local function checks(body) return select(2, checking.ir(body):gsub("check", "")) end
    assert.equal(1, checks("forall (i in 0..n) a[i] = 0; forall (i in 1..n - 1) a[i] = 1;"))
    assert.equal(0, checks("const i64 h = a.size / 2; forall (i in k32..h) for (j in idx[i]..i + 1) a[i] += j;"))
  end)
end)

describe("a variable under two names", function()
  it("cannot be read by one while it is reduced by the other", function()
    local twice = "func 'twice' { args = 'out f64 s, out f64 t', body = 'forall (i in 0..9) reduce(+: s) s += t;' }"
    assert.matches("can only appear in its own update", checking.faults("twice(r, r);", twice)[1])
  end)
end)

describe("a habit from Fortran", function()
  it("gets what to write", function()
    assert.matches("write copysign", checking.faults("r = sign(c, c);")[1])
    assert.matches("round", checking.faults("r = nint(c);")[1])
    assert.matches("exponent with 'e'", checking.faults("r = 1.5d-3;")[1])
  end)
end)
