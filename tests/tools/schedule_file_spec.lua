local Scratch = require("tests.gen.scratch")
local arguments = require("heddle.schedule.arguments")
local files = require("heddle.files")

local contains = Scratch.contains

local SPEC = [==[
array "V" { type = "f64", rank = 1 } array "M" { type = "f64", rank = 2 } team "T" { size = 32 }
kernel "scale" { args = "V y, const V x", body = "forall (i in y) y[i] = 2 * x[i];" }
kernel "recur" { args = "V x", body = "for (i in 1..x.size) x[i] += x[i - 1];" }
]==]

describe("a schedule file", function()
  -- Gives the exit status, what was printed, and the C file if there is one.
  local function generate(schedule, spec)
    local scratch <close> = Scratch.new { ["k.lua"] = spec or SPEC, ["k.schedule"] = schedule }
    local status, output = scratch:run("heddle gen k.lua -o out --no-runtime --for avx2")
    return status, output, scratch:read("out/k.c")
  end
  local function entry(back_end, steps, kernel)
    return ("kernel %s\n  on %s\n    loop 1\n      %s\n"):format(kernel or "scale", back_end, steps)
  end
  local usual = select(3, generate())

  it("forces scalar code, lanes, one thread and threads", function()
    local function code(...) return (select(3, generate(entry(...))):gsub("/%*.-%*/", "")) end
    assert.matches("hd_f64x4", usual)
    assert.is_nil(code("generic avx2", "scalar"):find("hd_f64x"))
    assert.is_nil(code("avx2", "vectorise i 2"):find("hd_f64x4"))
    assert.matches("hd_f64x2", code("generic avx2", "vectorise i 2"))
    assert.are_not.equal(code("cpu", "bind threads i"), code("cpu", "scalar"))
    assert.matches("100000", code("cpu", "bind threads i; cost 100000"))
  end)

  it("means the same with CRLF, a byte-order mark, tabs and comments", function()
    local clean = entry("avx2", "scalar")
    local saved = "\239\187\191# caf\195\169\n" .. clean:gsub("  ", "\t"):gsub("\n$", "")
    assert.same({ generate(clean) }, { generate((saved:gsub("\n", "\r\n"))) })
  end)

  it("that explain printed gives the same code as none", function()
    local scratch <close> = Scratch.new { ["k.lua"] = SPEC .. [==[
      kernel "product" { args = "M c, const M a", body = "forall (i, j in c) c[i, j] = sum(a[i, k] * a[k, j] for k);" }
      kernel "two" { args = "M c, const M a, V y, out f64 s", body = [=[
        forall (i, j in c.interior(1)) c[i, j] = a[j, i] + a[max(i - 2, 0), j];
        forall (j in y) reduce(+: s) { y[j] = sum(c[i, j] for i); s += y[j]; }
        league (T, y.size / 32) { scratch f64 t[32]; forall (i in t) t[i] = i; y[league_rank()] = t[7]; }
        forall (i in y) scan(+: s) { s += y[i]; y[i] = s; }
      ]=] }]==] }
    assert.equal("", scratch:ok [[
      heddle gen k.lua -o first --no-runtime
      heddle explain k.lua >text && mv text k.schedule
      heddle gen k.lua -o second --no-runtime
      heddle explain k.lua | diff -I '^ *#' k.schedule -
      diff -r first second
    ]])
  end)

  describe("is refused at its line, and nothing is written:", function()
    for _, row in ipairs {
      { entry("avx2", "vectorise i 4", "recur"):gsub("loop 1", "loop 1.i"), "4:7: error: .* is not legal" },
      { entry("avx2", "vectorise i 8"), "4:7: error: .*from 2 to 4" },
      { entry("avx2", "vectorize i 4"), "4:7: error: .*did you mean 'vectorise'" },
      { entry("avx2", "vectorise j 4"), "4:7: error: .*no index 'j'; it has: i" },
      { entry("avx2", "vectorise i"), "4:7: error: .*'vectorise INDEX COUNT'" },
      { entry("avx2", "unroll i 0"), "4:7: error: .*not a whole number from 1" },
      { entry("avx2", "unroll i 99999999999999999999"), "4:7: error: .*not a whole number from 1" },
      { entry("avx2", "vectorise i 4; stream x"), "4:%d+: error: 'stream x' is not legal" },
      { entry("avx3", "scalar"), "2:6: error: 'avx3' is not a back end" },
      { entry("avx2", "scalar"):gsub("loop 1", "loop 2"), "3:10: error: .*no loop 2 on avx2; it has: 1" },
      { entry("avx2", "scalar"):rep(2), "5:8: error: scale has a schedule already" },
      { entry("avx2 avx2", "scalar"), "3:10: error: loop 1 has steps on avx2 already" },
      { "kernel scale 0569f8", "1:14: error: expected 'kernel NAME'" },
      { "<<<<<<< HEAD\n" .. entry("avx2", "scalar"), "1:1: error: expected 'kernel NAME'" },
      { "format 2\n", "1:8: error: .*'format 1'" },
      { "\255\254k\0e\0r\0", "1:1: error: .*UTF%-16" },
      { entry("avx2", "scalar") .. ("\0"):rep(4096), "5:1: error: .*damaged" },
    } do
      it(row[#row], function()
        local status, output, code = generate(row[1])
        assert.matches("^k%.schedule:" .. row[#row], output)
        assert.same({ 1 }, { status, code })
      end)
    end
  end)

  it("is refused past its limit, or when it cannot be read", function()
    contains(select(2, generate(("#\n"):rep(1 << 20))), "past the limit of 1 MiB")
    local scratch <close> = Scratch.new { ["k.lua"] = SPEC }
    contains(select(2, scratch:run("ln -s gone k.schedule; heddle gen k.lua -o out")), "cannot read 'k.schedule'")
  end)

  it("stops check, bench, tune and explain at an illegal step", function()
    local scratch <close> = Scratch.new { ["k.lua"] = SPEC, ["k.schedule"] = entry("generic", "vectorise i 3") }
    for _, command in ipairs { "check", "bench", "tune", "explain" } do
      local status, output = scratch:run(("CFLAGS=-O0 heddle %s k.lua --on generic"):format(command))
      assert.equal(1, status)
      assert.matches("k%.schedule:4:7: error: [^\n]*\n[^\n]*\n *%^\n$", output)
    end
  end)

  describe("with a fingerprint", function()
    local pinned
    setup(function()
      local scratch <close> = Scratch.new { ["k.lua"] = SPEC }
      pinned = entry("avx2", "scalar", scratch:ok("heddle explain k.lua -k scale"):match("^kernel (scale %x+)"))
    end)

    it("outlasts comments, spacing and a move", function()
      local status, output, code = generate(pinned, "\n\n" .. SPEC:gsub("= 2 %* x", "=  /* twice */ 2*x"))
      assert.same({ 0, "" }, { status, output })
      assert.is_nil(code:find("hd_f64x4"))
    end)

    it("is passed over, with a warning, once the kernel or its types change, or it is gone", function()
      for _, spec in ipairs {
        SPEC:gsub("2 %* x", "3 * x") .. "", SPEC:gsub("rank = 1", 'rank = 1, layout = "strided"') .. "",
        SPEC:gsub('"scale"', '"double_it"') .. "",
      } do
        local status, output, code = generate(pinned, spec)
        assert.matches("^k%.schedule:1:8: warning: .*passed over", output)
        assert.same({ 0, (select(3, generate(nil, spec))) }, { status, code })
      end
    end)
  end)
end)

describe("the manual", function()
  it("has every step, as it is written", function()
    local page, diagnostics = files.read("docs/schedules.md"), require("heddle.diagnostics").new()
    local unit = require("heddle.pipeline").analyse({ "k.lua" }, function() return SPEC end, diagnostics)[1]
    local surveyed = require("heddle.pipeline.kernels")
      .schedule(unit.prepared[1], { target = "cpu", survey = true }, diagnostics)
    for back_end, heading in pairs { cpu = "For threads", avx2 = "For each instruction set", cuda = "For the GPU" } do
      local kinds = surveyed.sections[back_end].by_name["1"].kinds
      local rows, usages = {}, {}
      for usage in (page .. "\n#"):match("### " .. heading .. "(.-)\n#"):gmatch("\n| `(.-)` |") do
        rows[usage:gsub("\\", "")] = true
      end
      for _, kind in ipairs(kinds) do usages[arguments.usage(kind)] = true end
      assert.same(usages, rows)
    end
  end)
end)
