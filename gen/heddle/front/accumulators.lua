-- The variable that a reduction expression, a tile reduction or a product accumulates in.
local arithmetic = require("heddle.front.arithmetic")
local carries = require("heddle.front.carries")
local carry = require("heddle.ir.carry")
local convert = require("heddle.front.conversions")
local copying = require("heddle.front.copying")
local functions = require("heddle.front.functions")
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local storage = require("heddle.front.storage")
local tiles = require("heddle.front.tiles")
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
---@field active? Expr[]|false the active lanes of a term that is a tile

---@param name string a key of `operators`
---@param term Type
---@return Type
function accumulators.type(name, term)
  if name == "any" or name == "all" then return scalars.bool end
  return VARIABLE_NAMES[name] and term or types.accumulator(term)
end

---@param ctx Context
---@param name string
---@param total Value
---@param term Value
---@param node Node
---@return Value
local function joined(ctx, name, total, term, node)
  local op, at = accumulators.operators[name], node.value or node
  if op == "&&" or op == "||" then return values.scalar(ir.binary(op, convert.truth(ctx, term, at), total.expr)) end
  if VARIABLE_NAMES[name] then return functions.extreme(ctx, op, total, values.real(ctx, term, at), node) end
  term = convert.value(ctx, term, total.type, at)
  return op == "+" and arithmetic.accumulate(ctx, total, term, node) or arithmetic.binary(ctx, op, total, term, node)
end

---Makes an accumulator for `term`, and emits its update. The caller declares it before the loop, with `start`. Tiles
---are joined lane by lane.
---@param ctx Context
---@param name string
---@param term Value
---@param node Node
---@param seed? Value a sum starts from it if it has the sum's type
---@return Accumulator
function accumulators.update(ctx, name, term, node, seed)
  local op, is_tile = accumulators.operators[name], term.kind == "tile"
  local type = accumulators.type(name, is_tile and term.element or values.number(ctx, term, node.value or node).type)
  local variable = storage.new(ctx, is_tile and { kind = "tile", element = type, shape = term.widths } or type,
    VARIABLE_NAMES[name] or name, node, true)
  if is_tile then
    tiles.assign(ctx, variable, term, node, function(old, indices)
      if op == "+" and term.seeded then return term.at(indices, nil, old) end
      return joined(ctx, name, old, term.at(indices), node)
    end)
  else
    copying.assign(ctx, variable, joined(ctx, name, variable, term, node), node)
  end
  local seeded = not is_tile and seed ~= nil and seed.type == type
  return {
    variable = variable, carries = carries.of(ctx, "reduce", carries.built_in(op), variable, node), seeded = seeded,
    first = seeded and seed or values.scalar(carry.identity(op, type.real or type)), active = is_tile and term.extents,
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
