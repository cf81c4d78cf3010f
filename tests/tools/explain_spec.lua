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

  local function under(line)
    return assert((report .. "\n"):match("\n  a %$<%.lua:" .. line .. ": (.-)\n ? ?[^ ]"), report)
  end

  it("gives the order, the width for each instruction set, and the launch shape", function()
    assert.matches("^forall %(i, j in a%).*// %?%[2J\n", under(4))
    for name, lanes in pairs { generic = 4, avx2 = 8, avx512 = 16 } do
      assert.matches(name .. ": +in the order j, i: " .. lanes .. " lanes along i %(contiguous%)", under(4))
    end
    assert.matches("cuda: +blocks of %d+ threads.* differ in i", under(4))
  end)

  it("says what stayed scalar and why, once for all instruction sets", function()
    assert.matches("cpu: +%(i%) scalar: its iterations depend on each other", under(7))
    assert.matches("cuda: +one thread", under(7))
  end)

  it("gives shared memory, and each barrier at its line", function()
    assert.matches("512 bytes of shared memory", under(10))
    assert.is_nil(under(12):find("barrier"))
    assert.matches("a team barrier", under(13))
  end)

  it("keeps to the kernel and the back end asked for", function()
    local narrow = scratch:ok("heddle explain 'a $<.lua' -k scale -k on_host --on avx2")
    assert.matches("avx2:.*on_host: no launches", narrow)
    assert.is_nil(narrow:find("cuda") or narrow:find("generic") or narrow:find("recur"))
  end)
end)
