-- The whole generator, from the spec's text to C and CUDA. Work is counted in Lua instructions, so no clock is read.
local Diagnostics = require("heddle.diagnostics")
local pipeline = require("heddle.pipeline")

local TYPES = 'array "V" { type = "f64", rank = 1 }\n'

local function numbered(count, text, separator)
  local copies = {}
  for number = 1, count do copies[number] = text:gsub("@", number) end
  return table.concat(copies, separator or "\n")
end

local function kernel(body)
  return ('kernel "k" { args = "V a, const V b, f64 c", body = %q }'):format(body)
end

local function generate(spec)
  local diagnostics, count = Diagnostics.new(), 0
  local function counting(action, ...)
    debug.sethook(function() count = count + 1 end, "", 1000)
    local result = action(...)
    debug.sethook()
    return assert(result, diagnostics:render())
  end
  local units = counting(pipeline.analyse, { "t.lua" }, function() return TYPES .. spec end, diagnostics)
  local files = counting(pipeline.generate, units, { target = "cpu" }, diagnostics)
  return count, #files[2].text + #files[3].text, files[2].text
end

describe("ten times as many", function()
  setup(function() generate(kernel("forall (i in a) a[i] = b[i];")) end)

  for name, spec in pairs {
    kernels = function(n) return numbered(n, 'kernel "k@" { args = "V a", body = "forall (i in a) a[i] += @;" }') end,
    launches = function(n) return kernel(numbered(n, "forall (i in a) a[i] += b[i + @];")) end,
    statements = function(n) return kernel("forall (i in a) {" .. numbered(5 * n, "a[i] += c * b[i + @];") .. "}") end,
    branches = function(n) return kernel("forall (i in a) {" .. numbered(3 * n, "if (b[i] > @) a[i] += c;") .. "}") end,
    ["constants in a table"] = function(n)
      return ("constants { w = { %s } }"):format(numbered(100 * n, "@.5", ", "))
        .. kernel("forall (i in a) a[i] = w[i];")
    end,
  } do
    it(name .. " take about ten times the work", function()
      local small, large = generate(spec(4)), generate(spec(40))
      assert.is_true(large < 15 * small, ("%d against %d"):format(large, small))
    end)
  end
end)

describe("ten times as many arrays", function()
  it("give at most ten times the code", function()
    local function spec(n)
      return ('kernel "k" { args = %q, body = %q }'):format(numbered(n, "V y@, const V x@", ", "),
        "forall (i in x1) {" .. numbered(n, "y@[i] = x@[i];") .. "}")
    end
    local small, large = select(2, generate(spec(12))), select(2, generate(spec(120)))
    assert.is_true(large < 11 * small, ("%d against %d"):format(large, small))
  end)
end)

describe("five times as long", function()
  local function each(text) return kernel("forall (i in a) {" .. text .. "}") end
  for name, spec in pairs {
    ["a chain of else if"] = function(n)
      return each("if (b[i] < 0) a[i] = 1;" .. numbered(n, "else if (b[i] < @) a[i] = @;"))
    end,
    ["a guard on the index"] = function(n)
      return each("if (" .. numbered(n, "i >= @ * i64(c) && i < b.extent(0) - @ * i64(c)", " && ") .. ") a[i] = 1;")
    end,
    ["a condition on gathered elements"] = function(n)
      return each("if (" .. numbered(n, "b[i64(b[i]) + @] > 0", " && ") .. ") a[i] = 1;")
    end,
    ["a chain of ?:"] = function(n) return each("a[i] = " .. numbered(n, "b[i64(b[i]) + @] > 0 ? @ :") .. "0;") end,
    ["a list of breaks"] = function(n)
      return each("for (j in b) {" .. numbered(n, "if (b[i] > j + @) break; a[i] += @;") .. "}")
    end,
    ["a chain of indices"] = function(n)
      local links = {}
      for link = 1, n do links[link] = ("i64 k%d = k%d * b.extent(0) + k%d;"):format(link, link - 1, link - 1) end
      return each(("i64 k0 = i; %s a[i] = b[k%d];"):format(table.concat(links), n))
    end,
  } do
    it(name .. " takes about five times the work and the text", function()
      local small, small_bytes = generate(spec(16))
      local large, large_bytes = generate(spec(80))
      assert.is_true(large < 8 * small, ("%d against %d"):format(large, small))
      assert.is_true(large_bytes < 6 * small_bytes, ("%d bytes against %d"):format(large_bytes, small_bytes))
    end)
  end
end)

describe("loops of fixed length", function()
  it("are unrolled only so far, however long or deep", function()
    for _, loops in ipairs { "for (j in 0..1000000000)", numbered(12, "for (j@ in 0..4)") } do
      local _, bytes = generate(kernel(("forall (i in a) %s a[i] = a[i] * c + 1;"):format(loops)))
      assert.is_true(bytes < 200000, bytes)
    end
  end)
end)

describe("a loop that checks its lanes", function()
  it("is written once with its checks, and is not unrolled", function()
    local _, _, text = generate('team "T" { size = 256 }' .. kernel([[
      league (T, (b.size + 255) / 256) {
        i64 i = league_rank() * team_size() + team_rank();
        bool keep = i < b.size && b[i] < 0;
        i32 slot = team_scan(i32(keep));
        if (keep) a[slot] = c;
      }]]))
    local worker_count = 0
    for worker in text:gmatch("HD_TARGET static.-\n}") do
      local _, checks = worker:gsub("HD_CHECK_RAMP", "")
      assert.is_true(checks >= 1 and checks <= 5, checks)
      worker_count = worker_count + 1
    end
    assert.equal(3, worker_count)
  end)
end)
