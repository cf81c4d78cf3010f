-- Walking and copying IR. The common nodes have copiers of their own, which must keep up with ir/nodes.lua.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local nodes = require("heddle.ir.nodes")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local i, x = ir.var("i"), ir.var("x", types.f64)
local a = ir.buffer { name = "a", element = types.f64, space = "local", extents = { 8 } }

describe("a copy", function()
  it("of a statement keeps each field that it may have", function()
    for tag, fields in pairs(nodes.fields) do
      for _, field in ipairs(fields) do
        local stmt = { tag = tag, loc = { line = 1 }, [field.name] = { field.name } }
        assert.same(stmt, walk.map_stmt(stmt))
      end
    end
  end)

  it("of an expression on other operands does too", function()
    for _, expr in ipairs { ir.load(a, { i }), ir.typed("splat", types.f64, i) } do
      for field in nodes.others[expr.tag]:gmatch("%S+") do
        local own = ir.with(expr, { [field] = expr[field] or { field } })
        local rebuilt = ir.rebuild(own, { ir.expr(3) })
        assert.equal(own[field], rebuilt[field])
        assert.equal(3, rebuilt[1].value)
      end
    end
  end)
end)

describe("walk.any", function()
  it("looks into places, bounds and inner blocks", function()
    local n, j = ir.var("n"), ir.var("j")
    local stmts = { ir.loop({ ir.range(j, 0, n) }, { ir.when(ir.yes, {}, { ir.set(ir.load(a, { i }), x) }) }) }
    for var, is_found in pairs { [n] = true, [i] = true, [x] = true, [j] = false } do
      assert.equal(is_found, walk.any(stmts, function(expr) return expr.var == var end))
    end
  end)
end)

describe("the effects of statements", function()
  it("are those of the list as it was, though what is read is worked out later", function()
    local stmts = { ir.set(ir.load(a, { i }), 1) }
    local facts = effects.of(stmts)
    table.insert(stmts, ir.set(ir.load(a, { i }), x))
    assert.same({ [i] = true }, facts.read)
    assert.same({ a, i }, facts.free)
  end)
end)
