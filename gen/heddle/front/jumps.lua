-- Turns `break`, `continue` and `return` into blocks and exits, and removes the exits that an `else` can replace,
-- because loops without them vectorise.
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local jumps = {}

local DEEPEST_ELSE = 16

---Whether control never reaches the end of `stmts`.
---@param stmts Stmt[]
---@return boolean
function jumps.never_ends(stmts)
  local last = stmts[#stmts]
  if not last then return false end
  return last.tag == "exit" or last.tag == "if" and jumps.never_ends(last.yes) and jumps.never_ends(last.no)
    or last.tag == "while" and last.condition.value == true
end

---An `if` with no empty first branch, and no statement at all where it would do nothing.
---@param condition Expr
---@param yes Stmt[]
---@param no Stmt[]
---@param loc Location
---@return Stmt[]
function jumps.branch(condition, yes, no, loc)
  if #yes == 0 and #no == 0 then return {} end
  local stmt = #yes == 0 and ir.when(ir.unary("!", condition), no) or ir.when(condition, yes, no)
  stmt.loc = loc
  return { stmt }
end

---@param stmts Stmt[]
---@param label table
---@return boolean
local function exits(stmts, label)
  return walk.find(stmts, function(stmt) return stmt.tag == "exit" and stmt.label == label end) ~= nil
end

---@param stmts Stmt[] whose end is also the end of the block `label`
---@param label table
---@param room integer how many more statements may move into an `else`
---@return Stmt[]
local function without_tail_exits(stmts, label, room)
  local result = {}
  for position, stmt in ipairs(stmts) do
    if stmt.tag == "exit" and stmt.label == label then return result end
    local is_last = position == #stmts
    if stmt.tag == "if" and (is_last or room > 0) and exits({ stmt }, label) then
      local yes, no, rest = stmt.yes, stmt.no, table.move(stmts, position + 1, #stmts, 1, {})
      if jumps.never_ends(yes) then
        no = ir.append({}, no, rest)
      elseif jumps.never_ends(no) then
        yes = ir.append({}, yes, rest)
      end
      if is_last or yes ~= stmt.yes or no ~= stmt.no then
        room = is_last and room or room - 1
        return ir.append(result, jumps.branch(stmt.condition, without_tail_exits(yes, label, room),
          without_tail_exits(no, label, room), stmt.loc))
      end
    end
    table.insert(result, stmt)
  end
  return result
end

---`stmts`, inside a block if anything still exits to `label`.
---@param stmts Stmt[]
---@param label table
---@return Stmt[]
function jumps.block(stmts, label)
  if not label.used then return stmts end
  stmts = without_tail_exits(stmts, label, DEEPEST_ELSE)
  return exits(stmts, label) and { ir.stmt("block", { label = label, body = stmts }) } or stmts
end

---@param ctx Context
---@param word "break"|"continue"|"return"
---@param node Node
---@return table label
function jumps.target(ctx, word, node)
  if ctx.jumps[word] then return ctx.jumps[word] end
  if ctx.jumps.within == "forall" then
    ctx:fail(node, "'%s' cannot leave a forall, whose iterations have no order; 'continue' ends one iteration", word)
  elseif ctx.jumps.within then
    ctx:fail(node, "'%s' cannot leave a league%s; put the rest of its body under an 'if'", word,
      word == "return" and " that is not the last statement" or "")
  end
  return ctx:fail(node, "'%s' is not inside a loop", word)
end

---@param ctx Context
---@param word "break"|"continue"|"return"
---@param node Node
function jumps.exit(ctx, word, node)
  local label = jumps.target(ctx, word, node)
  label.used = true
  if node ~= ctx.frame.last then ctx.jumping = ctx.hoisted end
  ctx:emit(ir.stmt("exit", { label = label }), node)
end

return jumps
