-- Reads a nest as a batch of matrix products. Each of the rows, the columns, the depth and the batch is any number of
-- the loops' ranges, numbered through.
local accesses = require("heddle.analysis.accesses")
local contraction = require("heddle.analysis.contraction")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local reorder = require("heddle.transform.loop.reorder")
local Speculation = require("heddle.transform.threads.product.speculate")
local walk = require("heddle.ir.walk")

local match = {}

---@class Factor
---@field value Expr depends on one side, the depth and the batch
---@field scale? Expr the same in all iterations; the step takes the value times this
---@field var Var stands for it in the step
---@field side Side
---@field along_depth boolean whether its loads move less with the depth than with its side

---@class Side
---@field name "row"|"column"
---@field ranges Range[] fastest first
---@field factors Factor[]
---@field most? integer its length, or a bound on it, where the spec gives one

---`sum += sign * row * column`
---@class ProductTerm
---@field sum Var
---@field sign integer
---@field row Factor
---@field column Factor

---@class Product
---@field found Contraction
---@field rows Side
---@field columns Side
---@field depth Range[] fastest first
---@field most_depth? integer
---@field batch Range[]
---@field guard Expr on the indices: which results exist
---@field safe Expr on the host: whether the factors can be read for all results
---@field factors Factor[] of both sides
---@field step Stmt[] the inner loop's body, in terms of the factors' variables
---@field terms? ProductTerm[] the same, if it only adds products; a step on zeros then changes nothing

---The positions of a loop's ranges, ending with the one that its stores run along.
---@param loop Stmt
---@return integer[]
function match.layout_of_results(loop)
  local stores = {}
  walk.stmts(loop.body, function(stmt) stores[#stores + 1] = stmt.place and ir.set(stmt.place, stmt.place) end)
  return reorder.by_layout(ir.with(loop, { body = stores }))
end

---The least distance, if any, by which the loads of some values move with an index.
---@param values Expr[]
---@param range Range
---@return number
local function movement(values, range)
  local least = math.huge
  for _, access in ipairs(accesses.of { ir.perform("evaluate", table.unpack(values)) }) do
    local distance = accesses.distance(access.place, range.var)
    if distance > 0 then least = math.min(least, distance) end
  end
  return least
end

---@param values Expr[]
---@param ranges Range[]
---@return Range[]
local function fastest_first(values, ranges)
  local sorted = {}
  for _, range in ipairs(ranges) do
    local at = 1
    while sorted[at] and movement(values, sorted[at]) < movement(values, range) do at = at + 1 end
    table.insert(sorted, at, range)
  end
  return sorted
end

---@param ranges Range[]
---@param list LoopAccess[]
---@return integer?
local function most_trips(ranges, list)
  local most = 1
  for _, range in ipairs(ranges) do
    local trips = accesses.likely_trips(range, list)
    most = most * trips
    if trips == accesses.USUAL_EXTENT or most > accesses.USUAL_EXTENT then return nil end
  end
  return most
end

---@param expr Expr
---@param vars table<string, Var> by the key of what they stand for
---@return Expr
local function with_factors(expr, vars)
  if vars[ir.key(expr)] then return ir.expr(vars[ir.key(expr)]) end
  return #expr == 0 and expr or ir.rebuild(expr, walk.map(expr, function(part) return with_factors(part, vars) end))
end

---@param step Stmt[]
---@param factors table<Var, Factor>
---@return ProductTerm[]?
local function terms_of(step, factors)
  local terms = {}
  for _, stmt in ipairs(step) do
    local kept = 0
    local function factor(expr, sign)
      if expr.tag == "unary" and expr.op == "-" then return factor(expr[1], -sign) end
      return factors[expr.var], sign
    end
    local function add(expr, sign)
      if expr.var == stmt.var then
        kept = kept + 1
        return sign == 1
      elseif expr.op == "+" or expr.op == "-" then
        local last = expr.op == "-" and -sign or sign
        return (#expr == 1 or add(expr[1], sign)) and add(expr[#expr], last)
      elseif expr.op ~= "*" and expr.name ~= "madd" and expr.name ~= "fma" then
        return false
      end
      local a, first_sign = factor(expr[1], sign)
      local b, both_signs = factor(expr[2], first_sign)
      if not (a and b and a.side ~= b.side) then return false end
      terms[#terms + 1] = { sum = stmt.var, sign = both_signs, [a.side.name] = a, [b.side.name] = b }
      return #expr == 2 or add(expr[3], sign)
    end
    if not add(stmt.value, 1) or kept ~= 1 then return nil end
  end
  return terms
end

---A loop whose whole body is under a condition on its indices, without that condition.
---@param launch Launch
---@param loop Stmt
---@return Stmt loop, Expr guard
local function unguarded(launch, loop)
  local code, indices = {}, {}
  for _, stmt in ipairs(loop.body) do code[#code + 1] = stmt.tag ~= "comment" and stmt or nil end
  for _, range in ipairs(loop.ranges) do indices[range.var] = true end
  local branch = #code == 1 and code[1].tag == "if" and code[1]
  if not branch or #branch.no > 0 or not host.knows(launch, branch.condition, indices) then return loop, ir.yes end
  return ir.with(loop, { body = branch.yes }), branch.condition
end

---Takes a real that the host knows out of its product with an element, which can then be copied as it is.
---@param launch Launch
---@param value Expr
---@return Expr value, Expr? scale
local function unscaled(launch, value)
  for side = 1, value.op == "*" and value.type.class == "float" and 2 or 0 do
    if value[side].tag == "load" and host.knows(launch, value[3 - side]) then return value[side], value[3 - side] end
  end
  return value
end

---A loop's contraction, if its sums are each iteration's own.
---@param loop Stmt
---@param order integer[]
---@return Contraction?
function match.contraction(loop, order)
  local found, declared = contraction(loop, order), effects.of(loop.body).declared
  for _, var in ipairs(found and found.accumulators or {}) do
    if not declared[var] then return nil end
  end
  return found
end

---No thread may fail a bounds check, and so leave, before its block has finished with it.
---@param launch Launch
---@param nest Stmt
---@return Stmt? loop, Contraction? found, Expr? guard, Expr? safe
local function contraction_of(launch, nest)
  if not reorder.is_free(nest) then return nil end
  local loop, guard = unguarded(launch, nest)
  local order, speculation, guarded = match.layout_of_results(loop), Speculation.new(launch, loop), guard ~= ir.yes
  local found = match.contraction(loop, order)
  if not found then return nil end
  local sums, all = speculation:cover(ir.append({}, found.before, found.inner), guarded)
  if not all then return nil end
  loop = ir.with(loop, { body = ir.append(sums, guarded and speculation:cover(found.after, true) or found.after) })
  local safe = speculation:condition()
  return loop, safe.value ~= false and match.contraction(loop, order) or nil, guard, safe
end

---@param launch Launch
---@param nest Stmt
---@return Product?
function match.product(launch, nest)
  local loop, found, guard, safe = contraction_of(launch, nest)
  if not (loop and found and safe) then return nil end

  local depth = {}
  for _, range in ipairs(found.inner.ranges) do table.insert(depth, 1, range) end
  if found.inner.independent then
    depth = fastest_first(ir.append({}, found.row_operands, found.column_operands), found.inner.ranges)
  end
  local row_ranges = walk.map(found.rows, function(position) return loop.ranges[position] end)
  local rows = { name = "row", ranges = fastest_first(found.row_operands, row_ranges) }
  local columns = { name = "column", ranges = { loop.ranges[found.column] } }
  local vars, by_var = {}, {}
  local function factors(side, values)
    side.factors = walk.map(values, function(whole)
      local value, scale = unscaled(launch, whole)
      local along_depth = movement({ value }, depth[1]) < movement({ value }, side.ranges[1])
      local var = ir.var(value.buffer and value.buffer.name or side.name .. "_factor", value.type)
      vars[ir.key(whole)] = var
      by_var[var] = { value = value, scale = scale, var = var, side = side, along_depth = along_depth }
      -- The zeros past the end of the depth must stay zeros.
      if scale then safe = ir.both(safe, ir.call("isfinite", scale)) end
      return by_var[var]
    end)
    return side.factors
  end
  local all = ir.append({}, factors(rows, found.row_operands), factors(columns, found.column_operands))
  local step = walk.map(found.inner.body, function(stmt) return ir.set(stmt.var, with_factors(stmt.value, vars)) end)

  local batch, outside_columns = {},
    effects.of(ir.append({ ir.perform("evaluate", table.unpack(found.row_operands)) }, step)).read
  for position = #found.outer, 1, -1 do
    local range = loop.ranges[found.outer[position]]
    table.insert(outside_columns[range.var] and batch or columns.ranges, range)
  end
  local list = accesses.of(loop.body)
  rows.most, columns.most = most_trips(rows.ranges, list), most_trips(columns.ranges, list)
  return {
    found = found, rows = rows, columns = columns, depth = depth, most_depth = most_trips(depth, list), batch = batch,
    factors = all, step = step, terms = terms_of(step, by_var), guard = guard, safe = safe,
  }
end

return match
