-- Tells copies of a statement: those that differ only in the names that they declare, and in offsets that step evenly
-- from one to the next. An offset is an `i64` subscript, value of a `let`, or operand of a hint, a `min` or a test.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local ops = require("heddle.ir.ops")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local copies = {}

local REPEATABLE = {
  let = true, assign = true, store = true, alloc = true, intrinsic = true, ["if"] = true, loop = true,
}
-- Joining strings is much quicker than joining numbers.
local OPERANDS = { [0] = "0", "1", "2", "3" }
-- So that no multiple of a step overflows.
local LARGEST_STEP = 1 << 31

---A statement taken apart.
---@class Signature
---@field words (string|integer)[]
---@field shape? string those joined, which its copies share; absent if it cannot be repeated
---@field is_single? boolean
---@field names (Var|Buffer)[] in the order in which they stand, those of the offsets aside
---@field declares table<Var|Buffer, boolean>
---@field offsets Affine[] each one's constant, and its terms that are plain variables
---@field lines integer

---Whether a node's integer operands are offsets. Other operations may need constants, as some macros do.
---@param node Expr|Stmt
---@return boolean
local function takes_offsets(node)
  if node.operation and node.tag == "intrinsic" then return ops.of(node).hint == true end
  return node.tag == "load" or node.tag == "let" or ir.comparisons[node.op] or node.name == "min" or false
end

---@param expr Expr
---@return boolean
local function is_sum(expr)
  return expr.tag == "binary" and (expr.op == "+" or expr.op == "-")
end

---@param signature Signature
---@param a string|integer
---@param b? string|integer
---@param c? string|integer
local function note(signature, a, b, c)
  local words, count = signature.words, #signature.words
  words[count + 1] = a
  if c then words[count + 2], words[count + 3] = b or "", c end
end

local describe

---Adds a sum's constants and multiples of variables to an offset, and describes its other terms.
---@param signature Signature
---@param expr Expr
---@param sign integer
---@param offset Affine
local function describe_sum(signature, expr, sign, offset)
  local factor = expr.op == "*" and expr[2].var and ir.integer(expr[1])
  if expr.tag == "const" then
    offset.constant = offset.constant + sign * expr.value
  elseif expr.var or factor then
    table.insert(offset.terms, { atom = expr[2] or expr, factor = sign * (factor or 1) })
  elseif is_sum(expr) then
    describe_sum(signature, expr[1], sign, offset)
    describe_sum(signature, expr[2], expr.op == "+" and sign or -sign, offset)
  else
    note(signature, sign > 0 and "plus" or "minus")
    describe(signature, expr)
  end
end

---@param signature Signature
---@param expr Expr
---@param parent? Expr|Stmt
function describe(signature, expr, parent)
  if parent and expr.type == types.i64 and takes_offsets(parent) then
    local offset = { constant = 0, terms = {} }
    table.insert(signature.offsets, offset)
    describe_sum(signature, expr, 1, offset)
    return note(signature, "offset")
  end
  if expr.tag == "const" then return note(signature, ir.key(expr)) end
  note(signature, expr.op or expr.name or expr.operation or expr.tag, expr.type.c, OPERANDS[#expr] or #expr)
  signature.names[#signature.names + 1] = expr.var or expr.buffer
  for position = 1, #expr do describe(signature, expr[position], expr) end
end

---@param signature Signature
---@param stmt Stmt
local function describe_statement(signature, stmt)
  if not REPEATABLE[stmt.tag] or stmt.list or stmt.static then signature.is_single = true end
  note(signature, stmt.unroll_by_four and "by four" or stmt.tag, stmt.operation, stmt.loc and stmt.loc.line or "")
  if stmt.tag == "assign" then table.insert(signature.names, stmt.var) end
  for _, name in ipairs(walk.declared(stmt)) do
    note(signature, (name.type or name.element).c, name.natural and "natural" or nil, name.alignment or "")
    table.insert(signature.names, name)
    signature.declares[name] = true
  end
  walk.values(stmt, function(expr) describe(signature, expr, stmt) end)
  signature.lines = signature.lines + 1
  for _, block in ipairs(walk.blocks(stmt)) do
    note(signature, #block)
    for _, inner in ipairs(block) do describe_statement(signature, inner) end
  end
end

---@param stmt Stmt
---@return Signature
function copies.signature(stmt)
  local signature = { words = {}, names = {}, declares = {}, offsets = {}, lines = 0 }
  describe_statement(signature, stmt)
  if not signature.is_single then signature.shape = table.concat(signature.words, "\0") end
  return signature
end

---How far an offset lies from the same one of the first copy: a constant, or that and a multiple of one variable.
---@param offset Affine
---@param first Affine
---@param originals table<Var|Buffer, Var|Buffer>
---@return Affine?
local function distance(offset, first, originals)
  local constant, factors, terms = offset.constant - first.constant, {}, {}
  for _, term in ipairs(first.terms) do factors[term.atom.var] = (factors[term.atom.var] or 0) - term.factor end
  for _, term in ipairs(offset.terms) do
    local var = originals[term.atom.var] or term.atom.var --[[@as Var]]
    factors[var] = (factors[var] or 0) + term.factor
  end
  for var, factor in pairs(factors) do
    if factor ~= 0 then table.insert(terms, { atom = ir.expr(var), factor = factor }) end
  end
  local size = math.abs(constant + 0.0) + (terms[1] and math.abs(terms[1].factor + 0.0) or 0)
  return #terms <= 1 and size <= LARGEST_STEP and { constant = constant, terms = terms } or nil
end

---@param form Affine
---@param step Affine
---@param times integer
---@return boolean
local function is_multiple(form, step, times)
  if form.constant ~= times * step.constant or #form.terms ~= #step.terms then return false end
  local term, unit = form.terms[1], step.terms[1]
  return not term or term.atom.var == unit.atom.var and term.factor == times * unit.factor
end

---Whether a statement is a later copy of another.
---@param other Signature
---@param first Signature
---@param number integer of the copy; the first has 0
---@param steps Affine[] of the offsets, from each copy to the next; copy 1 sets them
---@param originals table<Var|Buffer, Var|Buffer> for what the copy has declared, the first one's names; gets more
---@return boolean
function copies.follows(other, first, number, steps, originals)
  if not first.shape or other.shape ~= first.shape then return false end
  for at, name in ipairs(other.names) do
    if other.declares[name] then originals[name] = first.names[at] end
    if (originals[name] or name) ~= first.names[at] then return false end
  end
  for at, offset in ipairs(other.offsets) do
    local moved = distance(offset, first.offsets[at], originals)
    if number == 1 then steps[at] = moved end
    if not (moved and is_multiple(moved, steps[at], number)) then return false end
  end
  return true
end

---An offset after so many steps.
---@param offset Expr
---@param step Affine
---@param index Var
---@param is_subscript boolean and so far from overflowing that strides may go first, and a constant last
---@return Expr
local function advanced(offset, step, index, is_subscript)
  if step.constant == 0 and #step.terms == 0 then return offset end
  if is_subscript and is_sum(offset) and (step.terms[1] or ir.integer(offset[2])) then
    return ir.binary(offset.op, advanced(offset[1], step, index, true), offset[2])
  end
  if #step.terms == 0 and step.constant < 0 then return ir.sub(offset, ir.mul(-step.constant, index)) end
  local moved = #step.terms == 0 and ir.mul(step.constant, index) or ir.mul(index, affine.expr(step))
  return offset.tag == "const" and ir.add(moved, offset) or ir.add(offset, moved)
end

---The copy of a statement that an index numbers.
---@param first Stmt
---@param steps Affine[]
---@param index Var
---@return Stmt
function copies.numbered(first, steps, index)
  local count = 0
  local function stepped(expr, parent)
    if expr.type ~= types.i64 or not takes_offsets(parent) then return walk.map_operands(expr, stepped, expr) end
    count = count + 1
    local step = steps[count]
    return advanced(walk.map_operands(expr, stepped, expr), step, index, parent.tag == "load")
  end
  local function statement(stmt)
    local function on_value(expr) return stepped(expr, stmt) end
    return walk.map_stmt(stmt, on_value, function(block) return walk.map(block, statement) end)
  end
  return statement(first)
end

return copies
