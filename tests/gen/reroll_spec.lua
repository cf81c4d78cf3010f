-- Rerolling: what becomes a loop, and what must not.
local c = require("heddle.emit.c")
local ir = require("heddle.ir")
local reroll = require("heddle.transform.reroll")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local x = ir.buffer { name = "x", element = types.f64, space = "argument", extents = { 99 } }
local y = ir.buffer { name = "y", element = types.f64, space = "argument", extents = { 99 } }
local i, stride = ir.var("i"), ir.var("stride")

local function at(buffer, offset)
  return ir.with(ir.load(buffer, { offset }), { flattened = true })
end

local function text(stmts)
  local fn = { name = "f", kind = "helper", parameters = { x, y, i, stride }, body = reroll(stmts, 16) }
  return (c.fn(fn):gsub("^.-{\n", ""):gsub(" *%(void%)%w+;\n", ""):gsub("%s+", " "):gsub("^ (.*) } $", "%1"))
end

local function moves(offsets)
  return walk.map(offsets, function(offset, position) return ir.set(at(y, position), at(x, offset)) end)
end

describe("rerolling", function()
  it("makes a loop of offsets that step by a constant or a stride", function()
    assert.equal("HD_UNROLLED for (int64_t e = 0; e < 3; e++) y[e + 1] = x[i + 4 * e];",
      text(moves { i, ir.add(i, 4), ir.add(i, 8) }))
    assert.equal("HD_UNROLLED for (int64_t e = 0; e < 3; e++) y[e + 1] = x[i + e * stride];",
      text(moves { i, ir.add(i, stride), ir.add(i, ir.mul(2, stride)) }))
  end)

  it("leaves uneven steps alone", function()
    assert.equal("y[1] = x[0]; y[2] = x[2]; y[3] = x[3];", text(moves { 0, 2, 3 }))
  end)

  it("keeps in an array the variables that outlive their copies", function()
    local values = walk.map({ 1, 2, 3 }, function() return ir.var("value", types.f64) end)
    local stmts = walk.map(values, function(var, position) return ir.let(var, at(x, position)) end)
    assert.equal("double value[3]; HD_UNROLLED for (int64_t r = 0; r < 3; r++) value[r] = x[r + 1]; "
      .. "x[0] = value[2] + value[0];", text(ir.append(stmts, ir.set(at(x, 0), ir.add(values[3], values[1])))))
  end)

  it("declares outside a loop a variable that it comes to set first", function()
    local a, b, t = ir.var("t", types.f64), ir.var("t", types.f64), ir.var("t", types.f64)
    local stmts = { ir.let(a, at(y, 8)), ir.set(at(y, 9), a), ir.let(b, at(y, 0)), ir.set(at(x, 9), b) }
    for copy = 0, 2 do ir.append(stmts, (copy == 0 and ir.let or ir.set)(t, at(x, copy)), ir.set(at(y, copy), t)) end
    assert.matches("^double t%[3%]; .* r%+%+%) { t%[2%] = x%[r%]; y%[r%] = t%[2%]; } x%[0%] = t%[2%];$",
      text(ir.append(stmts, ir.set(at(x, 0), t))))
  end)

  it("keeps a copy of a variable that changes afterwards", function()
    local sum, old = ir.var("sum", types.f64), ir.var("old", types.f64)
    assert.equal("double sum = x[0]; const double old = sum; sum = x[1]; y[0] = old - sum;", text {
      ir.let(sum, at(x, 0)), ir.let(old, sum), ir.set(sum, at(x, 1)), ir.set(at(y, 0), ir.sub(old, sum)),
    })
  end)
end)
