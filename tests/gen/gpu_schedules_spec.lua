-- Which steps the GPU's heuristics pick. A wrong pick is still a right result, so only these and the benchmarks notice.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")
local pipeline = require("heddle.pipeline")

local OPTIONS = { target = "cpu", back_ends = { cuda = true } }

-- The steps of each loop of a prepared kernel, on one line.
local function steps_of(prepared)
  local lists = {}
  for _, loop in ipairs(kernels.schedule(prepared, OPTIONS, Diagnostics.new()).sections.cuda.loops) do
    table.insert(lists, notation.steps(loop.steps))
  end
  return table.concat(lists, " | ")
end

local DECLARATIONS = [[
  array "Plane" { type = "f64", rank = 2 }
  array "Line" { type = "f64", rank = 1 }
]]
local ARGUMENTS = "Plane C, const Plane A, const Plane B, Line y, const Line x, const Ints at, i64 n, out f64 t"

local function steps_for(body)
  local kernel = checking.declarations(checking.spec(body, DECLARATIONS, ARGUMENTS)).k
  return steps_of(kernels.prepare(kernel.ir, Diagnostics.new()))
end

describe("the GPU's heuristics", function()
  for _, case in ipairs {
    { "product 128", "forall (i, j in C) %s { f64 v = sum(A[i, k] * B[k, j] for k); C[i, j] = v; %s }" },
    { "unroll_jam i 4", "forall (i, j in C.interior(1)) %s { f64 v = A[i - 1, j] + A[i, j]; C[i, j] = v; %s }" },
    { "transpose 32 32", "forall (i, j in C) %s { f64 v = A[j, i]; C[i, j] = v; %s }" },
    { "slice across", "forall (j in y) %s { f64 v = sum(A[i, j] for i); y[j] = v; %s }" },
    { "hoist_loads", "forall (j in y) %s for (i in 1..n) { f64 v = A[i, j] - C[i - 1, j]; C[i, j] = v; %s }" },
  } do
    it(("take %s with and without a reduction"):format(case[1]), function()
      assert.matches(case[1], steps_for(case[2]:format("", "")))
      assert.matches(case[1], steps_for(case[2]:format("reduce(+: t)", "t += v;")))
    end)
  end

  for step, body in pairs {
    ["fission | product.* | product"] =
      "forall (i, j in C) C[i, j] = sum(A[i, k] * B[k, j] for k) + sum(B[i, k] * A[k, j] for k);",
    ["slice along.*balance 16; pool"] = "forall (i in y) y[i] = sum(x[k] for k in at[i]..at[i + 1]);",
    ["^slice across"] = "forall (i, j in C) C[i, j] = sum(A[at[k], j] for k in at[i]..at[i + 1]);",
    ["slice along.*privatise 256 y"] = "forall (i in x) for (j in 0..i) atomic_add(y[at[j] + at[i]], x[j]);",
    ["^interleave 4; threads 256; residents 2$"] = "forall (i in y) { f64 s = 0;"
      .. " for (k in x) s += x[i64(x[i64(x[i64(x[k] + i)])])]; y[i] = s; }",
    ["^unroll_bounded; threads 256$"] = "forall (i in y) { f64 v[70]; for (k in v) v[k] = x[k];"
      .. "for (s in 1..70, k in 0..70 - s) v[k] += v[k + 1]; y[i] = v[0]; }",
    ["hoist_loads 64; residents 1; widen"] =
      "forall (i in C.axis(0)) { f64 s = 0; for (k in C.axis(1)) { s = s * s + A[i, k]; C[i, k] = s; } }",
    ["stage A; stage B; jam_inner 4"] =
      "forall (i in y) y[i] = min(sum(abs(A[i, d] - B[c, d]) for d) for c in B.axis(0));",
    ["^unroll_short 16; threads 256; widen; otherwise"] = "forall (i in y, j in 0..n step 8) { f64 v[8];"
      .. "for (u in v) v[u] = sum(A[i, j + k] * x[u + k] * x[k] * x[u] for k in 0..8);"
      .. "for (u in v) C[i, j + u] = sum(v[k] * x[u + k] * x[k] for k in 0..8); }",
    ["threads 256; widen"] =
      "forall (i in y) { const f64 a = acos(y[i]); for (k in 0..3) C[i, k] = cos(a + k); }",
    ["otherwise; threads 256; hoist_loads 16$"] =
      "forall (i in y) { f64 s = 0; for (k in 0..n) if (x[k] > y[i]) s += A[0, k] / y[i]; y[i] = s; }",
    ["jam_lanes.*; threads 256; hoist_loads 64; residents 2; if_many 16; otherwise; slice along"] =
      "forall (lag in y) y[lag] = sum(x[k] * x[k + lag] for k in 0..x.size - lag);",
    ["compact"] = "forall (i, j in C) if (mod(i + j, 2) == n) C[i, j] += A[i, j];",
    ["hoist_loads 32"] = "forall (i in y) { f64 s = 0; for (k in 0..at[i]) s = s * s + x[i64(A[i, k])]; y[i] = s; }",
    ["reorder i j; parts 2 4 C"] = "forall (j in x, i in C.axis(0)) C[i, at[j] + i] += x[j];",
    ["^slice along"] = "forall (i in y) { i32 c = 0; for (k in 0..n) if (A[i, k] > 0) c++; y[i] = c; }",
    ["warps 64; otherwise"] = "forall (i in y) { f64 s = 1; for (m in 0..n) s = sum(s * A[i, k] for k); y[i] = s; }",
    ["widen; privatise 256 y"] = "forall (i in C.axis(0)) { f64 s = 0; for (k in C.axis(1)) { s = s / 2 + A[i, k];"
      .. "y[i64(s)] += 1; } }",
    ["privatise 256 y"] = "forall (i in x) atomic_add(y[at[i]], x[i]);",
    ["privatise 256 h"] = "i32 h[999] = 0; forall (i in x) reduce(+: h) h[at[i]] += 1; t = h[n];",
    ["keep_shared h"] = "f64 h[9] = 0; forall (i in x) reduce(+: h) h[at[i]] += x[i]; t = h[n];",
    ["hoist_loads.*widen"] = "forall (i in y) { f64 s = i; for (j in x) s = s * s + x[j]; y[i] = s; }",
  } do
    it(("take %s for %s"):format(step, body), function() assert.matches(step, steps_for(body)) end)
  end

  it("leave alone an atomic that no two iterations share", function()
    assert.is_nil(steps_for("forall (i in x) atomic_add(y[i], x[i]);"):find("privatise"))
  end)

  -- These were timed on an H100, so a change here needs `make bench` there.
  it("keep the schedules of the benchmarks", function()
    local found, paths = {}, {}
    for name in ("stream heat layout contract shapes mass sparse teams second"):gmatch("%S+") do
      table.insert(paths, ("bench/specs/%s.lua"):format(name))
    end
    for _, unit in ipairs(assert(pipeline.load(paths, Diagnostics.new()))) do
      for _, prepared in ipairs(unit.prepared) do table.insert(found, prepared.name .. ": " .. steps_of(prepared)) end
    end
    local wanted = {}
    for line in io.lines("tests/gen/gpu_schedules.txt") do table.insert(wanted, line) end
    assert.same(wanted, found)
  end)
end)
