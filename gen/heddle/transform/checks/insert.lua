-- Turns the subscripts that are still open into checks, once all steps are done. A check stands ahead of its statement
-- if it can, where it may be merged with others or leave its loop; else in the subscript itself.
local affine = require("heddle.analysis.affine")
local checks = require("heddle.ir.checks")
local defer_checks = require("heddle.transform.checks.defer")
local effects = require("heddle.ir.effects")
local hoist_offsets = require("heddle.transform.checks.offsets")
local ir = require("heddle.ir")
local join_checks = require("heddle.transform.checks.join")
local merge_checks = require("heddle.transform.checks.merge")
local ops = require("heddle.ir.ops")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local types = require("heddle.ir.types")
local version_checks = require("heddle.transform.checks.version")
local version_walks = require("heddle.transform.checks.walks")
local walk = require("heddle.ir.walk")
local window_checks = require("heddle.transform.checks.window")

local index_checks = {}

---Whether an access that may not be made is worth checking. The data decide `taken`, so it is no branch to take first.
---@param subscript Expr
---@param open OpenSubscript
---@param taken Expr
---@return Expr
local function suspect(subscript, open, taken)
  if not effects.harmless(subscript) then return taken end
  local offset = ir.sub(ir.cast(types.u64, affine.normal(subscript)), ir.cast(types.u64, open.operands[1]))
  return ir.both(ir.intrinsic("rarely", ir.binary(">=", offset, ir.cast(types.u64, open.operands[2]))), taken)
end

---@param place Expr
---@param ahead? Stmt[] gets the checks that can precede the access
---@param taken? Expr the access is made only if this holds
---@return Expr
local function checked_place(place, ahead, taken)
  local subscripts = { table.unpack(place) }
  for _, open in ipairs(checks.open(place)) do
    local subscript = place[open.position]
    if taken then open = ir.with(open, { condition = ir.both(open.condition, suspect(subscript, open, taken)) }) end
    if ahead and effects.harmless(subscript) then
      -- As an offset is made from it, so that both are the same if narrow arithmetic overflows.
      table.insert(ahead, checks.statement("check_index", open, affine.normal(subscript)))
    elseif open.condition.value then
      subscripts[open.position] = ir.intrinsic("checked_index", subscript, table.unpack(open.operands))
    else
      subscripts[open.position] =
        ir.intrinsic("checked_index_if", subscript, open.condition, table.unpack(open.operands))
    end
  end
  return ir.load(place.buffer, subscripts, { loc = place.loc, text = place.text })
end

---An address that is only a hint may lie anywhere.
---@param node Expr|Stmt
---@param operand Expr
---@return Expr
local function operand_of(node, operand)
  local is_hint = operand.tag == "address" and node.operation and ops.intrinsics[node.operation].hint
  return is_hint and ir.address(ir.with(operand[1], { open = false })) or operand
end

---@param expr Expr
---@param ahead? Stmt[] absent where the expression may not be evaluated
---@param taken? Expr
---@return Expr
local function checked(expr, ahead, taken)
  local is_lazy = expr.tag == "select" and not expr.type.lanes or expr.op == "&&" or expr.op == "||"
    or expr.operation and ops.intrinsics[expr.operation].lazy
  local own = walk.map_operands(expr, function(operand)
    local result = checked(operand_of(expr, operand), ahead)
    if is_lazy then ahead = nil end
    return result
  end)
  return effects.is_open(own) and checked_place(own, ahead, taken) or own
end

---@param stmts Stmt[]
---@param in_place boolean
---@param is_else? boolean
---@return Stmt[]
local function block(stmts, in_place, is_else)
  local result = {}
  for _, stmt in ipairs(stmts) do
    local stays = in_place or stmt.tag == "while" or is_else and #stmts == 1 and stmt.tag == "if"
    local function on_value(expr, field)
      if field == "operands" then expr = operand_of(stmt, expr) end
      local is_shown = field == "operands" and stmt.tag == "check"
      local taken = field == "place" and stmt.operation == "store_when" and stmt.operands[1] or nil
      return checked(expr, not (stays or is_shown) and result or nil, taken)
    end
    local own = walk.map_stmt(stmt, on_value, function(inner) return block(inner, in_place, inner == stmt.no) end)
    table.insert(result, own)
  end
  return result
end

---A marked store keeps a local array that nothing reads. The mark goes when its check is written, so from then on a
---mention of the array keeps it, and with it the checks that stand inside its stores.
---@param stmts Stmt[]
---@param in_place boolean
---@return Stmt[]
local function with_checks(stmts, in_place)
  local result, allocated, unread = block(stmts, in_place), {}, {}
  walk.stmts(stmts, function(stmt)
    if stmt.tag == "alloc" then allocated[stmt.buffer] = true end
    if stmt.tag == "store" and stmt.place.unchecked then unread[stmt.place.buffer] = allocated[stmt.place.buffer] end
  end)
  if not next(unread) then return result end
  walk.stmts(remove_dead_code(result), function(stmt)
    if stmt.tag == "alloc" then unread[stmt.buffer] = nil end
  end)
  return walk.map_stmts(result, function(stmt)
    if stmt.tag ~= "alloc" or not unread[stmt.buffer] then return nil end
    return { stmt, ir.perform("evaluate", ir.first_element(stmt.buffer)) }
  end)
end

-- Looking at a fault is slow on a GPU, where it lies in the host's memory.
local TURNS_BETWEEN_LOOKS = 1024

---A loop that waits for other threads gives up once one has failed, as that one will never store what it would have.
---@param loop Stmt
---@return Stmt[]?
local function with_bounded_wait(loop)
  local function waits(stmt)
    local operation = stmt.operation or stmt.value and stmt.value.operation or ""
    return operation:find("^group_") or stmt.tag == "atomic" and stmt.result and not stmt.implied
  end
  if loop.tag ~= "while" or not walk.find(loop.body, waits) then return nil end
  local turns = ir.var("turns", types.u32)
  local is_due = ir.eq(ir.rem(turns, TURNS_BETWEEN_LOOKS), 0)
  local look = ir.when(ir.both(is_due, ir.intrinsic("has_failed")), { ir.perform("return") })
  return { ir.let(turns, 0), ir.with(loop, { body = ir.append({ ir.set(turns, ir.add(turns, 1)), look }, loop.body) }) }
end

---Every check in its subscript, as the reference makes them.
---@param stmts Stmt[]
---@return Stmt[]
function index_checks.in_place(stmts)
  return with_checks(stmts, true)
end

---@param stmts Stmt[] whose loops have one range each
---@param kind? FunctionKind of their function
---@return Stmt[]
function index_checks.inserted(stmts, kind)
  if not effects.may_fail(stmts) then return stmts end
  if kind == "kernel" then stmts = defer_checks(hoist_offsets(stmts)) end
  stmts = merge_checks.merged(with_checks(walk.map_stmts(stmts, with_bounded_wait), false))
  if kind == "kernel" then return join_checks(window_checks(version_walks(stmts))) end
  return kind == "worker" and version_checks(stmts) or stmts
end

return index_checks
