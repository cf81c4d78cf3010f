local checking = require("tests.gen.checking")
local limits = require("heddle.front.limits")

-- Each body has exactly one fault, whose message holds the text beside it.
local function refuses(cases, declarations)
  for _, case in ipairs(cases) do
    it(case[1]:sub(1, 80), function()
      local messages = checking.faults(case[1], case[3] or declarations, case.arguments)
      assert.equal(1, #messages, table.concat(messages, "\n"))
      assert.matches(case[2], messages[1], 1, true)
    end)
  end
end

describe("a C habit gets what to write:", function()
  refuses {
    { "r = (double)n;", "write f64(...)" },
    { "r = (int64_t)(c);", "write i64(...)" },
    { "r = (f64)-n;", "a cast is written f64(x)" },
    { "r = (unsigned long)n;", "a cast is written like a call" },
    { "f64 t[3][3];", "write t[3, 3]" },
    { "r = m[0][1];", "write m[i, j] for m[i][j]" },
    { "r = m(0, 1);", "write m[...]" },
    { "switch (n) { case 1: break; }", "'else if'" },
    { "do { r += 1; } while (r < 3);", "while (true)" },
    { "goto out;", "no 'goto'" },
    { "again: r = 1;", "no labels" },
    { "r = 010;", "octal" },
    { "r = 0b11;", "in hexadecimal" },
    { 'printf("%g", r);', "write print" },
    { "memset(a, 0, 8);", "a forall" },
    { "r = DBL_EPSILON;", "write 0x1p-52" },
    { "r = static_cast<double>(n);", "f64(...)" },
    { "f64 t[1] = {.x = 1};", "in order" },
    { "f64 *p = a;", "no pointers" },
    { "r = *a;", "no pointers" },
    { "r = z->re;", "write '.'" },
    { "a[n++] = 0;", "'++' is a statement" },
    { "r = c = 1;", "assignment is a statement" },
    { "if (n = 1) r = 0;", "'==' to compare" },
    { "r = 1, c = 2;", "comma operator" },
    { "unsigned int i = 0;", "u32" },
    { "size_t i = 0;", "write i64" },
    { "r = fabs(c);", "write abs" },
    { "r = sizeof(a);", "a.size" },
    { "r = c ^ 2;", "pow(x, y)" },
    { "r = c % 2;", "fmod" },
    { "#define X 1", "preprocessor" },
    { "-- a comment\nr = 1;", "'//'" },
    { "r = a.size();", "no parentheses" },
    { "for (i64 i in 0..n) r += 1;", "always i64" },
    { "forall (i64 i = 0; i < n; i++) a[i] = 0;", "'i in lo..hi'" },
    { "forall (i in n) a[i] = 0;", "write 0..n" },
    { "forall (i in a) reduction(+: r) r += 1;", "write reduce(" },
    { "r = sum(a[0:4]);", "span(begin, size, W)" },
  }
end)

describe("a syntax error says what is wrong:", function()
  refuses {
    { "r = 1\nr = 2;", "expected ';' after '1'" },
    { "r = (1 + 2;", "expected ')'" },
    { "if (n > 0) { r = 1;", "never closed" },
    { "r = 1; }", "expected a statement" },
    { "r = 1; /* ", "never closed" },
    { "r = 1 \u{2212} 2;", "U+2212" },
    { "r = 1e999;", "too large" },
    { "r = 99999999999999999999;", "64 bits" },
    { "r = 12abc;", "not a number" },
    { "r == 1;", "write '='" },
    { "for (i in a) reduce(+: r) r += 1;", "'forall'" },
  }
end)

describe("a fault in names or types is refused:", function()
  refuses {
    { "r = sqr(c);", "did you mean 'sqrt'" },
    { "f64 total = 0; r = totl;", "did you mean 'total'" },
    { "r = a.extnt(0);", "did you mean 'extent'" },
    { "Pair p; r = p.low;", "did you mean 'lo'" },
    { "f64 x = 1; i64 x = 2;", "already declared" },
    { "i64 i = c;", "write i64(...)" },
    { "r = z[0];", "write .re" },
    { "r = a[c];", "expected an integer" },
    { "r = a;", "write a[...]" },
    { "a = 0;", "as a whole" },
    { "b[0] = 1;", "'b' is const" },
    { "const f64 x = 1; x = 2;", "it is const" },
    { "for (i in a) i = 1;", "index of a loop" },
    { "w[0] = 1;", "fixed at generation time" },
    { "rows[0] = a;", "as a whole" },
    { "r = z[0] < z[1];", "complex" },
    { "r = 1 / 0;", "by zero" },
    { "r = k32 << 32;", "shifted by 32" },
    { "r = w[3];", "outside dimension 0" },
    { "r = A[0, 1, -1];", "outside dimension 2" },
    { "r = m.extent(2);", "no dimension 2" },
    { "f64 t[2] = {1, 2, 3};", "more values" },
    { "Pair p = Pair(1);", "2 fields" },
    { "r = sqrt(1, 2);", "takes 1 argument" },
    { "return 1;", "'out'" },
    { "atomic_add(r, 1);", "element of an array" },
    { "atomic_add(b[0], 1);", "read-only" },
    { "atomic_or(a[0], 1);", "integers" },
    { "", "already declared", arguments = "V a, f64 a" },
    { "", "leave out 'out'", arguments = "out V a" },
    { "", "cannot take a fixed array", arguments = "f64 x[3]" },
    { "a[0] = 1;", "did you mean 'Batch'", arguments = "Bach a" },
  }
end)

describe("a fault in a func or declaration is refused:", function()
  refuses({
    { "r = half(1, 2);", "takes 1 argument" },
    { "clear(b);", "read-only" },
    { "clear(f);", "is a V" },
    { "put(c32);", "is a f64" },
    { "r = clear(a);", "gives no value" },
    { "r = f(1);", "recursive", [[func "f" { args = "i64 n", returns = "i64", body = "return f(n - 1);" }]] },
    { "", "declared later", [[func "f" { body = "g();" } func "g" { body = "" }]] },
    { "", "without a 'return'", [[func "f" { args = "f64 x", returns = "f64", body = "if (x > 0) return 1;" }]] },
    { "", "'y' is not defined", [[func "f" { returns = "f64", body = "team_barrier(); return y;" }]] },
    { "", "did you mean 'f64'", [[array "X" { type = "f65", rank = 1 }]] },
    { "", "not the tile 'T'", [[array "X" { type = "T", rank = 1 }]] },
    { "", "no fields", [[record "X" ""]] },
    { "", "not the array 'V'", [[record "X" "V v;"]] },
    { "", "'f6' is not defined", [[func "f" { with = { real = "f6" }, body = "" }]] },
    { "", "two values", [[func "f" { body = "" } reducer "R" { type = "f64", identity = 0, join = "f" }]] },
  }, [[
    func "half" { args = "f64 x", returns = "f64", body = "return x / 2;" }
    func "clear" { args = "V v", body = "v[0] = 0;" }
    func "put" { args = "out f64 x", body = "x = 1;" }
  ]])
end)

describe("a fault in a parallel statement is refused:", function()
  refuses {
    { "forall (i in 0..n, j in 0..i) m[i, j] = 0;", "own index 'i'" },
    { "forall (i in m) a[i] = 0;", ".axis(d)" },
    { "forall (i in 0..n step 0) a[i] = 0;", "positive" },
    { "forall (i in a) break;", "cannot leave a forall" },
    { "forall (i in a) for (j in a) return;", "cannot leave a forall" },
    { "continue;", "not inside a loop" },
    { "r = sum(a[i + 1] for i);", "no range" },
    { "f64 t[4]; r = sum(t[i] * w[i] for i);", "has 4 elements, and dimension 0 of 'w' has 3" },
    { "r = argmin(m[i, j] for i, j);", "one index" },
    { "forall (i in a) reduce(+: r) a[i] = r;", "own update" },
    { "forall (i in a) reduce(+: r) r += r;", "own update" },
    { "forall (i in a) reduce(+: r) r *= 2;", "'r += e'" },
    { "forall (i in a) reduce(+: r) r = a[i] - r;", "own update" },
    { "forall (i in a) reduce(max: r) if (a[i] > r) r = a[i];", "'r = max(r, e)'" },
    { "forall (i in a) reduce(+: r, max: r) {}", "two clauses" },
    { "forall (i in a) reduce(+: a) {}", "a local" },
    { "forall (i in a) reduce(&: r) {}", "integers" },
    { "forall (i in a) reduce(-: r) {}", "cannot join" },
    { "forall (i, j in m) scan(+: r) {}", "one index" },
    { "forall (i in a) scan(+: r) r += r;", "the scan's variable" },
    { "forall (i in a) scan(+: r) { bool small = r < 9; if (small) r += 1; }", "the scan's variable" },
    { "forall (i in a) scan(+: r) for (j in b) { r += 1; if (r > 9) break; }", "the scan's variable" },
    { "forall (i in a) scan(+: r) { a[i] = 1; r += a[i]; }", "stores in 'a'" },
    { "forall (i in a) scan(+: r) r += atomic_add(idx[0], 1);", "atomic" },
    { "team_barrier();", "inside a league" },
    { "forall (i in a) a[i] = team_rank();", "inside a league" },
    { "scratch f64 s[4];", "inside a league" },
    { "forall (i in a) by threads_in_team a[i] = 0;", "inside a league" },
    { "league (Plain) warp_barrier();", "'warp'", [[team "Plain" { size = 4 }]] },
    { "league (Block) league (Block) {}", "serial code" },
    { "league (Block, -1) {}", "extent -1" },
    { "league (Block) { scratch f64 s[team_rank()]; }", "may depend only" },
    { "league (Block) { if (n > 0) return; } r = 1;", "cannot leave a league" },
    { "league (Block) { f64 s = sum(a[i] for i by threads_in_league); }", "within a team" },
    { "league (Block) forall (i in a) forall (j in b) m[i, j] = 0;", "not uniform" },
    { "league (Block) a[0] = warp_broadcast(c, 8);", "no rank 8" },
  }
end)

describe("a fault in tiles is refused:", function()
  refuses {
    { "T t; t = t @ t;", "a tile of 4 x 8 f64 and a tile of 4 x 8 f64" },
    { "T t; t = transpose(t);", "a tile of 4 x 8 f64 and a tile of 8 x 4 f64" },
    { "r = sum(a[:] * 2);", "fixed extent" },
    { "forall (i, j in m tile 100) m[i, j] = 0;", "the limit is 4096" },
    { "forall (i in a tile T) a[i] = 0;", "2 dimensions" },
    { "forall (i in a tile 4) a[i] = i;", ".begin" },
    { "T t; r = t;", "a tile of 4 x 8" },
    { "T t; if (t > 0) r = 1;", "any(...)" },
    { "r = sum(a);", "sum(x[i] for i)" },
  }
end)

describe("faults", function()
  it("are all found in one run, and a faulty declaration causes no others", function()
    assert.equal(3, #checking.faults("r = (f64)n; f64 t[2][2]; if (n > 0) { r = ; } r = 1;"))
    assert.equal(2, #checking.faults("f64 x = nothing; r = x + 1; x = 2; forall (i in a) reduce(+: x) {} r = other;"))
    assert.equal(1, #checking.faults("Bad p; r = f(p);", [[
      record "Bad" "f46 x;" func "f" { args = "Bad p", returns = "f64", body = "return p.x;" }
    ]]))
  end)

  it("speak of no call in a func that has none", function()
    assert.same({}, select(2, checking.run('func "f" { body = "nothing();" }')).faults[1].notes)
  end)

  it("point at their token, and at the call that they are in", function()
    local _, diagnostics = checking.run('func "f" { body = [[\r\n\tteam_barrier();]] }\r\n'
      .. 'kernel "k" { body = "  f();" }')
    local fault = diagnostics.faults[1]
    local call = fault.notes[1].loc
    assert.same({ 2, 2, 3, 24 }, { fault.loc.line, fault.loc.column, call.line, call.column })
  end)
end)

describe("input past a limit is refused:", function()
  local function funcs(count, body)
    return ([[
      func "g0" { args = "f64 x", returns = "f64", body = "return x + 1;" }
      for n = 1, %d do func("g" .. n) { args = "f64 x", returns = "f64", body = (%q):gsub("@", n - 1) .. "" } end
    ]]):format(count, body)
  end
  refuses {
    { "r = " .. ("("):rep(10000) .. "1" .. (")"):rep(10000) .. ";", "limit of 200" },
    { "r = " .. ("- "):rep(10000) .. "1;", "limit of 200" },
    { ("{"):rep(10000) .. ("}"):rep(10000), "limit of 64" },
    { "r = " .. ("c + "):rep(10000) .. "1;", "limit of 2000" },
    { ("if (n == 1) r = 1; else "):rep(1000) .. "r = 2;", "limit of 500" },
    { "f64 t[1 << 30, 1 << 30];", "limit" },
    { "", "limit of 256 arguments", arguments = ("f64 x@"):rep(257, ", "):gsub("()@", "%1") },
    { "r = g40(c);", "limit of " .. limits.expansion, funcs(40, "return g@(g@(x));") },
    { "r = g100(c);", "limit of 64", funcs(100, "return g@(x);") },
  }

  it("and input at the limits is not", function()
    assert.same({}, (checking.faults("r = " .. ("("):rep(190) .. ("c + "):rep(1999) .. "1" .. (")"):rep(190) .. ";")))
    assert.same({}, (checking.faults(("{"):rep(63) .. "r = 1;" .. ("}"):rep(63))))
    assert.same({}, (checking.faults(("if (n == 1) r = 1; else "):rep(500) .. "r = 2;")))
  end)
end)

describe("a body ten times as long", function()
  it("takes about ten times the work", function()
    local function instructions(repeats)
      local body = ("{ // step\nf64 x = sum(a[i] * b[i] for i); if (x < c) return; r += x; }\n"):rep(repeats)
      local specs, diagnostics = require("tests.gen.loading").run(checking.spec(body))
      local count = 0
      debug.sethook(function() count = count + 1 end, "", 1000)
      require("heddle.front").check(specs[1], diagnostics)
      debug.sethook()
      assert.is_false(diagnostics:failed())
      return count
    end
    assert.is_true(instructions(500) < 12 * instructions(50))
  end)
end)
