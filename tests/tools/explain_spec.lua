local Scratch = require("tests.gen.scratch")

local SPEC = [==[
array "V" { type = "f64", rank = 1 } array "Left" { type = "f32", rank = 2, layout = "left" }
team "T" { size = 64 }
kernel "scale" { args = "Left a", body = [=[
  forall (i, j in a) a[i, j] = a[i, j] * j; // ]==] .. "\27[2J" .. [==[

]=] }
kernel "recur" { args = "V x", body = [=[
  for (i in 1..x.size) x[i] += x[i - 1];
]=] }
kernel "mirror" { args = "V x", body = [=[
  league (T, x.size / 64) {
    scratch f64 s[64];
    forall (i in s) s[i] = x[64 * league_rank() + i];
    forall (i in s) x[64 * league_rank() + i] = s[63 - i];
  }
]=] }
kernel "on_host" { args = "out f64 r", body = "r = 1;" }
]==]

describe("heddle explain", function()
  local scratch, report
  setup(function()
    scratch = Scratch.new { ["a $<.lua"] = "\239\187\191" .. SPEC:gsub("\n", "\r\n") }
    report = scratch:ok("CC=absent heddle explain 'a $<.lua'")
  end)
  teardown(function() scratch:__close() end)

  -- What is said of one kernel on one back end.
  local function section(kernel, back_end)
    local own = assert(("\n" .. report .. "\nkernel"):match("\nkernel " .. kernel .. " %x+(\n.-\n)\nkernel"), report)
    return assert((own .. "  on"):match("\n  on [%w ]-" .. back_end .. "[%w ]*(\n.-\n)  on"), own)
  end

  it("gives each loop's line, its order, and the width for each instruction set", function()
    assert.matches("loop 1 +# a %$<%.lua:4: forall %(i, j in a%).*// %?%[2J\n", section("scale", "cpu"))
    for name, lanes in pairs { generic = 4, avx2 = 8, avx512 = 16 } do
      assert.matches("reorder j i .*vectorise i " .. lanes .. " +# contiguous", section("scale", name))
    end
    assert.matches("bind threads j i", section("scale", "cpu"))
    assert.matches("threads", section("scale", "cuda"))
  end)

  it("says what stayed scalar and why, once for all instruction sets", function()
    assert.matches("on generic avx2 avx512\n    loop 1.i ", report)
    assert.matches("scalar +# its iterations run in order", section("recur", "avx2"))
    assert.matches("one thread", section("recur", "cuda"))
  end)

  it("gives shared memory and barriers", function()
    assert.matches("512 bytes of shared memory.*barrier", section("mirror", "cuda"))
  end)

  it("keeps to the kernel and the back end asked for", function()
    local narrow = scratch:ok("heddle explain 'a $<.lua' -k scale -k on_host --on avx2")
    assert.matches("on avx2.*kernel on_host %x+\n +# no launches", narrow)
    assert.is_nil(narrow:find("cuda") or narrow:find("generic") or narrow:find("recur"))
  end)
end)
