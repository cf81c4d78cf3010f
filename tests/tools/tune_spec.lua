-- No outcome here hangs on real speed: the compiler is a script that puts a long sleep into the builds that must lose.
local Race = require("heddle.tools.race")
local Scratch = require("tests.gen.scratch")
local tuning = require("heddle.tools.tuning")

local contains = Scratch.contains

local SPEC = [[
  array "V" { type = "f64", rank = 1 }
  kernel "scale" { args = "V y, const V x", body = "forall (i in y) y[i] = 0.375 * x[i];",
    sample = { size = 100, sizes = { 9 } } }
  kernel "other" { args = "V y", body = "forall (i in y) y[i] = 1;" }
]]
local OLD = [[
# Ours.
format 1

kernel other
  on generic
    loop 1                          # by hand
      scalar                        # for a reason
]]
local COMPILER = [[
for word; do
  case $word in
    $SLOW.c) [ -f check.c ] || sed -i 's/^  (void)hd_arguments;/  int usleep(unsigned); usleep(30000);/' "$word" ;;
  esac
  case $word in $WRONG.c) [ ! -f check.c ] || sed -i 's/0\.375/0.5/' "$word" ;; esac
  case $word in $BROKEN.c) exit 1 ;; esac
  case $word in $STOP.c) kill -TERM "$(cat "$HERE/pid")" ;; esac
done
exec cc "$@" -O0
]]

local function tune(scratch, settings)
  return scratch:run(([[export HERE="$PWD" TMPDIR="$PWD" CC="sh $PWD/compiler" %s; echo $$ >pid
    exec heddle tune k.lua -k scale --on generic --seconds 0]]):format(settings))
end

local function project(schedule)
  return Scratch.new { ["k.lua"] = SPEC, compiler = COMPILER, ["k.schedule"] = schedule }
end

describe("heddle tune", function()
  it("writes a winner that gen then uses, through a link, and keeps the other entries and their comments", function()
    local scratch <close> = project(OLD .. "\nkernel scale\n  on avx512\n    loop 1\n      scalar\n")
    scratch:ok("mv k.schedule real; ln -s real k.schedule; heddle gen k.lua -o before --no-runtime")
    local status, output = tune(scratch, "SLOW=fast")
    assert.equal(0, status, output)
    assert.matches("schedules tried.*scale on generic: the best of %d+ other schedules.*wrote k.schedule", output)
    local written = scratch:read("real")
    contains(written, OLD)
    assert.matches("kernel scale\n.*# tuned with y%[100%], x%[100%]\n.*on avx512\n    loop 1\n      scalar\n", written)
    assert.equal("", scratch:ok("test -L k.schedule; heddle gen k.lua -o after --no-runtime"))
    assert.are_not.equal(scratch:read("before/k.c"), scratch:read("after/k.c"))
  end)

  it("replaces an entry for an earlier form of the kernel", function()
    local scratch <close> = project("kernel scale 00000000\n  on avx2\n    loop 7\n      scalar\n")
    assert.equal(0, (tune(scratch, "SLOW=fast")))
    assert.matches("^format 1\n\nkernel scale %x+\n", scratch:read("k.schedule"))
    assert.equal("", scratch:ok("heddle gen k.lua -o out --no-runtime"))
  end)

  it("says so and writes nothing when nothing wins, and goes on past a candidate that does not compile", function()
    local scratch <close> = project()
    local status, output = tune(scratch, "SLOW='candidate*' BROKEN='candidate*[02468]'")
    contains(output, "a schedule dropped out: it does not compile")
    assert.matches("no clear winner among %d+ other schedules\nno winner, so nothing is written", output)
    assert.same({ 0 }, { status, scratch:read("k.schedule") })
  end)

  it("does not keep a winner that differs from the reference", function()
    local scratch <close> = project(OLD)
    local status, output = tune(scratch, "SLOW=fast WRONG=fast")
    assert.matches("but is not kept.*generic differs from the reference", output)
    assert.same({ 1, OLD }, { status, scratch:read("k.schedule") })
  end)

  it("leaves the old file whole when it is stopped, even once it has a winner", function()
    local scratch <close> = project(OLD)
    local status, output = tune(scratch, "SLOW=fast STOP=traced")
    contains(output, "checking the winner")
    assert.are_not.equal(0, status)
    assert.equal(OLD, scratch:read("k.schedule"))
  end)

  it("takes a win as clear only if it is large, steady and seen often enough", function()
    local function is_clear(...) return tuning.is_clear_win(Race.standing({ ... }, { 9, 10, 11, 10, 30, 10, 10 })) end
    assert.is_true(is_clear(8, 9, 10, 9, 20, 9, 9))
    assert.is_false(is_clear(8.8, 9.8, 10.8, 9.8, 29, 9.8, 9.8))
    assert.is_false(is_clear(5, 5, 12, 5, 5, 5, 5))
    assert.is_false(is_clear(1, 1, 1))
  end)
end)
