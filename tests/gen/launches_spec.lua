-- When loops share a launch, and where a resident launch has its barriers.
local checking = require("tests.gen.checking")
local Diagnostics = require("heddle.diagnostics")
local kernels = require("heddle.pipeline.kernels")
local notation = require("heddle.schedule.notation")

local DECLARATIONS = [[
  array "Line" { type = "f64", rank = 1 }
  array "Plane" { type = "f64", rank = 2 }
]]
local ARGUMENTS = "Line a, Line b, Line c, Line d, Plane p, Plane r, i64 n"

-- The steps and notes of `loop all`, which has only `step` if that is given.
local function whole_kernel(body, target, step)
  local kernel, diagnostics = checking.declarations(checking.spec(body, DECLARATIONS, ARGUMENTS)).k, Diagnostics.new()
  local options = { target = "cpu", back_ends = { [target == "cpu" and "generic" or "cuda"] = true } }
  if step then
    local section = notation.section(target)
    notation.loop(section, "all").steps = { step }
    options.schedules = { k = { name = "k", sections = { [target] = section }, notes = {} } }
  end
  local schedule = kernels.schedule(kernels.prepare(kernel.ir, diagnostics), options, diagnostics)
  local all = schedule.sections[target].by_name.all
  return all and notation.steps(all.steps) .. "\n" .. table.concat(all.notes, "\n") or ""
end

describe("a serial loop on the GPU", function()
  for body, barriers in pairs {
    ["forall (i in 0..n) a[i] += b[i]; forall (i in 0..n) b[i] += a[i];"] = 0,
    ["forall (i in 1..n) a[i] += b[i]; forall (i in 1..n) b[i] += a[i - 1];"] = 2,
    ["forall (i in 1..n) a[i] += b[i]; forall (i in 0..n) b[i] += a[i];"] = 2,
    ["forall (i in t..n) a[i] += 1;"] = 1,
    ["const f64 s = sum(a[i] for i in 0..n); forall (i in 0..n) a[i] /= s;"] = 1,
    ["forall (i in 0..n) a[i] += b[0]; if (t == 2) forall (i in 0..n) b[i] = 1;"] = 2,
  } do
    it(("needs %d barriers for %s"):format(barriers, body), function()
      local found = whole_kernel(("for (t in 0..n) { %s }"):format(body), "cuda", { name = "reside", "any", 100 })
      assert.matches("barriers: " .. barriers .. "$", found)
    end)
  end

  for body, why in pairs {
    ["const f64 s = exp(f64(t)); forall (i in t..n) a[i] += s;"] = "needs the host for exp",
    ['forall (i in a) a[i] += 1; print("turn", t);'] = "it prints",
    ["f64 s = 0; forall (i in a) scan(+: s) { s += a[i]; b[i] = s; }"] = "is a league or a scan",
  } do
    it("stays on the host, and says why, for " .. body, function()
      assert.matches("^\n.*stays on the host.*" .. why, whole_kernel(("for (t in 0..n) { %s }"):format(body), "cuda"))
    end)
  end
end)

describe("a serial loop that waits for a total", function()
  local function outcome(rest)
    return whole_kernel(("for (t in 0..n) { const f64 s = sum(a[i] for i); %s }"):format(rest), "cuda")
  end

  it("is queued, and its serial code shares a step where it can", function()
    assert.matches("is queued; serial steps: 1", outcome "forall (i in a) a[i] /= 2; if (s < 1) break;")
    assert.matches("is queued; serial steps: 1", outcome "const f64 by = 1 / s; forall (i in a) a[i] *= by;")
  end)

  for rest, why in pairs {
    ["if (s > 1) forall (i in a) a[i] /= 2;"] = "decides which loops run",
    ["if (s > 1) continue; forall (i in a) a[i] /= 2;"] = "decides which loops run",
    ["forall (i in 0..i64(s)) b[i] = 1;"] = "has a size that only the GPU knows",
    ["const f64 e = exp(s); forall (i in a) a[i] /= e;"] = "needs the host for exp",
  } do
    it("is not queued, and says why, for " .. rest, function() assert.matches("not queued.*" .. why, outcome(rest)) end)
  end
end)

describe("a row of loops", function()
  local function each(template) return (("abcd"):gsub(".", function(name) return (template:gsub("@", name)) end)) end

  it("is batched, and still has versions, if those arrays are strided", function()
    local spec = checking.spec(each "forall (i in @) @[i] *= 2;",
      [[array "Loose" { type = "f64", rank = 1, layout = "strided" }]], each("Loose @, ") .. "i64 n")
    local prepared = kernels.prepare(checking.declarations(spec).k.ir, Diagnostics.new())
    local schedule = kernels.schedule(prepared, { target = "cpu", back_ends = { generic = true } }, Diagnostics.new())
    assert.matches("^batch alike", notation.steps(schedule.sections.cpu.by_name.all.steps))
    assert.matches("version", notation.steps(schedule.sections.generic.by_name["1"].steps))
  end)

  it("is batched if many arrays get the same ones", function()
    for _, target in ipairs { "cpu", "cuda" } do
      local found = whole_kernel(each "forall (i in @) @[i] *= 2;", target)
      assert.matches("^batch alike.*chains: 4, kinds of chain: 1", found)
    end
  end)

  it("is batched on the GPU if they are over boundaries", function()
    local body = "forall (j in 0..n) p[0, j] = 1; forall (i in 0..n) p[i, 0] = 2; forall (i in 0..n) r[i, 1] = 3;"
    assert.matches("^batch thin.*chains: 2, kinds of chain: 2", whole_kernel(body, "cuda"))
    assert.not_matches("batch", whole_kernel(body, "cpu"))
  end)

  it("is left alone if they differ, or depend on each other", function()
    assert.not_matches("batch", whole_kernel(each("forall (i in @) @[i] *= 2;"):gsub("2;$", "3;"), "cuda"))
    assert.not_matches("batch", whole_kernel(each "forall (i in @) @[i] += a[i];", "cuda"))
  end)
end)
