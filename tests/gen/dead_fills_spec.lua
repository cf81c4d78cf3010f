local checking = require("tests.gen.checking")
local remove_dead_fills = require("heddle.transform.kernel.dead_fills")
local walk = require("heddle.ir.walk")

-- The buffers that are still filled.
local function filled(body)
  local names = {}
  walk.stmts(remove_dead_fills(checking.declarations(checking.spec(body)).k.ir.body), function(stmt)
    walk.stmts(stmt.fill and stmt.body or {}, function(inner)
      names[#names + 1] = inner.place and inner.place.buffer.name
    end)
  end)
  return table.concat(names, " ")
end

describe("a fill", function()
  for _, body in ipairs {
    "f64 t[a]; forall (i in a) t[i] = b[i]; r = sum(t[i] for i);",
    "f64 t[1..n - 1]; forall (i in t) t[i] = i; r = t[idx[0]];",
    "f64 t[m.interior(1)]; for (s in 0..n) { forall (i, j in t) t[i, j] = s; r += t[1, 1]; }",
    "forall (i in a) { f64 t[n]; t[0] = 1; for (k in 1..n) t[k] = t[k - 1]; for (k in reverse(0..n)) a[i] += t[k]; }",
    "forall (i in a) { f64 t[n]; for (i64 k = n - 1; k >= 0; k--) t[k] = k < n - 1 ? t[k + 1] : 1; a[i] = t[0]; }",
    "forall (i in a) { f64 t[8]; for (k in 0..8) if (b[k] > 0) t[k] = 1; else t[k] = 2; a[i] = t[idx[i]]; }",
    "f64 t[n, 3]; for (i in 0..n, j in 0..3) { t[i, j] = 1; if (i > 0) r += t[i - 1, 2]; }",
    "league (Block, n) { scratch f64 s[64]; s[team_rank()] = 1; team_barrier(); a[0] = s[idx[0]]; }",
    "league (Block, n) for (t in 0..n) { scratch f64 s[9, 9]; forall (i, j in s) s[i, j] = t; "
      .. "team_barrier(); a[0] = s[1, 2]; }",
  } do
    it("goes in " .. body, function() assert.equal("", filled(body)) end)
  end

  for _, body in ipairs {
    "f64 t[a]; forall (i in a.interior(1)) t[i] = b[i]; r = sum(t[i] for i);",
    "f64 t[a]; forall (i in a) if (b[i] > 0) t[i] = 1; r = t[0];",
    "f64 t[a]; forall (i in a) { if (b[i] > 0) continue; t[i] = 1; } r = t[0];",
    "f64 t[n]; for (i in 0..n) { t[i] = 1; if (b[i] > 0) break; } r = t[n - 1];",
    "f64 t[n]; for (i in 0..n step 2) t[i] = 1; r = t[1];",
    "f64 t[2 * n]; for (i in 0..n) t[2 * i] = 1; r = t[1];",
    "f64 t[n, n]; for (i in 0..n) t[i, i] = 1; r = t[0, 1];",
    "f64 t[n]; for (i in 0..n) t[i] = t[i] + 1; r = t[0];",
    "f64 t[n]; for (i in 1..n) t[i] = t[i - 1]; r = t[1];",
    "f64 t[4]; for (i in 0..n) t[0] = 1; r = t[0];",
    "f64 t[9]; i64 p = 0; t[p] = 1; p++; r = t[p];",
    "f64 t[9]; for (i in 0..9) { const i64 p = idx[i]; t[p] = 1; } r = t[0];",
    "f64 t[a]; forall (i in a) reduce(+: t) t[0] += 1;",
    "f64 t[a]; forall (i in a.interior(1)) t[i] = 1; swap(a, t);",
    "league (Block, n) { f64 t[64]; forall (i in t) t[i] = 1; a[0] = t[0]; }",
    "league (Block, n) { scratch f64 t[65]; t[team_rank()] = 1; team_barrier(); a[0] = t[64]; }",
  } do
    it("stays in " .. body, function() assert.equal("t", filled(body)) end)
  end

  it("stays for the fields of a record that need it", function()
    assert.equal("t_hi", (filled("Pair t[a]; forall (i in a) t[i].lo = 1; r = t[0].lo + t[0].hi;")))
  end)
end)
