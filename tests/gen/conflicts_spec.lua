local preparing = require("tests.gen.preparing")

describe("a forall", function()
  for body, pieces in pairs {
    ["forall (i in 1..n) a[i] = a[i - 1];"] = { "writes 'a[i]'", "reads that element as 'a[i - 1]'" },
    ["forall (i in a) if (i > 0) a[i] = a[i - 1];"] = { "'a[i - 1]'" },
    ["forall (i in a) { const i64 j = i + 2; a[j] = 1; a[i] = 2; }"] = { "writes that element" },
    ["forall (i in a) a[i] = a[0];"] = { "'a[0]'" },
    ["forall (i in a) a[i] = a[a.size - 1 - i];"] = { "'a[a.size - 1 - i]'" },
    ["forall (i in b) a[0] += b[i];"] = { "'a[0]'", "reduction" },
    ["forall (i, j in m) a[i] = m[i, j];"] = { "'a[i]'" },
    ["forall (i in 0..n) a[i / 2] = 1;"] = { "'a[i / 2]'" },
    ["forall (i in 0..n, j in 0..n) m[i, j] = m[j, i];"] = { "'m[j, i]'" },
    ["forall (i in 0..n) for (j in 0..3) a[2 * i + j] = 1;"] = { "'a[2 * i + j]'" },
    ["forall (i in 1..n tile 4) a[i] = a[i - 1];"] = { "'a[i - 1]'" },
    ["f64 t[3] = 0; forall (i in b) t[1] = b[i];"] = { "'t[1]'" },
    ["f64 t = 0; forall (i in b) t += b[i];"] = { "assigns 't'", "declared here" },
    ["f64 t = 0; league (Block, n) t = 1;"] = { "members of this league", "'t'" },
    ["league (Block, n) { scratch f64 t[65]; forall (i in 0..64) t[i + 1] = t[i]; }"] = { "'t[i + 1]'" },
  } do
    it("is refused for " .. body, function()
      local text = preparing.faults(body)
      assert.truthy(text:find("conflict"), text)
      for _, piece in ipairs(pieces) do assert.truthy(text:find(piece, 1, true), text) end
    end)
  end

  for _, body in ipairs {
    "forall (i in 1..n step 2) a[i] = a[i - 1];",
    "forall (i in 0..n) a[2 * i] = a[2 * i + 1];",
    "forall (i in 0..4) a[i] = a[i + 4];",
    "forall (i in 0..n) a[i] = a[i + n];",
    "forall (i in 0..n) a[i] = a[i + k];",
    "forall (i in 1..n) a[i] = a[0];",
    "forall (i in 0..1) a[0] = 1;",
    "forall (i in 0..n / 2) { f64 t = a[i]; a[i] = a[n - 1 - i]; a[n - 1 - i] = t; }",
    "forall (i in 0..n, j in 0..n) if (j < i) m[i, j] = m[j, i];",
    "forall (i in 0..n, j in 0..n) if ((i + j) % 2 == 0) m[i, j] = m[i + 1, j];",
    "forall (i in k + 1..n, j in k + 1..n) m[i, j] -= m[i, k] * m[k, j];",
    "forall (i in 0..n) for (j in 1..n) m[i, j] = m[i, j - 1];",
    "forall (i in b) if (b[i] < 0) a[0] = 1;",
    "forall (i in b) if (i == 0) a[0] = 1;",
    "forall (i in idx) a[idx[i]] = 1;",
    "forall (i in b) atomic_add(a[0], b[i]);",
    "f64 t[3]; forall (i in 0..3) t[i] = b[i]; a[0] = t[n];",
    "league (Block, n) { f64 t = 0; forall (i in b) t += b[i]; a[league_rank()] = team_reduce(+, t); }",
    "league (Block) { scratch f64 t[8]; "
      .. "forall (e in a) by teams_in_league { forall (i in t) t[i] = e; a[e] = t[1]; } }",
    "league (Block) forall (e in a) by teams_in_league { m[league_rank(), 0] = e; a[e] = m[league_rank(), 0]; }",
  } do
    it("is accepted for " .. body, function() assert.equal("", preparing.faults(body)) end)
  end
end)
