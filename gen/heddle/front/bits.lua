-- The predefined functions that work on the bits of numbers: counts, reinterpretation and random numbers.
local convert = require("heddle.front.conversions")
local functions = require("heddle.front.functions")
local ir = require("heddle.ir")
local names = require("heddle.front.names")
local scalars = require("heddle.ir.types")
local tiles = require("heddle.front.tiles")
local types = require("heddle.front.types")
local values = require("heddle.front.values")

---@param bytes integer
---@return Scalar
local function unsigned(bytes)
  return scalars["u" .. bytes * 8]
end

---@param ctx Context
---@param name string of the function
---@param value Value
---@param node Node
---@return Value value
local function integer(ctx, name, value, node)
  if values.real(ctx, value, node).type.class == "float" then
    ctx:fail(node, "'%s' takes an integer, not %s", name, value.type.name)
  end
  return value
end

---Each count of the bits of a narrow integer, from a count in 32 bits.
---@type table<string, fun(bits: Expr, width: integer): Expr>
local NARROW_COUNTS = {
  popcount = function(bits) return ir.call("popcount", bits) end,
  clz = function(bits, width) return ir.sub(ir.call("clz", bits), 32 - width) end,
  ctz = function(bits, width) return ir.call("ctz", ir.binary("|", bits, 1 << width)) end,
}

for name, narrow_count in pairs(NARROW_COUNTS) do
  functions.define(name, 1, function(ctx, node, value)
    local bytes = integer(ctx, name, value, node.arguments[1]).type.bytes
    local bits = ir.cast(unsigned(bytes), value.expr)
    local count = bytes < 4 and narrow_count(ir.cast(scalars.u32, bits), 8 * bytes) or ir.call(name, bits)
    if value.untyped and count.tag == "const" then return values.constant(count.value) end
    return values.scalar(count)
  end)
end

---The bits of a number, as the unsigned integer of its size.
---@param value Value
---@return Expr
local function to_bits(value)
  if value.im then
    local low, high = ir.cast(scalars.u64, to_bits(value.re)), ir.cast(scalars.u64, to_bits(value.im))
    return ir.binary("|", low, ir.binary("<<", high, 32))
  end
  if value.type.class == "float" then return ir.call("to_bits", value.expr) end
  return ir.cast(unsigned(value.type.bytes), value.expr)
end

---@param ctx Context
---@param type Type
---@param bits Value
---@param node Node
---@return Value
local function from_bits(ctx, type, bits, node)
  if type.real then
    bits = values.share(ctx, bits, "bits", node)
    local function part(expr) return values.scalar(ir.call("from_bits", ir.cast(scalars.u32, expr))) end
    return values.complex(part(bits.expr), part(ir.binary(">>", bits.expr, 32)))
  end
  return values.scalar(type.class == "float" and ir.call("from_bits", bits.expr) or convert.cast(bits, type))
end

names.define("bit_cast", function(ctx, node)
  local target, operand = table.unpack(names.arguments(ctx, node, 2))
  local type = target.type
  if target.kind ~= "type" or not types.is_number(type) then
    ctx:fail(node.arguments[1], "'bit_cast' takes a type of number and then a value, as in bit_cast(u32, x)")
  end
  return tiles.map(ctx, { operand }, node, function(value)
    local bytes = types.bytes(type)
    -- An untyped constant takes the size that is wanted.
    if values.number(ctx, value, node.arguments[2]).untyped and not value.im and bytes < 8 then
      local sized = value.type.class == "float" and scalars.f32 or unsigned(bytes)
      local known = ir.integer(value.expr) or 0
      local fits = known >= -(1 << 8 * bytes - 1) and known < 1 << 8 * bytes
      if fits then value = convert.value(ctx, value, sized, node) end
    end
    if types.bytes(value.type) ~= bytes then
      ctx:fail(node, "'bit_cast' needs types of one size: %s has %d bytes, and %s has %d", type.name, bytes,
        value.type.name, types.bytes(value.type))
    end
    if value.type == type then return values.read_only(convert.value(ctx, value, type, node)) end
    return from_bits(ctx, type, values.scalar(to_bits(value)), node)
  end)
end)

functions.define("signbit", 1, function(ctx, node, value)
  local is_float = values.real(ctx, value, node.arguments[1]).type.class == "float"
  local real = is_float and value or values.scalar(convert.cast(value, scalars.f64))
  return values.scalar(ir.lt(ir.cast(scalars.signed(real.type.bytes), to_bits(real)), 0))
end)

---Defines a function of a key and one or two counters.
---@param name string
---@param apply fun(ctx: Context, node: Node, operands: Value[]): Value
local function define_random(name, apply)
  names.define(name, function(ctx, node)
    return tiles.map(ctx, names.arguments(ctx, node, 2, 3), node, function(...)
      local operands = { [3] = values.scalar(ir.const(scalars.u64, 0)) }
      for position, value in ipairs { ... } do
        local at = node.arguments[position]
        operands[position] = convert.value(ctx, integer(ctx, name, value, at), scalars.u64, at)
      end
      return apply(ctx, node, operands)
    end)
  end)
end

---@param name string
---@param operands Value[]
---@return Expr
local function draw(name, operands)
  return ir.call(name, operands[1].expr, operands[2].expr, operands[3].expr)
end

for _, name in ipairs { "random_bits", "random_uniform" } do
  define_random(name, function(_, _, operands) return values.scalar(draw(name, operands)) end)
end

-- The Box-Muller transform. The compilers run the generator once for both draws.
define_random("random_normal", function(ctx, node, operands)
  for position, name in ipairs { "key", "counter", "counter" } do
    operands[position] = values.share(ctx, operands[position], name, node)
  end
  local function real(value) return ir.const(scalars.f64, value) end
  local radius = ir.call("sqrt", ir.mul(real(-2), ir.call("log", ir.sub(real(1), draw("random_uniform", operands)))))
  local cosine = ir.call("cos", ir.mul(real(2 * math.pi), draw("random_phase", operands)))
  return values.hold(ctx, values.scalar(ir.mul(radius, cosine)), "normal", node)
end)
