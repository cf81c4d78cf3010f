-- What an expression stands for while it is checked. Numbers are IR expressions that are not evaluated yet; arrays and
-- tiles are functions from subscripts to their elements. A value that is `writable` is a place as well.
local fold = require("heddle.ir.fold")
local ir = require("heddle.ir")
local scalars = require("heddle.ir.types")
local syntax = require("heddle.front.syntax")
local types = require("heddle.front.types")
local walk = require("heddle.ir.walk")

local values = {}

---Each is present in the kinds of value that its comment names.
---@class ValueFields
---@field type Type of a number, a record or a type's name, and of a fixed array or tile that is stored
---@field writable? boolean
---@field storage? Storage where it is the whole of a variable
---@field temporary? boolean a variable that nothing else refers to, so a local can take it over
---@field untyped? boolean a constant that takes the type of what it meets
---@field expr Expr scalar
---@field as_f32? fun(): Expr scalar: a better form than a cast
---@field as_u32? Expr scalar: an untyped integer that C would compute as `unsigned`, and its value there
---@field re Value complex
---@field im Value complex
---@field imaginary? boolean complex: `re` is no part of sums and products
---@field product? boolean complex: each part is a sum or difference of two products
---@field fields Value[] record
---@field member fun(field: TypeField): Value bundle
---@field element Type array, tile
---@field extents Expr[] array; of a tile, how many lanes are active
---@field lows Expr[] array, box
---@field highs Expr[] box; of a local array, where the ranges that declared it end
---@field step? Expr box of one index
---@field reversed? boolean box of one index
---@field at fun(subscripts: Expr[], origin?: Origin, seed?: Value): Value array, tile; it may emit statements
---@field buffers? Storage array: those that it is the whole of
---@field layout? string array, and a box from one
---@field is_local? boolean array: a whole local array
---@field section_of? Value array
---@field is_table? boolean array: a table of constants
---@field whole? string array: what it is, when it cannot be assigned as a whole
---@field flat? fun(): Value array
---@field widths integer[] tile
---@field lane_names? string[] tile
---@field direct? boolean tile: a lane costs no more than a load
---@field seeded? boolean tile: `at` can add a lane to `seed`
---@field scatter? boolean tile: lanes may coincide
---@field begin Expr span
---@field size Expr span
---@field width integer span
---@field name string span; anything declared in the spec
---@field group Group
---@field linear Group
---@field items Value[] list
---@field nodes Node[] list
---@field declaration Declaration team, func, reducer, and an array argument
---@field call fun(ctx: Context, node: Node, unused?: boolean): Value builtin

---@class (partial) Value: ValueFields
---@field kind string scalar, complex, record, bundle, array, tile, span, box (a range), group, list, nothing, type,
---builtin, or the kind of a declaration

---@class Origin
---@field loc? Location
---@field text? string
---@field subscript_key? string
---@field subscript_vars? Var[]

---@class Expr
---@field subscript_key? string load of a tile's lane: equal where the subscript lists, spans and all, are the same
---@field subscript_vars? Var[] the variables in that list

values.nothing = { kind = "nothing" }

---@param operand Operand
---@param untyped? boolean
---@return Value
function values.scalar(operand, untyped)
  local expr = ir.expr(operand)
  return { kind = "scalar", type = expr.type, expr = expr, untyped = untyped or nil }
end

---@param value number|boolean
---@return Value
function values.constant(value)
  if type(value) == "boolean" then return values.scalar(ir.const(scalars.bool, value)) end
  return values.scalar(ir.const(math.type(value) == "integer" and scalars.i64 or scalars.f64, value), true)
end

---An integer written in hexadecimal, which C makes unsigned where its top bit is the 32nd or the 64th.
---@param bits integer
---@return Value
function values.hexadecimal(bits)
  if bits < 0 then return values.scalar(ir.const(scalars.u64, bits)) end
  local value = values.constant(bits)
  if bits >> 31 == 1 then value.as_u32 = ir.const(scalars.u32, bits) end
  return value
end

---The `u32` that an untyped integer becomes where C computes in `unsigned`; nothing for one that C makes `long`.
---@param value Value
---@return Expr?
function values.as_u32(value)
  local known = value.untyped and value.expr and ir.integer(value.expr)
  if not known then return nil end
  if value.as_u32 then return value.as_u32 end
  return fold.wrap(scalars.i32, known) == known and ir.const(scalars.u32, known) or nil
end

---@param re Value
---@param im Value of the same type
---@return Value
function values.complex(re, im)
  return { kind = "complex", type = types.complex(re.type), re = re, im = im, untyped = re.untyped and im.untyped }
end

---@param value Value
---@return number|boolean|nil
function values.known(value)
  if value.kind == "scalar" and value.expr.tag == "const" then return value.expr.value end
  return nil
end

---@param extents (Expr|integer)[]
---@return string
function values.show_shape(extents)
  return table.concat(walk.map(extents, function(extent) return ir.integer(extent) or "*" end), " x ")
end

local DESCRIPTIONS = {
  span = "a span", box = "a range", group = "a worker group", list = "a list in braces",
  nothing = "a call that gives no value",
}

---@param value Value
---@return string
function values.describe(value)
  if value.kind == "tile" then
    return ("a tile of %s %s"):format(values.show_shape(value.widths), value.element.name)
  elseif value.kind == "array" then
    return ("an array of %s %s"):format(values.show_shape(value.extents), value.element.name)
  elseif value.kind == "type" then
    return ("the type '%s'"):format(value.type.name)
  end
  return DESCRIPTIONS[value.kind] or value.type and "a value of type " .. value.type.name
    or ("the %s '%s'"):format(value.kind == "builtin" and "function" or value.kind, value.name)
end

---Reports a value of the wrong kind, with what to write where the slip is a common one.
---@param ctx Context
---@param node Node
---@param wanted string
---@param value Value
---@return any never
function values.refuse(ctx, node, wanted, value)
  local text, hint = syntax.text(node), nil
  if value.kind == "array" and node.tag == "name" then
    hint = ("write %s[...] for an element"):format(text)
  elseif value.section_of then
    hint = "':' gives a tile only on a fixed extent; write a loop over this section, with 'tile W' for tiles"
  elseif value.kind == "span" then
    hint = "its first index is .begin"
  elseif value.kind == "type" then
    hint = ("a cast is written %s(x)"):format(value.type.name)
  elseif value.kind == "func" or value.kind == "builtin" then
    hint = ("call it, as in %s(...)"):format(value.name)
  end
  ctx:fail(node, "expected %s, not %s%s", wanted, values.describe(value), hint and "; " .. hint or "")
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Value
function values.number(ctx, value, node)
  if value.kind ~= "scalar" and value.kind ~= "complex" then values.refuse(ctx, node, "a number", value) end
  return value
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Value
function values.real(ctx, value, node)
  if value.kind ~= "scalar" then values.refuse(ctx, node, "a real number or an integer", value) end
  return value
end

---A copy of a value, not writable, with each scalar expression in it transformed.
---@param value Value
---@param transform fun(expr: Expr, suffix: string): Expr
---@param suffix? string
---@return Value
function values.map(value, transform, suffix)
  suffix = suffix or ""
  local copy = ir.with(value, { writable = false, temporary = false })
  if value.expr then
    copy.expr = transform(value.expr, suffix)
    if copy.expr ~= value.expr then copy.as_f32, copy.as_u32 = nil, nil end
  elseif value.re then
    copy.re = values.map(value.re, transform, suffix .. "_re")
    copy.im = values.map(value.im, transform, suffix .. "_im")
    copy.product = value.product and copy.re.expr == value.re.expr and copy.im.expr == value.im.expr
  elseif value.fields then
    copy.fields = walk.map(value.fields, function(field, position)
      return values.map(field, transform, suffix .. "_" .. value.type.fields[position].name)
    end)
  elseif value.member then
    copy.member = function(field) return values.map(value.member(field), transform, suffix) end
  elseif value.at then
    copy.at = function(...) return values.map(value.at(...), transform, suffix) end
    copy.flat = value.flat and function() return values.map(value.flat(), transform, suffix) end
  end
  return copy
end

---@param value Value
---@return Value
function values.read_only(value)
  return values.map(value, function(expr) return expr end)
end

---A variable of the checker's own as the result of an expression.
---@param variable Value
---@return Value
function values.temporary(variable)
  return ir.with(values.read_only(variable), { temporary = true })
end

---Whether writing an expression out twice costs less than a variable for it.
---@param expr Expr
---@return boolean
function values.is_cheap(expr)
  if expr.op == "-" and expr.tag == "unary" or expr.tag == "cast" then expr = expr[1] end
  local is_load, size = expr.tag == "load", 0
  walk.expr(expr, function(node)
    size = size + (node ~= expr and (node.buffer or node.name or node.op == "/" or node.op == "%") and 100 or 1)
    return size < 100
  end)
  return size == 1 or is_load and size <= 40 or size == 3 and expr.type == scalars.i64 and expr.op ~= "/"
    and expr.op ~= "%"
end

---A number that can be used several times without being computed again.
---@param ctx Context
---@param value Value
---@param name string
---@param node Node
---@return Value
function values.share(ctx, value, name, node)
  return values.map(value, function(expr, suffix)
    return values.is_cheap(expr) and expr or ctx:let(name .. suffix, expr, node)
  end)
end

---A number that is evaluated now, once.
---@param ctx Context
---@param value Value
---@param name string
---@param node Node
---@return Value
function values.hold(ctx, value, name, node)
  return values.map(value, function(expr, suffix)
    return #expr == 0 and not expr.buffer and expr or ctx:let(name .. suffix, expr, node)
  end)
end

return values
