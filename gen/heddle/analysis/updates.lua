-- Recognises the stores that update their element in a form that `reduce` allows, such as `a[p] = a[p] + e`.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local types = require("heddle.ir.types")
local uniformity = require("heddle.analysis.uniformity")
local walk = require("heddle.ir.walk")

local updates = {}

---@class Update
---@field store Stmt
---@field op string an operator or a function of two operands, or "complex" for a complex product
---@field operand Expr in the type in which it is computed; of a complex product, the real part
---@field imaginary? Expr
---@field source? Stmt the earlier statement that computes the new value, if the store does not
---@field lanes? Substitution of a scatter: the store's index for each of the source's
---@field unchanged? Stmt of a real term of a complex sum: the store of the imaginary part onto itself
---@field partner? Stmt of a complex product: the store of the imaginary part

local COMMUTING = {
  ["*"] = true, ["&"] = true, ["|"] = true, ["^"] = true, ["&&"] = true, ["||"] = true, min = true, max = true,
  fmin = true, fmax = true,
}

---@alias Test fun(expr: Expr): boolean

---@param expr Expr
---@return Expr
local function uncast(expr)
  return expr.tag == "cast" and expr[1] or expr
end

---What a sum adds to the element in it.
---@param expr Expr
---@param is_own Test
---@return Expr|false|nil false for the element alone
local function addend(expr, is_own)
  if is_own(uncast(expr)) then return false end
  if expr.tag ~= "binary" or expr.op ~= "+" and expr.op ~= "-" then return nil end
  local side = walk.contains(expr[1], is_own) and 1 or 2
  if side == 2 and expr.op == "-" or walk.contains(expr[3 - side], is_own) then return nil end
  local rest, term = addend(expr[side], is_own), expr[3 - side]
  if rest == nil then return nil end
  if rest then return ir.binary(expr.op, rest, term) end
  return expr.op == "-" and ir.unary("-", term) or term
end

---The same for a chain of one operation that commutes.
---@param expr Expr
---@param op string
---@param is_own Test
---@return Expr|false|nil
local function co_operand(expr, op, is_own)
  if is_own(uncast(expr)) then return false end
  if (expr.op or expr.name) ~= op then return nil end
  local side = walk.contains(expr[1], is_own) and 1 or 2
  if walk.contains(expr[3 - side], is_own) then return nil end
  local rest = co_operand(expr[side], op, is_own)
  if rest == nil then return nil end
  return rest and ir.rebuild(expr, { rest, expr[3 - side] }) or expr[3 - side]
end

---The factors of both parts of a complex element in a sum of their multiples.
---@param expr Expr
---@param part_of fun(expr: Expr): integer?
---@param sign integer
---@param factors table<integer, Expr> gets them
---@return boolean whether it is such a sum
local function linear_in_parts(expr, part_of, sign, factors)
  if expr.tag == "unary" and expr.op == "-" then return linear_in_parts(expr[1], part_of, -sign, factors) end
  if expr.op == "+" or expr.op == "-" then
    return linear_in_parts(expr[1], part_of, sign, factors)
      and linear_in_parts(expr[2], part_of, expr.op == "-" and -sign or sign, factors)
  end
  local part, factor = part_of(uncast(expr)), ir.const(expr.type, 1)
  for side = 1, expr.op == "*" and 2 or 0 do
    if part_of(uncast(expr[side])) then part, factor = part_of(uncast(expr[side])), expr[3 - side] end
  end
  if not part or factors[part] or walk.contains(factor, part_of) then return false end
  factors[part] = sign < 0 and ir.unary("-", factor) or factor
  return true
end

---What a block knows on reaching a statement.
---@class Recent
---@field values Definitions of the integers that would still have them if they were computed again
---@field stmts Stmt[] the block
---@field uses table<Var, integer>
local Recent = {}
Recent.__index = Recent

---@param place Expr
---@param last? Expr in place of its last subscript
---@return string
function Recent:key(place, last)
  local subscripts = walk.map(place, function(subscript) return effects.written_out(subscript, self.values) end)
  subscripts[#subscripts] = last or subscripts[#subscripts]
  return place.buffer.id .. ":" .. table.concat(walk.map(subscripts, ir.key), ",")
end

---The value that a store stores. It may wait in a variable while the other part of a complex number is stored.
---@param position integer
---@return Expr value, Stmt? source
function Recent:value(position)
  local store = self.stmts[position]
  for earlier = position - 1, store.value.var and self.uses[store.value.var] == 1 and 1 or position, -1 do
    local stmt = self.stmts[earlier]
    if stmt.tag == "let" and stmt.var == store.value.var and stmt.value then return stmt.value, stmt end
    local is_apart = stmt.tag == "store" and stmt.place.buffer == store.place.buffer
      and not uniformity.may_coincide(stmt.place, store.place)
    if stmt.tag ~= "let" and not is_apart then break end
  end
  return store.value
end

---@param store Stmt
---@param value Expr
---@return Update?
function Recent:real_update(store, value)
  local key = self:key(store.place)
  local function is_own(expr) return expr.buffer == store.place.buffer and self:key(expr) == key end
  local is_truth = value.op == "!=" and ir.integer(value[2]) == 0
  value = is_truth and value[1] or uncast(value)
  if not walk.contains(value, is_own) then return nil end
  local op = value.op or value.name
  local operand = addend(value, is_own)
  if operand then return { store = store, op = "+", operand = operand } end
  operand = COMMUTING[op] and co_operand(value, op --[[@as string]], is_own)
  return operand and { store = store, op = op, operand = operand } or nil
end

---@param real Stmt the store of the real part
---@param value Expr
---@param partner Stmt the statement before it
---@return Update?
function Recent:complex_product(real, value, partner)
  local place = real.place
  local is_real_part = place.type.class == "float" and place[1] and ir.integer(place[#place]) == 0
  if partner.tag ~= "store" or not is_real_part then return nil end
  local parts = { [self:key(place)] = 0, [self:key(place, ir.expr(1))] = 1 }
  local function part_of(expr) return expr.buffer == place.buffer and parts[self:key(expr)] or nil end
  local re, im = {}, {}
  if part_of(partner.place) ~= 1 or not linear_in_parts(uncast(value), part_of, 1, re)
    or not linear_in_parts(uncast(partner.value), part_of, 1, im) or not (im[0] and re[1]) then
    return nil
  end
  local zero = ir.const(im[0].type, 0)
  if ir.key(re[0] or zero) ~= ir.key(im[1] or zero) or ir.key(ir.unary("-", re[1])) ~= ir.key(im[0]) then return nil end
  return { store = real, op = "complex", operand = re[0] or zero, imaginary = im[0], partner = partner }
end

---A statement after a store to a real part, if it stores the imaginary part onto itself.
---@param real Stmt
---@param stmt? Stmt
---@return Stmt?
function Recent:unchanged_part(real, stmt)
  local place = real.place
  if not (stmt and stmt.tag == "store" and stmt.value.tag == "load" and ir.integer(place[#place] or ir.yes) == 0) then
    return nil
  end
  local key = self:key(place, ir.expr(1))
  return self:key(stmt.place) == key and self:key(stmt.value) == key and stmt or nil
end

---A scatter of a tile's lanes is two loops: the first computes the new values into a tile, and the second stores them.
---@param first? Stmt
---@param second Stmt
---@return Update?
function Recent:scatter(first, second)
  local source, store = first and first.lanes and first.body[1], second.lanes and second.body[1]
  if not (first and source and store and #first.body == 1 and #second.body == 1) then return nil end
  if source.tag ~= "store" or store.tag ~= "store" or store.value.buffer ~= source.place.buffer
    or self.uses[store.value.buffer] ~= 2 or #first.ranges ~= #second.ranges then
    return nil
  end
  local renamed, lanes = {}, {}
  for position, range in ipairs(second.ranges) do
    renamed[range.var], lanes[first.ranges[position].var] = first.ranges[position].var, range.var
  end
  if ir.key(walk.substitute(store.value, renamed)) ~= ir.key(source.place) then return nil end
  local update = self:real_update(ir.with(store, { place = walk.substitute(store.place, renamed) }), source.value)
  return update and ir.with(update, { store = store, source = source, lanes = lanes })
end

local LARGEST_VALUE = 100

---@param stmt Stmt
function Recent:pass(stmt)
  if stmt.tag == "let" then
    local value = stmt.value and types.is_integer(stmt.var.type) and effects.written_out(stmt.value, self.values)
    self.values[stmt.var] = value and walk.size(value) <= LARGEST_VALUE and value or nil
  elseif next(self.values) then
    local written = effects.of({ stmt }).written
    for var, value in pairs(self.values) do
      if written[var] or effects.mentions(value, written) then self.values[var] = nil end
    end
  end
end

---@param stmts Stmt[]
---@return table<Stmt, Update> by their stores
function updates.of(stmts)
  local found, uses = {}, {}
  walk.exprs(stmts, function(expr)
    local name = expr.var or expr.buffer
    if name then uses[name] = (uses[name] or 0) + 1 end
  end)
  local function block(list)
    local recent = setmetatable({ values = {}, stmts = list, uses = uses }, Recent)
    for position, stmt in ipairs(list) do
      local update
      if stmt.tag == "store" then
        local value, source = recent:value(position)
        -- Each part of a product by 1 + ci looks like a sum too.
        update = source and recent:complex_product(stmt, value, list[position - 1]) or recent:real_update(stmt, value)
        if update and update.partner then found[update.partner] = nil end
        update = update
          and ir.with(update, { source = source, unchanged = recent:unchanged_part(stmt, list[position + 1]) })
      elseif stmt.lanes then
        update = recent:scatter(list[position - 1], stmt)
      end
      if update then found[update.store] = update end
      for _, inner in ipairs(walk.blocks(stmt)) do block(inner) end
      recent:pass(stmt)
    end
  end
  block(stmts)
  return found
end

return updates
