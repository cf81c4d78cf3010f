local Scratch = require("tests.gen.scratch")

local SPEC = [==[
  array "V" { type = "f64", rank = 1 } array "M" { type = "f32", rank = 2 } array "Ints" { type = "i32", rank = 1 }
  team "T" { size = 4 }
  kernel "axpy" { args = "V y, const V x, f64 a", body = "forall (i in y) y[i] += a * x[i];", sample = { size = 1000 } }
  kernel "lower" { args = "M c, const M a", sample = { size = 10 }, body = [=[
    forall (i, j in c) if (j < i) c[i, j] = sum(a[i, k] * a[j, k] for k in 0..10); ]=] }
  kernel "per_team" { args = "V y", body = "league (T, y.size) y[league_rank()] *= 2;", sample = { size = 7 } }
  kernel "append" { args = "Ints list, Ints n", body = "forall (i in list) list[atomic_add(n[0], 1)] = i;",
    sample = { size = 100 } }
  kernel "steps" { args = "V u", sample = { size = 1000 }, body = [=[
    f64 v[u];
    for (t in 0..2) { forall (i in u) v[i] = u[i] + 1; swap(u, v); print("timed"); }
    sort(u); ]=] }
  kernel "picky" { args = "V x", body = "require(x[0] == 42);", sample = { args = { x = { 7 } } } }
]==]

-- Python's own parsers judge the two formats.
local JUDGE = [[
import json, sys, xml.dom.minidom
report = json.load(open("out.json"))
limits, = report["limits"]
for row in report["results"]:
    assert row["spec"] == sys.argv[1] and 0 < row["least_seconds"] <= row["seconds"] and row["calls"] >= 3
    peak = limits["gflop_per_s_f32" if row["kernel"] == "lower" else "gflop_per_s_f64"]
    assert abs(row["gb_per_s"] * row["seconds"] * 1e9 / row["bytes"] - 1) < 1e-4
    assert abs(max(row["gb_per_s"] / limits["gb_per_s"], row["gflop_per_s"] / peak) / row["share_of_limit"] - 1) < 1e-4
    print(row["kernel"], row["inputs"], row["bytes"], row["flops"], sep=" | ")
print(*(missed["kernel"] + " " + missed["reason"] for missed in report["not_timed"]))
plot = xml.dom.minidom.parse("plot $<.svg")
assert plot.getElementsByTagName("title")[0].firstChild.data == "Roofline of " + sys.argv[1]
print(len(plot.getElementsByTagName("circle")), "points")
]]

describe("heddle bench", function()
  it("counts the work exactly, and keeps names as text in JSON and in the plot", function()
    local name = [[a "b" \ <c>/$d & *.lua]]
    local scratch <close> = Scratch.new { [name] = SPEC, ["judge.py"] = JUDGE }
    local status, progress = scratch:run("heddle bench " .. Scratch.quote(name)
      .. " --on generic --seconds 0 --json --plot 'plot $<.svg' >out.json")
    Scratch.contains(progress, "[2/6] timing lower")
    assert.equal(1, status)
    assert.equal(table.concat({
      "axpy | y[1000], x[1000], a = 0.25 | 24000 | 2000",
      "lower | c[10, 10], a[10, 10] | 580 | 900",
      "per_team | y[7] | 112 | 7",
      "append | list[100], n[1] | 408 | 0",
      "steps | u[1000] | 48000 | 2000",
      "picky with x[1]: picky: $d & *.lua:13: require(x[0] == 42) failed: x[0] = 7",
      "4 points\n",
    }, "\n"), scratch:ok("python3 judge.py " .. Scratch.quote(name)))
  end)

  it("does not draw over a file of the user's", function()
    local scratch <close> = Scratch.new { ["t.lua"] = SPEC }
    local status, output = scratch:run("heddle bench t.lua --plot t.lua")
    assert.equal(1, status)
    Scratch.contains(output, "will not be overwritten")
    assert.equal(SPEC, scratch:read("t.lua"))
  end)
end)
