local limits = require("heddle.spec.limits")
local loading = require("tests.gen.loading")
local contains = require("tests.gen.scratch").contains

local function runs(spec) assert.equal("", loading.faults(spec)) end

describe("a spec's Lua", function()
  it("lacks whatever reaches outside or varies", function()
    runs [[
      for _, name in ipairs { "io", "os", "debug", "require", "package", "load", "loadfile", "dofile", "next",
        "collectgarbage" } do assert(_G[name] == nil, name) end
      assert(math.random == nil and string.dump == nil and ("").dump == nil and getmetatable("") == nil)
    ]]
    contains(loading.faults 'local f = io.open("x")', "1:11: error: 'io' is not available in a spec")
    contains(loading.faults "math.random()", "'random' is not available")
    contains(loading.faults "setmetatable({}, { __gc = print })", "__gc and __mode are not available")
  end)

  it("goes through pairs in sorted order", function()
    runs [[
      local seen = {}
      for key in pairs { b = 1, a = 1, B = 1, [10] = 1, [2] = 1, [-0.5] = 1, [true] = 1 } do
        seen[#seen + 1] = tostring(key)
      end
      assert(table.concat(seen, " ") == "-0.5 2 10 B a b true")
      local t, visits = { a = 1, b = 2, c = 3 }, 0
      for _ in pairs(t) do t.b, visits = nil, visits + 1 end
      assert(visits == 2)
    ]]
    contains(loading.faults "for _ in pairs { [{}] = 1 } do end", "t.lua:1:1: error: pairs goes in sorted order")
  end)

  it("sees no address", function()
    runs [[
      assert(tostring({}) == "table" and ("%s %s"):format(print, {}) == "function table")
      assert(("100%%p"):format() == "100%p")
      local handle = array "V" { type = "f64", rank = 1 }
      assert(("%s"):format(handle) == "V" and "const " .. handle == "const V" and handle.rank == 1)
    ]]
    contains(loading.faults '("x").y = 1', "attempt to index a string")
    contains(loading.faults 'local s = ("%p"):format({})', "'%p' is not available")
  end)

  it("sorts ties in the order given", function()
    runs [[
      local list = {}
      for i = 1, 999 do list[i] = i end
      table.sort(list, function(a, b) return a % 3 < b % 3 end)
      assert(list[1] == 3 and list[333] == 999 and list[334] == 1 and list[999] == 998)
    ]]
  end)

  it("cannot change the generator", function()
    runs [[
      function string.twice(s) return s .. s end
      assert(("a"):twice() == "aa")
      string.format, string.find, table.insert, math.pi = nil, nil, nil, 3
      local handle = array "V" { type = "f64", rank = 1 }
      assert(not pcall(function() handle.rank = 2 end) and getmetatable(handle) == false and handle.spec == nil)
    ]]
    assert.is_nil(("").twice)
    assert.equal(string, getmetatable("").__index)
    runs "assert(math.pi > 3 and string.format)"
  end)

  it("keeps the rest of the library", function()
    runs [[
      local next_square = coroutine.wrap(function() for i = 1, 3 do coroutine.yield(i * i) end end)
      assert(next_square() + next_square() == 5)
      assert(select(2, xpcall(error, function(e) return e .. "!" end, "x")) == "x!")
      local long = ("key = (a b) 'v' ;"):rep(300)
      assert(select(2, long:gsub("%f[%w](%w+)%s*=%s*(%b())%s-(['\"]).-%3[^]%s]*%s?;", { key = "k" })) == 300)
      assert(long:match("^(.-)%s*=%s*.*;$") == "key")
    ]]
  end)

  it("has its errors located, with no traceback", function()
    assert.equal("t.lua:2:3: error: no\n  error('no')\n  ^\n", loading.faults "\n  error('no')")
    contains(loading.faults "\nerror({})", "t.lua:2:1: error: the spec raised an error with a table value")
    contains(loading.faults "\nlocal s = ('x'):rep()", "t.lua:2:1: error: bad argument")
    contains(loading.faults "local function f() return 1 + f() end f()", "t.lua:1:1: error: stack overflow")
    contains(loading.faults "x = = 1", "t.lua:1:3: error: unexpected symbol")
    contains(loading.faults("x = " .. ("{"):rep(1000)), "t.lua:1:1: error: the Lua is nested past its limit")
  end)

  describe("is stopped", function()
    local seconds, memory = limits.seconds, limits.memory_bytes
    after_each(function() limits.seconds, limits.memory_bytes = seconds, memory end)

    for _, spec in ipairs {
      "while true do end",
      "while true do pcall(function() while true do end end) end",
      "xpcall(function() while true do end end, function() while true do end end)",
      "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
      "local x <close> = setmetatable({}, { __close = function() while true do end end }) while true do end",
      "local x <close> = setmetatable({}, { __close = function() while true do end end }) error 'time limit'",
      "local s = ('a'):rep(5000):find('.-.-.-.-b')",
      "table.concat(setmetatable({}, { __index = function() return '' end }), '', 1, math.maxinteger)",
    } do
      it("by the time limit: " .. spec, function()
        limits.seconds = 0.05
        contains(loading.faults(spec), "time limit")
      end)
    end

    for _, spec in ipairs {
      "local s = 'x' while true do s = s .. s end",
      "local t = {} for i = 1, 1 << 40 do t[i] = i end",
      "local s = ('x'):rep(1 << 40)",
      "local s = ('x'):rep(1 << 12) s = s:gsub('x', s)",
      "local s, t = ('x'):rep(1 << 20), {} for i = 1, 9999 do t[i] = s end s = table.concat(t)",
      "table.move({}, 1, 1 << 40, 2)",
      "string.pack('c2000000000', '')",
    } do
      it("by the memory limit: " .. spec, function()
        limits.memory_bytes = 4 << 20
        contains(loading.faults(spec), "memory limit of 4 MiB")
      end)
    end
  end)
end)
