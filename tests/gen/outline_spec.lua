local preparing = require("tests.gen.preparing")
local walk = require("heddle.ir.walk")

local function launches(body)
  return preparing.kernel(body, "V a, const V b, const Ints idx, Rows rows, i64 n, out f64 r").launches
end

describe("launches", function()
  for body, kinds in pairs {
    ["r = n + 1;"] = "",
    ["r = sum(w[i] for i in 0..3);"] = "",
    ["r = sum(1.0 / (i + 1) for i in 0..n);"] = "forall",
    ["a[0] = 1; f64 t = a[1]; t *= 2; const i64 j = n - 1; a[j] = t; r = a[2];"] = "serial",
    ["for (i in 1..n) a[i] += a[i - 1];"] = "serial",
    ["for (i in b) if (b[i] < 0) return; forall (i in a) a[i] = 0;"] = "serial forall",
    ["a[0] = 1; require(n > 0); a[1] = 2;"] = "serial",
    ["forall (i in 0..idx[0]) a[i] = 1;"] = "serial forall",
    ["while (a[0] < 9) forall (i in a) a[i] += 1;"] = "serial forall",
    ["a[span(0, 4, 4)] = b[span(4, 4, 4)]; a[5] = 0;"] = "serial",
    ["f64 t[3]; forall (i in 0..3) t[i] = b[i]; r = t[n];"] = "serial",
    ["for (i in rows) forall (j in rows[i]) rows[i][j] = 0;"] = "serial forall",
    ["league (Block, n) a[league_rank()] = 1; r = max(a[i] for i);"] = "league forall",
  } do
    it(("are '%s' for %s"):format(kinds, body), function()
      assert.equal(kinds, table.concat(walk.map(launches(body), function(launch) return launch.kind end), " "))
    end)
  end

  local function needs_waiting(body)
    return walk.map(launches(body), function(launch) return next(launch.needed) ~= nil end)
  end

  it("hand back only what is read afterwards", function()
    local scan = "forall (i in a) scan(+: t) { a[i] = t; t += b[i]; }"
    assert.same({ false }, needs_waiting("f64 t = 0;" .. scan))
    assert.same({ true }, needs_waiting("f64 t = 0;" .. scan .. "r = t;"))
    assert.same({ true, false }, needs_waiting("f64 t = 0;" .. scan .. scan))
    assert.same({ true }, needs_waiting("f64 t = 0; for (pass in 0..n)" .. scan))
    assert.same({ false }, needs_waiting("for (pass in 0..n) { f64 t = 0;" .. scan .. "}"))
    assert.same({ false }, needs_waiting("f64 t = b[0]; a[0] = t;"))
  end)
end)
