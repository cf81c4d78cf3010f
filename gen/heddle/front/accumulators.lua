-- The variable that a reduction expression, a tile reduction or a product accumulates in.
local arithmetic = require("heddle.front.arithmetic")
local carries = require("heddle.front.carries")
local carry = require("heddle.ir.carry")
local copying = require("heddle.front.copying")
local functions = require("heddle.front.functions")
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local types = require("heddle.front.types")
local values = require("heddle.front.values")

local accumulators = {}

accumulators.operators = { sum = "+", product = "*", min = "min", max = "max", any = "||", all = "&&" }

local VARIABLE_NAMES = { min = "least", max = "greatest" }

---@class Accumulator
---@field variable Value
---@field carries Carry[]
---@field first Value what it starts from
---@field seeded? boolean

---@param name string a key of `operators`
---@param term Type
---@return Type
function accumulators.type(name, term)
  if name == "any" or name == "all" then return scalars.bool end
  return VARIABLE_NAMES[name] and term or types.accumulator(term)
end

---Makes an accumulator for `term`, and emits its update. The caller declares it before the loop, with `start`.
---@param ctx Context
---@param name string
---@param term Value
---@param node Node
---@param seed? Value a sum starts from it if it has the sum's type
---@return Accumulator
function accumulators.update(ctx, name, term, node, seed)
  local op, at = accumulators.operators[name], node.value or node
  if term.kind == "tile" then
    ctx:fail(at, "the terms of a reduction are numbers, not tiles; write %s(%s(...) for ...)", name, name)
  end
  local type = accumulators.type(name, (VARIABLE_NAMES[name] and values.real or values.number)(ctx, term, at).type)
  local variable = storage.new(ctx, type, VARIABLE_NAMES[name] or name, node, true)
  local updated
  if op == "&&" or op == "||" then
    updated = values.scalar(ir.binary(op, values.truth(ctx, term, at), variable.expr))
  elseif VARIABLE_NAMES[name] then
    updated = functions.extreme(ctx, op, variable, term, node)
  else
    term = values.convert(ctx, term, type, at)
    updated = op == "+" and arithmetic.accumulate(ctx, variable, term, node)
      or arithmetic.binary(ctx, op, variable, term, node)
  end
  copying.assign(ctx, variable, updated, node)
  local seeded = seed ~= nil and seed.type == type
  return {
    variable = variable, carries = carries.of(ctx, "reduce", carries.built_in(op), variable, node), seeded = seeded,
    first = seeded and seed or values.scalar(carry.identity(op, type.real or type)),
  }
end

---@param ctx Context
---@param accumulator Accumulator
---@param node Node
---@return Value result
function accumulators.start(ctx, accumulator, node)
  return values.temporary(copying.initialise(ctx, accumulator.variable, accumulator.first, node))
end

---Reduces over lanes. With a `seed`, gives `seed` plus the sum.
---@param ctx Context
---@param name string
---@param extents Expr[]
---@param lane_names string[]
---@param node Node
---@param term fun(indices: Expr[]): Value
---@param seed? Value
---@return Value
function accumulators.over_lanes(ctx, name, extents, lane_names, node, term, seed)
  local accumulator
  local loop = storage.each_index(ctx, extents, node, function(indices)
    accumulator = accumulators.update(ctx, name, term(indices), node, seed)
  end, lane_names)
  local result = accumulators.start(ctx, accumulator, node)
  loop.carries = accumulator.carries
  ctx:emit(loop)
  return seed and not accumulator.seeded and arithmetic.binary(ctx, "+", seed, result, node) or result
end

return accumulators
