local checking = require("tests.gen.checking")

describe("a local array", function()
  it("like an argument needs no check, and is filled by a parallel loop", function()
    assert.equal("alloc v; forall e0:0..m_extent0 e1:0..m_extent1 { v[e0, e1] = m[e0, e1]; }",
      checking.ir("f64 v[m] = m;"))
  end)

  it("in a parallel loop may have bounds from a const array, which are read ahead of it", function()
    assert.matches("^[^{]*bound = i64%(b%[2%]%);.*forall .* alloc t;",
      checking.ir("forall (i in a) { const i64 size = i64(b[2]); f64 t[size]; }"))
  end)

  it("in a parallel loop has its extent checked first, unless an iteration may skip it", function()
    assert.matches("^check .*check %(%(0 <= n%) || %(a_extent0 <= 0%)%); forall i:0..a_extent0 { alloc t;",
      checking.ir("forall (i in a) { f64 t[n]; }"))
    assert.matches("max%(n, 0%); forall .* { check %(0 <= n%); alloc t;",
      checking.ir("forall (i in a) if (a[i] > 0) { f64 t[n]; }"))
  end)

  for _, case in ipairs {
    { "forall (i in a) { f64 t[i + 1]; }", "the same in all iterations" },
    { "forall (i in a) { f64 t[i..i + 3]; }", "the same in all iterations" },
    { "forall (i in a) { f64 t[i64(b[i])]; }", "the same in all iterations" },
    { "forall (i in a) { f64 t[idx[0]]; }", "the same in all iterations" },
    { "forall (i in rows) { f64 t[rows[i]]; }", "the same in all iterations" },
    { "f64 t[N - 4];", "cannot have the extent %-1" },
    { "f64 t[c];", "expected an integer" },
    { "f64 t[0..n step 2];", "no step" },
    { "f64 t[n] = m;", "the shapes differ" },
    { "f64 t[n] = {1, 2};", "only an array of constant extents" },
    { "V t[n];", "numbers or records" },
    { "forall (i in a) { f64 t[n]; atomic_add(t[0], 1); }", "needs no atomic" },
    { "f64 t[a]; forall (i in a) scan(+: r) { t[i] = 1; r += t[i]; }", "what its body stores in 't'" },
    { "forall (i in a) sort(a);", "'sort' belongs in serial code" },
    { "sort(m);", "give it a section" },
    { "sort(z);", "integers or reals" },
    { "r = g(a);", "takes no array", "func 'g' { args = 'f64 x', returns = 'f64', extern = 'g', include = 'g.h' }" },
    { "", "pass it the elements", "func 'g' { args = 'V x', returns = 'f64', extern = 'g', include = 'g.h' }" },
    { "print(a);", "a string or a number" },
    { 'r = "a";', "a string belongs in print" },
    { "V t;", "write 'f64 t%[n%]'" },
    { "m[0, :] = 0;", "a section cannot be assigned as a whole" },
    { "forall (i in m.axis(0)) swap(m[i, :], a);", "'swap' belongs in serial code" },
    { "swap(a, f);", "one element type and rank" },
    { "swap(a, m);", "one element type and rank" },
    { "swap(a, b);", "'b', which is read%-only" },
    { "swap(a[0], a[1]);", "through a third" },
    { "swap(rows, rows);", "not arrays" },
    { "for (i, j in reverse(m)) r = 1;", "reverse%(m.axis%(d%)%)" },
    { "for (i in reverse(0..n) step 2) r = 1;", "its step goes inside" },
    { "first(f);", "is a V %(f64 of rank 1%)", "func 'first' { args = 'V x', body = 'x[0] = 1;' }" },
  } do
    it("is refused in " .. case[1], function() assert.matches(case[2], checking.faults(case[1], case[3])[1]) end)
  end
end)
