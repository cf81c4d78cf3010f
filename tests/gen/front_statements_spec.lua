local checking = require("tests.gen.checking")
local walk = require("heddle.ir.walk")

-- Without the tests against the limit on ranges.
local function gives(expected, ...)
  assert.equal(expected, (checking.ir(...):gsub("check %(%(%-4611686018427387904 <= %a+%)[^;]*; ", "")))
end

describe("loops", function()
  it("that plainly count become ranges, with affine subscripts", function()
    gives("for i:1..(n + 1) { a[(i - 1)] = 0; }", "for (int i = 1; i <= n; i++) a[i - 1] = 0;")
  end)

  it("stay whiles when the body changes the counter or the bound", function()
    assert.matches("while", checking.ir("for (i64 i = 0; i < n; i++) i += idx[i];"))
    assert.matches("while", checking.ir("i64 last = n; for (i64 i = 0; i < last; i++) last--;"))
    assert.matches("while", checking.ir("for (i64 i = 0; i < idx[0]; i++) idx[0] -= 1;"))
  end)

  it("evaluate the bounds of a range once", function()
    gives("i64 last = n; i64 i_end = last; for i:0..i_end { last = (last - 1); }",
      "i64 last = n; for (i in 0..last) last--;")
    gives("i64 i_end = i64(idx[0]); forall i:0..i_end { a[i] = 0; }", "forall (i in 0..idx[0]) a[i] = 0;")
  end)

  it("nest where a range depends on an earlier index, and break out of the whole nest", function()
    gives("block done { for i:0..n { for j:0..i { if (m[i, j] < 0) { exit done; } } } }",
      "for (i in 0..n, j in 0..i) if (m[i, j] < 0) break;")
  end)

  it("need no jump for a continue or return that an else can replace", function()
    gives("forall i:0..n { if !((a[i] < 0)) { a[i] = 1; } }",
      "forall (i in 0..n) { if (a[i] < 0) continue; a[i] = 1; }")
    gives("if (n < 0) { r = 1; } else { r = 2; }", "if (n < 0) { r = 1; return; } r = 2;")
  end)

  it("run the next step of a C-style loop after a continue", function()
    gives("i64 i = n; while (i > 0) { if !((a[i] < 0)) { a[i] = 1; } i = (i / 2); }",
      "for (i64 i = n; i > 0; i /= 2) { if (a[i] < 0) continue; a[i] = 1; }")
  end)

  it("evaluate a condition with statements in every round", function()
    gives("block done { while true { f64 sum = 0; forall i:0..a_extent0 reduce(+) { sum = (sum + a[i]); } "
      .. "if !((sum > 1)) { exit done; } a[0] = 0; } }", "while (sum(a[i] for i) > 1) a[0] = 0;")
  end)

  it("keep the author's comments", function()
    gives("comment first; comment second; r = 1; comment third; r = 2;",
      "// first\nr = 1; /* second */\n/** third */ r = 2;")
  end)
end)

describe("reductions", function()
  it("are added as a whole", function()
    gives("f64 sum = 0; forall i:0..a_extent0 reduce(+) { sum = (sum + a[i]); } r = (r + sum);",
      "r += sum(a[i] for i);")
  end)

  it("accumulate integers in 64 bits, in the local that they initialise", function()
    gives("i64 total = 0; forall i:0..idx_extent0 reduce(+) { total = (total + i64(idx[i])); }",
      "auto total = sum(idx[i] for i);")
  end)

  it("prefer a fixed dimension, and check the others before the parallel statement", function()
    gives("check (3 == b_extent0); forall i:0..n { f64 sum = 0; forall j:0..3 reduce(+) { "
      .. "sum = (sum + (b[j] * w[j])); } a[i] = sum; }", "forall (i in 0..n) a[i] = sum(b[j] * w[j] for j);")
  end)

  it("take no range from a dead branch", function()
    assert.not_matches("check", checking.ir("r = sum(debug ? b[i] : a[i] for i);"))
  end)

  it("run over the inner arrays of an array of arrays", function()
    gives("f64 sum = 0; forall i:0..rows_extent0 reduce(+) { i64 rows_inner_extent0 = rows[i, 1]; view rows_inner; "
      .. "forall j:0..rows_inner_extent0 reduce(+) { sum = (sum + rows_inner[j]); } } r = sum;",
      "r = sum(rows[i][j] for i, j);")
  end)

  it("accept each way to write an update", function()
    for _, update in ipairs { "r += a[i]", "r -= a[i]", "r++", "r = a[i] + r", "r = r + a[i] - b[i]" } do
      assert.same({}, (checking.faults(("forall (i in a) reduce(+: r) %s;"):format(update))))
    end
    local histogram = "f64 h[4] = 0; forall (i in a) reduce(max: h) h[idx[i]] = max(a[i], h[ idx[i] ]);"
    assert.same({}, (checking.faults(histogram)))
  end)

  it("let a scan overwrite what it has read", function()
    assert.same({}, (checking.faults("forall (i in a) scan(+: r) { f64 v = a[i]; a[i] = r; r += v; }")))
  end)
end)

describe("checks", function()
  local function checks(body)
    local list = {}
    walk.stmts(checking.declarations(checking.spec(body)).k.ir.body, function(stmt)
      list[#list + 1] = stmt.tag == "check" and stmt or nil
    end)
    return list
  end

  it("of require show the values in the condition, but load nothing", function()
    local check = checks("require(n % N == 0 && a.size > 0 && a[idx[0]] < c);")[1]
    assert.equal("require(n %% N == 0 && a.size > 0 && a[idx[0]] < c) failed: n = %d, a.size = %d, c = %g",
      check.message:match("^.-:%d+: (.*)$"))
    assert.is_true(check.assumed)
  end)

  it("move out of a parallel statement only when the arguments decide them", function()
    assert.matches("^check %(%(n %* 2%) > 0%); check [^;]*; forall",
      checking.ir("forall (i in a) { i64 stride = n * 2; for (j in 0..9 step stride) a[i] += j; }"))
    assert.matches("^forall i:0..a_extent0 { check",
      checking.ir("forall (i in a) for (j in 0..9 step i + 1) a[i] += j;"))
  end)

  it("refuse a league or scratch that is negative or overflows", function()
    assert.equal(3, #checks("league (Block, n, n) {}"))
    assert.equal(2, #checks("league (Block, 4) { scratch f64 s[n * n]; }"))
    assert.equal(0, #checks("league (Block, 4) { scratch f64 s[team_size()]; }"))
  end)
end)

describe("teams", function()
  it("know their size in the head of the league", function()
    assert.matches("league %(n / 64%) {", checking.ir("league (Block, n / team_size()) {}"))
  end)

  it("deal a forall to the team's threads unless it says otherwise", function()
    gives("league { forall i:0..n by threads in team { a[i] = 0; } for i:0..n { a[i] = 1; } }",
      "league (Block) { forall (i in 0..n) a[i] = 0; forall (i in 0..n) by this_thread a[i] = 1; }")
  end)

  it("allocate nested scratch at the top of the league", function()
    gives("league { alloc s; forall e:0..2 by threads in team { s[e] = 0; } if (n > 0) { s[0] = 1; } }",
      "league (Block) if (n > 0) { scratch f64 s[2]; s[0] = 1; }")
  end)
end)

describe("tiles", function()
  it("fuse an expression into one loop over the lanes active in every operand", function()
    gives("forall i:0..n { i64 i_size = min(4, (n - i)); forall ii:0..min(i_size, 3) { "
      .. "a[(i + ii)] = ((b[((i + 1) + ii)] * c) + b[ii]); } }",
      "forall (i in 0..n tile 4) a[i] = b[i + 1] * c + b[span(0, 3, 4)];")
  end)

  it("start as zeros only where the initialiser may have no lane", function()
    assert.not_matches("= 0;", checking.ir("forall (i in 0..8, j in 0..16 tile T) { T t = m[i, j]; }"))
    assert.matches("t%[row, column%] = 0;", checking.ir("forall (i, j in m tile T) { T t = m[i, j]; }"))
  end)

  it("go through a temporary only where another lane's element may be read", function()
    local function is_staged(body) return checking.ir(body):find("alloc result") ~= nil end
    assert.is_true(is_staged("forall (s in 0..n) A[s, :, :] = A[s, :, :] @ A[s, :, :];"))
    assert.is_true(is_staged("forall (s in 0..n) A[s, :, :] = transpose(B[s, :, :]);"))
    assert.is_true(is_staged("for (i in a tile 4) a[i + 1] = a[i];"))
    assert.is_true(is_staged("for (i in a tile 4) a[idx[i]] += 1;"))
    assert.is_false(is_staged("forall (s in 0..n) A[s, :, :] += 2 * B[s, :, :];"))
    assert.is_false(is_staged("forall (s in 0..n) A[s, :, :] += B[0, :, :] @ B[1, :, :];"))
  end)

  it("evaluate a broadcast scalar before any lane is written", function()
    gives("f64 scalar = a[0]; forall lane:0..4 { a[lane] = (a[lane] / scalar); }", "a[span(0, 4, 4)] /= a[0];")
  end)
end)
