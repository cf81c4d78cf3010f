local Scratch = require("tests.gen.scratch")
local files = require("heddle.files")
local lfs = require("lfs")

local contains, quote = Scratch.contains, Scratch.quote

local TYPES = 'array "V" { type = "f64", rank = 1 } array "Ints" { type = "i32", rank = 1 }\n'

-- The lines of a report that are about one kernel.
local function part(report, kernel)
  return assert((report .. "0"):match("\n  " .. kernel .. ": (.-)\n ? ?%w"), report)
end

describe("heddle check", function()
  it("passes every kind of argument, from an installed copy, whatever the paths hold", function()
    local odd = [[a b $x <*> "c' ]]
    local spec = odd .. "/k $< *.lua"
    local scratch <close> = Scratch.new { [spec] = files.read("tests/tools/kinds.lua") }
    scratch:write(odd .. "/law.h", "double law_twice(double x);\n")
    scratch:write("law.c", "double law_twice(double x) { return 2 * x; }\n")
    local values = string.pack("<ddd", 0.5, 2, -1)
    local header = "{'descr': '<f8', 'fortran_order': False, 'shape': (3,), }" .. (" "):rep(60) .. "\n"
    scratch:write(odd .. '/x $<*".npy', "\147NUMPY\1\0" .. string.pack("<s2", header) .. values)
    local report = scratch:ok(([[
      make -s -C %s install PREFIX="$PWD/installed"
      mv installed %s/prefix; mkdir %s/tmp
      TMPDIR=%s/tmp CFLAGS=-O0 LDLIBS=law.c %s/prefix/bin/heddle check %s
      rmdir %s/tmp
    ]]):format(quote(lfs.currentdir()), quote(odd), quote(odd), quote(odd), quote(odd), quote(spec), quote(odd)))
    assert.matches(" comparing [%w, ]+, debug[, cuda]* with the reference", report)
    contains(report, "9 passed, 0 failed, 0 not checked")
    assert.is_nil(report:find("step"))
    assert.equal("passed: 3 cases", part(report, "scatter"))
    contains(part(report, "append"), "list is compared in any order")
    for _, kernel in ipairs { "recharge", "line_ends", "shift", "row_sums" } do
      assert.matches("^passed: %d%d+ cases$", part(report, kernel))
    end
  end)

  describe("on kernels at fault", function()
    local status, report
    setup(function()
      local scratch <close> = Scratch.new { ["t.lua"] = TYPES .. [==[
        kernel "last_wins" { args = "V y, const Ints to, const V x", body = "forall (i in x) y[to[i]] = x[i];" }
        kernel "tally" { args = "Ints n, const Ints key",
          body = "forall (i in key) n[unique(key[i])] += 1;" }
        team "T" { size = 2 }
        kernel "no_barrier" { args = "V y", body = [=[
          league (T, 1) { scratch f64 s[2]; s[team_rank()] = 1; y[team_rank()] = s[1 - team_rank()]; } ]=] }
        kernel "flag" { args = "Ints f, const Ints at, const V x",
          body = "forall (i in x) if (x[i] > 0) f[at[i]] = 1;" }
        kernel "picky" { args = "V x", body = "require(x[0] == 42); x[0] = 1;" }
        kernel "pleased" { args = "V x", body = "require(x[0] == 42); x[0] = 1;", sample = { args = { x = { 42 } } } }
        kernel "too_short" { args = "V y, const V x", body = "for (i in y) y[i] = x[i + 1];",
          sample = { args = { y = { extents = { 5 } }, x = { extents = { 5 } } } } }
        kernel "no_numbers" { args = "V x", body = "for (i in x) x[i] = sqrt(x[i] - 9);" }
        kernel "endless" { args = "V x", body = "while (x[0] < 9) x[0] *= 1;" }
        kernel "divides" { args = "Ints n", body = "i64 each = 700 / n.size; for (i in n) n[i] = each;" }
        array "F" { type = "f32", rank = 1 }
        kernel "long_sum" { args = "const F x, out f32 s", body = "s = sum(x[i] * x[i] for i);" }
        kernel "tickets" { args = "Ints t, Ints next", body = "forall (i in t) t[i] = i * atomic_add(next[0], 1);" }
      ]==] }
      status, report = scratch:run("CFLAGS=-O0 heddle check t.lua --on generic --timeout 5")
    end)

    it("shows a forall whose result depends on its order", function()
      assert.matches("^FAILED: its result depends on the order.*\n    y%[%d+%] is written by one iteration "
        .. "%(t.lua:2: y%[to%[i%]%]%) and written by another.*\n    y%[%d+%] is %S+ with the iterations in reverse",
        part(report, "last_wins"))
    end)

    it("shows a race that every serial order hides", function()
      assert.matches("^FAILED.*n%[%d+%] is written by one iteration .* and read by another", part(report, "tally"))
      assert.is_nil(part(report, "tally"):find("in reverse"))
    end)

    it("shows a missing barrier", function() assert.matches("^FAILED.*y%[0%] is ", part(report, "no_barrier")) end)
    it("lets iterations store the same value", function() assert.matches("^passed", part(report, "flag")) end)

    it("says what to add where it finds no inputs, and passes once that is added", function()
      assert.matches("^not checked.*require%(x%[0%] == 42%) failed.*sample = { args = { x = ", part(report, "picky"))
      assert.matches("^passed", part(report, "pleased"))
    end)

    it("fails a sample that the kernel refuses", function()
      assert.matches("^FAILED: it cannot run on its sample.*index 5 is outside 0..5", part(report, "too_short"))
    end)

    it("does not pass what gives only NaN, never ends, or hangs on its atomics' order", function()
      assert.matches("^not checked: it gives no new number", part(report, "no_numbers"))
      assert.matches("^not checked: the reference did not finish", part(report, "endless"))
      assert.matches("^not checked: .*order of its atomics", part(report, "tickets"))
    end)

    it("allows for the rounding of a long sum", function() assert.matches("^passed", part(report, "long_sum")) end)

    it("goes on past a size that the kernel was not written for", function()
      assert.matches("^passed: %d%d+ cases", part(report, "divides"))
    end)

    it("counts them, and gives status 1", function()
      contains(report, "4 passed, 4 failed, 4 not checked")
      assert.equal(1, status)
    end)
  end)

  describe("on faults planted in the generated code", function()
    local report
    setup(function()
      local spec = { TYPES, 'record "P" "i32 id; cf32 z[2];" array "Ps" { type = "P", rank = 2, offset = true }' }
      for _, name in ipairs { "sound", "at_an_edge", "strays", "overreads", "on_one_device", "refuses", "exits" } do
        table.insert(spec, ('kernel "%s" { args = "V y", body = "forall (i in y) y[i] += 1;" }'):format(name))
      end
      local scratch <close> = Scratch.new { ["t.lua"] = table.concat(spec, "\n") .. [[
        kernel "slightly" { args = "V y", body = "forall (i in y) y[i] *= 0.375;" }
        kernel "tolerated" { args = "V y", body = "forall (i in y) y[i] *= 0.375;", sample = { tolerance = 1e-6 } }
        kernel "chaos" { args = "V y", sample = { sizes = {}, args = { y = { min = 0.1, max = 0.9 } } },
          body = "for (i in y) { y[i] *= 0.375; for (k in 0..200) y[i] *= 3.9 * (1 - y[i]); }" }
        kernel "in_a_field" { args = "Ps p", body = "for (i, j in p) p[i, j].z[1].im = 0.625;",
          sample = { sizes = {}, args = { p = { extents = { 2, 3 }, lo = { -1, 4 } } } } }
      ]] }
      -- The compiler is a script that spoils the kernels on their way to the real one.
      local function after(kernel, code)
        return ("s/return \\(%s(hd_q.*\\)/hd_status s = \\1 hd_array *a = hd_arguments[0]; %s return s;/\n")
          :format(kernel, code)
      end
      local Y = "double *y = hd_array_host_view(a, HD_READ_WRITE);"
      scratch:write("plant.sed", "s/0\\.375/0.3750000001/g\ns/0\\.625/0.5/g\n"
        .. after("at_an_edge", Y .. "if (a->size == 257) y[256] = 0;")
        .. after("strays", Y .. "if (hd_array_is_host_alias(a)) y[-1] = 0;")
        .. after("overreads", Y .. "if (hd_array_is_host_alias(a)) (void)*(volatile double *)(y + a->size);")
        .. after("on_one_device", Y .. "if (a->size) y[0] += *hd_queue_device(hd_q) == 'd';")
        .. after("exits", "void exit(int); if (a->size == 3) exit(1);")
        .. after("refuses", "if (a->size == 0) s = hd_array_offset(a, NULL);"))
      scratch:write("spoil", 'case "$*" in *"-c fast.c"*) sed -i -f "$1" fast.c; esac; shift; exec cc "$@" -O0')
      report = select(2, scratch:run('CC="sh $PWD/spoil $PWD/plant.sed" heddle check t.lua --on generic --on debug'))
    end)

    it("passes what is sound", function() assert.matches("^passed", part(report, "sound")) end)

    it("finds one that only a size next to an edge has, and shows the element", function()
      assert.matches("^FAILED: generic, debug differ from the reference\n    with y%[257%]\n"
        .. "    y%[256%] is 0 on generic, and [%d.]+ in the reference %(1 of 257 elements differs%)",
        part(report, "at_an_edge"))
    end)

    it("finds a store or a load beside the array", function()
      contains(part(report, "strays"), "generic writes outside the elements of y")
      contains(part(report, "overreads"), "generic stopped with a segmentation fault")
    end)

    it("fails a back end that ends the program, as a sanitizer does", function()
      assert.matches("^FAILED.*y%[3%]\n    generic stopped", part(report, "exits"))
    end)

    it("names the back end", function() assert.matches("^FAILED: debug differs", part(report, "on_one_device")) end)
    it("finds a valid call refused", function() assert.matches("^FAILED.*y%[0%].*fails", part(report, "refuses")) end)

    it("finds an error in the tenth digit, unless the sample allows it", function()
      assert.matches("^FAILED", part(report, "slightly"))
      assert.matches("^passed", part(report, "tolerated"))
    end)

    it("gives no verdict where rounding alone would change the result", function()
      assert.matches("^not checked: rounding alone", part(report, "chaos"))
    end)

    it("names a field under the array's own indices", function()
      contains(part(report, "in_a_field"), "p[-1, 4].z[1].im is 0.5 on generic, and 0.625 in the reference (6 of 6")
    end)
  end)

  it("refuses what it cannot do, with the cause", function()
    local scratch <close> = Scratch.new { ["none.lua"] = TYPES, ["t.lua"] = 'kernel "idle" { body = "" }' }
    for command, expected in pairs {
      ["heddle check none.lua"] = { 1, "declares no kernel" },
      ["heddle check t.lua -k idel"] = { 1, "did you mean 'idle'" },
      ["heddle check t.lua --on sse"] = { 2, "must be one of" },
      ["heddle check t.lua --size 1.5"] = { 2, "whole number" },
      ["CC=absent heddle check t.lua --on generic"] = { 1, "absent: .*not found" },
      ["TMPDIR=absent heddle check t.lua --on generic"] = { 1, "cannot make a temporary folder" },
    } do
      local status, output = scratch:run(command)
      assert.equal(expected[1], status, command)
      assert.matches(expected[2], output)
    end
  end)
end)
