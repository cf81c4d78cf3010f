-- Integer expressions as sums of terms with constant factors. Whatever is not linear becomes an opaque term, so every
-- expression has a form, and equal forms mean equal values.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")

local affine = {}

---@class Term
---@field atom Expr `i64`
---@field factor integer never 0

---@class Affine
---@field constant integer
---@field terms Term[] in order of first appearance

---The values of variables that are never assigned, to look through.
---@alias Definitions table<Var, Expr>

---@param a Expr
---@param b Expr
---@return boolean
local function is_same(a, b)
  if a.var or b.var then return a.var == b.var end
  return a == b or ir.key(a) == ir.key(b)
end

---@param a Affine
---@param b Affine
---@param scale integer
---@return Affine a + scale * b
function affine.combine(a, b, scale)
  if #b.terms == 0 then return { constant = a.constant + scale * b.constant, terms = a.terms } end
  local terms, cancelled = { table.unpack(a.terms) }, false
  for at = 1, #b.terms do
    local term, position = b.terms[at], 1
    while terms[position] and not is_same(terms[position].atom, term.atom) do position = position + 1 end
    local earlier = terms[position]
    if earlier or scale ~= 1 then
      term = { atom = (earlier or term).atom, factor = (earlier and earlier.factor or 0) + term.factor * scale }
    end
    terms[position], cancelled = term, cancelled or term.factor == 0
  end
  for position = cancelled and #terms or 0, 1, -1 do
    if terms[position].factor == 0 then table.remove(terms, position) end
  end
  return { constant = a.constant + scale * b.constant, terms = terms }
end

---@type Affine
affine.zero = { constant = 0, terms = {} }

---Signed arithmetic does not overflow in a valid program, so a widening cast distributes over it.
---@param expr Expr
---@param definitions? Definitions
---@return Affine
local function form_of(expr, definitions)
  if expr.tag == "const" then return { constant = ir.cast(types.i64, expr).value, terms = {} } end
  if expr.type.class == "int" then
    if expr.tag == "ref" and definitions and definitions[expr.var] then
      return affine.of(definitions[expr.var], definitions)
    elseif expr.tag == "cast" and expr[1].type.class == "int" and expr[1].type.bytes < expr.type.bytes then
      return affine.of(expr[1], definitions)
    elseif expr.op == "-" and expr.tag == "unary" then
      return affine.combine(affine.zero, affine.of(expr[1], definitions), -1)
    elseif expr.op == "+" or expr.op == "-" or expr.op == "*" then
      local a, b = affine.of(expr[1], definitions), affine.of(expr[2], definitions)
      if expr.op ~= "*" then return affine.combine(a, b, expr.op == "+" and 1 or -1) end
      if #a.terms == 0 then return affine.combine(affine.zero, b, a.constant) end
      if #b.terms == 0 then return affine.combine(affine.zero, a, b.constant) end
    end
  end
  return { constant = 0, terms = { { atom = ir.cast(types.i64, expr), factor = 1 } } }
end

---The form is shared, and must not be changed.
---@param operand Operand a signed integer, or an opaque value of another integer type
---@param definitions? Definitions
---@return Affine
function affine.of(operand, definitions)
  local expr = ir.expr(operand)
  if definitions and effects.mentions(expr, definitions) then return form_of(expr, definitions) end
  expr.form = expr.form or form_of(expr)
  return expr.form
end

---The form as an expression, added terms first and the constant last.
---@param form Affine
---@param type? Scalar the integer type to compute in, `i64` by default
---@return Expr
function affine.expr(form, type)
  type = type or types.i64
  local function product(term, factor)
    local atom = term.atom.tag == "cast" and term.atom[1].type == type and term.atom[1] or term.atom
    if atom.type ~= type then atom = ir.cast(type, atom) end
    return factor == 1 and atom or ir.mul(factor, atom)
  end
  local sum, constant = nil, form.constant
  for _, term in ipairs(form.terms) do
    if term.factor > 0 then sum = sum and ir.add(sum, product(term, term.factor)) or product(term, term.factor) end
  end
  if not sum and constant > 0 then sum, constant = ir.const(type, constant), 0 end
  for _, term in ipairs(form.terms) do
    if term.factor < 0 then
      sum = sum and ir.sub(sum, product(term, -term.factor)) or ir.unary("-", product(term, -term.factor))
    end
  end
  if not sum then return ir.const(type, constant) end
  return constant == 0 and sum or constant < 0 and ir.sub(sum, -constant) or ir.add(sum, constant)
end

---An `i64` expression with like terms gathered.
---@param operand Operand
---@param definitions? Definitions
---@return Expr
function affine.normal(operand, definitions)
  local expr = ir.expr(operand)
  if expr.tag == "const" and expr.type == types.i64 then return expr end
  return affine.expr(affine.of(expr, definitions))
end

---The factor of a variable that stands alone in a term.
---@param form Affine
---@param var Var
---@return integer
function affine.factor(form, var)
  for _, term in ipairs(form.terms) do
    if term.atom.var == var then return term.factor end
  end
  return 0
end

---A form with another in the place of a variable that stands alone in a term.
---@param form Affine
---@param var Var
---@param value Affine
---@return Affine
function affine.replaced(form, var, value)
  local factor = affine.factor(form, var)
  return affine.combine(affine.combine(form, affine.of(var), -factor), value, factor)
end

---`a - b`, when that is a constant.
---@param a Operand
---@param b Operand
---@param definitions? Definitions
---@return integer?
function affine.difference(a, b, definitions)
  local form = affine.combine(affine.of(a, definitions), affine.of(b, definitions), -1)
  return #form.terms == 0 and form.constant or nil
end

---A string that forms share exactly when they differ by a constant.
---@param form Affine
---@return string
function affine.key(form)
  local keys = {}
  for position, term in ipairs(form.terms) do keys[position] = term.factor .. "*" .. ir.key(term.atom) end
  table.sort(keys)
  return table.concat(keys, "+")
end

---How many indices a range has, when that is a constant.
---@param range Range
---@return integer?
function affine.trips(range)
  local lo, hi, step = ir.integer(range.lo), ir.integer(range.hi), ir.integer(range.step)
  local length = step and (lo and hi and hi - lo or affine.difference(range.hi, range.lo))
  if not length then return nil end
  local last = length - 1
  if last < 0 or lo and hi and hi <= lo then return 0 end
  return math.min(last // step, math.maxinteger - 1) + 1
end

---Whether a range's step can be multiplied by any number of lanes, rows or workers. Bounds and steps may be as large as
---2^62, so any other step could overflow.
---@param range Range
---@return boolean
function affine.has_small_step(range)
  return (ir.integer(range.step) or math.huge) <= 1 << 20
end

---How many indices a range has.
---@param range Range
---@return Expr
function affine.count(range)
  local trips = affine.trips(range)
  if trips then return ir.expr(trips) end
  if affine.has_small_step(range) then
    return ir.ceil_div(ir.call("max", affine.normal(ir.sub(range.hi, range.lo)), 0), range.step)
  end
  local last = ir.sub(ir.sub(range.hi, 1), range.lo)
  return ir.select(ir.lt(range.lo, range.hi), ir.add(ir.div(last, range.step), 1), 0)
end

---@type table<string, Affine> by the place's key
local offsets = setmetatable({}, { __mode = "v" })

---An element's distance from its buffer's first scalar. A product with a run-time stride is an opaque term for each
---term of the subscript, so that neighbouring elements share most of their terms.
---@param place Expr
---@param definitions? Definitions
---@return Affine
function affine.offset(place, definitions)
  local known = not definitions and offsets[ir.key(place)]
  if known then return known end
  local buffer, sum = place.buffer, affine.zero
  for dimension, subscript in ipairs(place) do
    local position = affine.combine(affine.of(subscript, definitions), affine.of(buffer.lows[dimension]), -1)
    local stride = affine.of(buffer.strides[dimension])
    sum = affine.combine(sum, position, stride.constant)
    for _, unit in ipairs(stride.terms) do
      local terms = {}
      for _, term in ipairs(position.terms) do
        terms[#terms + 1] = { atom = ir.mul(term.atom, unit.atom), factor = term.factor }
      end
      if position.constant ~= 0 then terms[#terms + 1] = { atom = unit.atom, factor = position.constant } end
      sum = affine.combine(sum, { constant = 0, terms = terms }, unit.factor)
    end
  end
  if not definitions then offsets[ir.key(place)] = sum end
  return sum
end

---An element's offset, when that is a constant and every subscript is within its extent.
---@param place Expr
---@return integer?
function affine.constant_offset(place)
  for dimension, subscript in ipairs(place) do
    local position = ir.integer(subscript) and affine.difference(subscript, place.buffer.lows[dimension])
    local extent = ir.integer(place.buffer.extents[dimension])
    if not (position and extent and position >= 0 and position < extent) then return nil end
  end
  local offset = affine.offset(place)
  return #offset.terms == 0 and offset.constant or nil
end

return affine
