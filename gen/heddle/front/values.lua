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

---Converts to `i64`. Signed overflow is undefined, so sums and products are widened operand by operand, which keeps
---them affine.
---@param expr Expr
---@return Expr
local function widen(expr)
  if expr.type ~= scalars.i32 then return ir.cast(scalars.i64, expr) end
  if expr.tag == "cast" and expr[1].var and expr[1].var.fits_i32 then return expr[1] end
  if expr.tag == "binary" and expr.op:find("^[-+*]$") then return ir.binary(expr.op, widen(expr[1]), widen(expr[2])) end
  return ir.cast(scalars.i64, expr)
end

---@class Var
---@field fits_i32? boolean the counter of a loop that the author declared narrower

---A real value as another real type, as a cast would give it.
---@param value Value
---@param type Type
---@return Expr
function values.cast(value, type)
  ---@cast type Scalar
  local expr = value.expr
  if type == scalars.f32 and value.as_f32 then return value.as_f32() end
  if type == scalars.u32 and value.as_u32 then return value.as_u32 end
  if expr.tag == "select" and expr.type ~= type and (expr[2].tag == "const" or expr[3].tag == "const") then
    return ir.select(expr[1], values.cast(values.scalar(expr[2]), type), values.cast(values.scalar(expr[3]), type))
  elseif type == scalars.bool and expr.type ~= type and expr.tag ~= "const" then
    return ir.binary("!=", ir.cast(types.promoted(expr.type) --[[@as Scalar]], expr), 0)
  elseif type == scalars.f64 and expr.tag == "const" and expr.type == scalars.i64 then
    return ir.const(type, expr.value)
  end
  return type == scalars.i64 and widen(expr) or ir.cast(type, expr)
end

---The type that an untyped constant takes beside an operand of type `other`.
---@param value Value
---@param other Type
---@return Type
local function adopted(value, other)
  if value.kind == "complex" then
    return types.complex(other.class ~= "float" and scalars.f64
      or types.common(adopted(value.re, other), adopted(value.im, other)))
  end
  ---@cast other Scalar
  local known = values.known(value)
  if value.type == scalars.f64 then
    if other ~= scalars.f32 then return value.type end
    local narrow = known and fold.convert(other, scalars.f64, known)
    local is_lost = narrow and narrow ~= known and (narrow == 0 or math.abs(narrow --[[@as number]]) == math.huge)
    return is_lost and value.type or other
  end
  if other.class == "float" then return other end
  local fits = known and other.class ~= "bool" and (known >= 0 or other.class == "int")
    and fold.wrap(other, known --[[@as integer]]) == known
  return fits and other or value.type
end

---The type in which numbers are combined, and whether the result stays untyped.
---@param operands Value[]
---@return Type type, boolean untyped
function values.common(operands)
  local typed
  for _, operand in ipairs(operands) do
    if not operand.untyped then typed = types.common(typed or operand.type, operand.type) end
  end
  local type = typed
  for _, operand in ipairs(operands) do
    local own = operand.untyped and typed and adopted(operand, typed.real or typed) or operand.type
    type = types.common(type or own, own)
  end
  return type, not typed
end

---`values.common` for the operands of one of C's operators, where a constant and a 32-bit integer may meet as `u32`.
---@param a Value
---@param b Value
---@return Type type, boolean untyped
function values.usual(a, b)
  local constant, other = a, b
  if b.untyped then constant, other = b, a end
  if not other.untyped and values.as_u32(constant) then
    local promoted = types.promoted(other.type)
    if promoted == scalars.u32 or promoted == scalars.i32 and constant.as_u32 then return scalars.u32, false end
  end
  return values.common { a, b }
end

---Converts a number or record as an assignment does, or as a cast does when `explicit`.
---@param ctx Context
---@param value Value
---@param type Type
---@param node Node
---@param explicit? boolean
---@return Value
function values.convert(ctx, value, type, node, explicit)
  if not types.is_number(type) then
    if value.type ~= type or value.kind == "type" then values.refuse(ctx, node, "a " .. types.show(type), value) end
    return value
  end
  if values.number(ctx, value, node).type == type and not value.untyped then return value end
  if type.real then
    return values.complex(values.scalar(values.cast(value.re or value, type.real)),
      values.scalar(value.im and values.cast(value.im, type.real) or ir.const(type.real, 0)))
  elseif value.re and not explicit then
    ctx:fail(node, "a %s does not convert to %s by itself; write .re, abs(...) or %s(...)", value.type.name, type.name,
      type.name)
  elseif value.type.class == "float" and scalars.is_integer(type --[[@as Scalar]]) and not explicit then
    ctx:fail(node, "an %s does not convert to %s by itself; write %s(...), which truncates", value.type.name,
      type.name, type.name)
  end
  return values.scalar(type == scalars.bool and values.truth(ctx, value, node) or values.cast(value.re or value, type))
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Expr
function values.truth(ctx, value, node)
  if values.number(ctx, value, node).kind == "scalar" then return values.cast(value, scalars.bool) end
  return ir.either(values.cast(value.re, scalars.bool), values.cast(value.im, scalars.bool))
end

---@param ctx Context
---@param value Value
---@param node Node
---@return Expr # an `i64`
function values.integer(ctx, value, node)
  if value.kind ~= "scalar" then values.refuse(ctx, node, "an integer", value) end
  if value.type.class == "float" then
    ctx:fail(node, "expected an integer, not an %s; write i64(...), which truncates", value.type.name)
  end
  return values.cast(value, scalars.i64)
end

---Evaluates an integer that must be known at generation time.
---@param ctx Context
---@param node Node
---@param what string
---@param least integer
---@param most integer
---@return integer
function values.fixed_integer(ctx, node, what, least, most)
  local known = ir.integer(values.integer(ctx, ctx:evaluate(node), node))
    or ctx:fail(node, "%s must be known at generation time", what)
  if known < least or known > most then
    ctx:fail(node, "%s must be from %d to %s%d, not %d", what, least, most > 8 and "the limit of " or "", most, known)
  end
  return known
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
