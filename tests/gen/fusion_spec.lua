-- Which loops are joined or tiled in time, and what `explain` says of those that are not.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local driver = require("heddle.transform.fusion.driver")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")
local pipeline = require("heddle.transform.time_tile.pipeline")
local recognise = require("heddle.transform.time_tile.recognise")

local DECLARATIONS = [[
  array "Line" { type = "f64", rank = 1 }
  array "Plane" { type = "f64", rank = 2 }
]]
local ARGUMENTS = "Line a, Line b, Line c, Plane p, Plane r, i64 n"

local function prepared(body, is_unchecked)
  local diagnostics, spec = Diagnostics.new(), checking.spec(body, DECLARATIONS, ARGUMENTS)
  local kernel = checking.declarations(is_unchecked and spec:gsub("args =", "checked = false, %0") or spec).k
  return kernels.prepare(kernel.ir, diagnostics, { verify = true }), diagnostics
end

-- The steps and notes of `loop all`.
local function whole_kernel(body, target)
  local kernel, diagnostics = prepared(body)
  local options = { target = "cpu", verify = true, back_ends = { [target == "cuda" and "cuda" or "generic"] = true } }
  local all = kernels.schedule(kernel, options, diagnostics).sections[target or "cpu"].by_name.all
  local steps = all and notation.steps(all.steps):gsub(";? ?share_region %d", "")
  return all and steps .. "\n" .. table.concat(all.notes, "\n") or ""
end

describe("loops", function()
  for body, wanted in pairs {
    ["forall (i in a) b[i] = a[i]; c[0] = sum(b[i] * b[i] for i in a);"] = "^fuse 1 2\n",
    ["forall (i in 0..n) b[i] = a[i]; forall (i in 1..n + 1) c[i - 1] = b[i - 1];"] = "^fuse 1 2\n",
    ["forall (i in a) b[i] = a[i]; forall (i in a) c[i] = b[i] > 0 ? a[i] : 0;"] = "^fuse 1 2\n",
    ["forall (i in a) b[i] = 2 * a[i]; forall (i in a.interior(1)) c[i] = b[i - 1] + b[i + 1];"] = "^inline 1 2\n",
    ["f64 t[a]; forall (i in a) t[i] = 2 * a[i]; forall (i in b) b[i] = t[2 * i] + t[2 * i + 1];"] =
      "^inline 1 2\nno longer stored: t",
    ["f64 t[a]; forall (i in a) t[i] = exp(a[i]); forall (i in a.interior(1)) b[i] = t[i - 1] + t[i] + t[i + 1];"] =
      "^window %d+ %d+ %d+ 1 2\nno longer stored: t",
    ["f64 e[p], s[p.axis(0)]; forall (i, j in p) e[i, j] = exp(p[i, j]); forall (i in s) s[i] = sum(e[i, k] for k);"
      .. "forall (i, j in p) p[i, j] = e[i, j] / s[i];"] = "^fuse_rows %d+ 1 2; fuse_rows %d+ 1 3; contract 1\n",
    ["f64 t[a], u[a]; forall (i in a) t[i] = b[i64(a[i])]; forall (i in a) u[i] = t[i];"] = "^fuse 1 2\n$",
    ["f64 s = 0; forall (i in a) reduce(+: s) { b[i] = a[i]; s += a[i]; } forall (i in a) b[i] /= s;"] =
      "^\n.*one needs s, which the other reduces",
    ["f64 t[a]; forall (i in a) t[i] = 2 * a[i]; const f64 s = sum(t[i] for i); forall (i in a) a[i] -= t[i] / s;"] =
      "^fuse 1 2; inline 1 3\nno longer stored: t",
    ["forall (i in 0..n) p[0, i] = r[0, i]; forall (i in 0..n) r[1, i] = p[0, i] + p[0, i + 1];"] = "^inline 1 2\n",
    ["forall (i in a) b[i] = a[i]; forall (i in a) b[i] += sum(p[i, k] for k);"] = "^\n.*loop 2 has a long loop",
    ["forall (i in a) a[i] += 1; forall (i in 1..n) b[i] = a[i] - a[i - 1];"] =
      "^\n.*a%[i%] and a%[i %- 1%] may be one element in different iterations",
    ["forall (i in a) a[i] += 1; f64 s = sum(c[i] for i); c[0] = s + a[0]; forall (i in a) b[i] = a[i] * c[0];"] =
      "^\n.*must wait for a statement between them",
    ["f64 t[a]; forall (i in 1..n) t[i] = a[i - 1]; forall (i in 1..n) { require(t[i] > 0); a[i] += t[i]; }"] =
      "^\n.*a is updated in place, by a loop that may fail",
    ["forall (i in a) { a[i] += 1; print(i); } forall (i in a) b[i] = a[i];"] = "^\n$",
    ["forall (i in a) a[i] += 1; print(a[0]); f64 s = sum(c[i] for i); print(s); forall (i in a) b[i] = a[i] * s;"] =
      "^\n.*must wait for a statement between them",
    ["forall (i in a) { require(a[i] > 0); b[i] = a[i]; } forall (i in a) while (b[i] < 1) b[i] *= 2;"] = "^\n",
  } do
    it("are joined, or not, in " .. body, function() assert.matches(wanted, whole_kernel(body)) end)
  end

  it("allocate no local array that they no longer store", function()
    local kernel, diagnostics = prepared "f64 t[a]; forall (i in a) t[i] = 2 * a[i]; forall (i in a) a[i] += t[i];"
    local options = { target = "cpu", back_ends = { generic = true } }
    local text = require("heddle.ir.printer").text
    for _, definition in ipairs(kernels.c(kernel, options, diagnostics)) do
      if definition.body then assert.not_matches("local_memory", text(definition.body)) end
    end
    assert.matches("alloc argument f64 t", text(kernel.body))
  end)
end)

describe("a time loop", function()
  local SWEEP = "forall (i, j in p.interior(1)) r[i, j] = p[i - 1, j] + p[i, j + 1];"

  for _, target in ipairs { "cpu", "cuda" } do
    for _, step in ipairs {
      "const f64 s = sin(f64(t));" .. SWEEP .. "r[1, 1] = s; swap(p, r);",
      SWEEP .. "forall (j in p.axis(1)) r[0, j] = r[1, j] + t; r[1, 1] += 1; swap(p, r);",
      "forall (i in 1..n) a[i] += b[i] - b[i - 1]; forall (i in 0..n - 1) b[i] += c[i] * (a[i + 1] - a[i]);",
      SWEEP .. "r[1, 1] += clock; clock += 0.1; swap(p, r);",
      "for (colour in 0..2) forall (i in 1..n) if (i % 2 == colour) a[i] += a[i - 1];",
      SWEEP .. "swap(p, r); if (t % 10 == 9) { if (sum(r[i, j] for i, j) < 1) break; }",
      "if (a.size > 0 && t % a.size == 0) print(t, r[1, 1]);" .. SWEEP .. "swap(p, r);",
    } do
      it(("is tiled on %s round %s"):format(target, step), function()
        local body = ("f64 clock = 0; for (t in 0..n) { %s }"):format(step)
        assert.matches("time_tile %d ", whole_kernel(body, target))
      end)
    end
  end

  it("is tiled on the CPU round a store of each step's own", function()
    assert.matches("time_tile 1 ", whole_kernel(("for (t in 0..n) { %s a[t] = r[2, 2]; swap(p, r); }"):format(SWEEP)))
  end)

  it("is tiled round an update in place that may find no room for its second buffers", function()
    local step = [[f64 x[a], y[a]; forall (i in 1..n) { x[i] = a[i - 1]; y[i] = b[i - 1]; }
      forall (i in 1..n) { a[i] += x[i]; b[i] += y[i]; } a[0] = a[1]; b[0] = b[1];]]
    assert.matches("inline .*time_tile", whole_kernel(("for (t in 0..n) { %s }"):format(step)))
  end)

  for update, why in pairs {
    ["f64 x = a[i - 1]; while (x > 1) x /= 2; b[i] = x;"] = "has a loop or an array inside",
    ["b[i] = c[i64(a[i - 1])];"] = "loads c%[.* through data",
  } do
    it("does not run on the halo of a GPU's tile in " .. update, function()
      local kernel = prepared(("for (t in 0..n) { forall (i in 1..n) { %s } swap(a, b); }"):format(update), true)
      local known = driver.knowledge(kernel.entry, kernel.body)
      local time = assert(recognise.time_loop(driver.find(kernel.body, "1").outer, known))
      assert.matches(why, select(2, pipeline.of(time, {}, 2, 1)))
    end)
  end

  for step, why in pairs {
    [SWEEP .. "forall (j in p.axis(1)) print(r[1, j]); swap(p, r);"] = "has a check, an atomic, a print or a call",
    [SWEEP .. "forall (j in p.axis(1)) r[0, j] = r[n, j]; swap(p, r);"] = "r%[n, j%] is no fixed distance",
    [SWEEP .. "a[t] = sum(r[i, j] for i, j); swap(p, r);"] = "which needs a whole step",
    [SWEEP .. "a[t / 2] = r[2, 2]; swap(p, r);"] = "is no fixed distance",
    ["forall (i in t..n) a[i] += b[i];"] = "the range of loop 1 changes",
    ["forall (i in a) b[i] = a[(i + n) % a.size]; swap(a, b);"] = "no fixed distance",
    ["forall (i in a) a[i] += b[i64(c[i])];"] = "loop 1 has a check",
  } do
    it("runs a step at a time, and says why, round " .. step, function()
      assert.matches("one at a time: .*" .. why, whole_kernel(("for (t in 0..n) { %s }"):format(step)))
    end)
  end
end)
