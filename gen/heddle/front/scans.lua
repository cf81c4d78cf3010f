-- Checks that a scan can run in two passes: neither what it joins in, nor whether, depends on its variables or on what
-- its body stores. The check follows the body in order, so an element may be read and then overwritten.
local copying = require("heddle.front.copying")
local walk = require("heddle.ir.walk")

---Why a value is not known in the first pass.
---@class Taint
---@field loc? Location
---@field what string

---@class ScanFlow
---@field ctx Context
---@field owner Node
---@field parts table<Var|Buffer, boolean>
---@field tainted table<table, Taint> variables, local buffers and labels
---@field stores table<Buffer, Stmt[]>
---@field seen table<Stmt, boolean>
---@field changes integer

---@param flow ScanFlow
---@param expr Expr
---@return Taint?
local function taint_of(flow, expr)
  local found
  walk.expr(expr, function(node)
    if node.observes == flow.owner then found = found or { what = "the scan's variable" } end
    found = found or flow.tainted[node.var or node.buffer]
    for _, store in ipairs(flow.stores[node.buffer] or {}) do
      if copying.may_alias(store.place, node) then
        found = found or { loc = store.loc, what = ("what its body stores in '%s'"):format(node.buffer.name) }
      end
    end
    return not found
  end)
  return found
end

---@param flow ScanFlow
---@param name? table
---@param taint? Taint
local function mark(flow, name, taint)
  if name and taint and not flow.tainted[name] then flow.tainted[name], flow.changes = taint, flow.changes + 1 end
end

---@param flow ScanFlow
---@param stmt Stmt one that writes
---@param taint? Taint
local function record_write(flow, stmt, taint)
  local buffer = stmt.place and stmt.place.buffer
  local is_own = buffer and buffer.space == "local" and (flow.parts[buffer] or not flow.ctx.shared[buffer])
  if flow.parts[stmt.var or buffer] and taint then
    local message = "in a scan, neither what is joined in nor whether may depend on " .. taint.what
    flow.ctx:raise(stmt.loc, message, { taint.loc and { loc = taint.loc, message = "it is written here" } })
  elseif buffer and not is_own and not flow.seen[stmt] then
    flow.stores[buffer], flow.seen[stmt], flow.changes = flow.stores[buffer] or {}, true, flow.changes + 1
    if #flow.stores[buffer] < 64 then table.insert(flow.stores[buffer], stmt) end
  end
  mark(flow, stmt.var or is_own and buffer or stmt.buffer, taint)
  mark(flow, stmt.result, { loc = stmt.loc, what = "the result of an atomic operation" })
  for _, part in ipairs(stmt.carry and stmt.carry.parts or {}) do mark(flow, part, taint) end
end

---@param flow ScanFlow
---@param stmts Stmt[]
---@param control? Taint
---@param labels table[] of the enclosing blocks
local function follow(flow, stmts, control, labels)
  for _, stmt in ipairs(stmts) do
    local taint = control
    for _, label in ipairs(labels) do taint = taint or flow.tainted[label] end
    walk.values(stmt, function(expr, field)
      for _, part in ipairs(field == "place" and expr or { expr }) do taint = taint or taint_of(flow, part) end
    end)
    if stmt.tag == "exit" then mark(flow, stmt.label, taint) end
    if stmt.tag == "block" then table.insert(labels, stmt.label) end
    record_write(flow, stmt, taint)
    repeat
      local changes = flow.changes
      for _, block in ipairs(walk.blocks(stmt)) do follow(flow, block, taint, labels) end
      if stmt.tag == "while" then taint = taint or taint_of(flow, stmt.condition) end
    until flow.changes == changes or stmt.tag ~= "loop" and stmt.tag ~= "while"
    if stmt.tag == "block" then table.remove(labels) end
  end
end

---@param ctx Context
---@param owner Node the forall
---@param loop Stmt
return function(ctx, owner, loop)
  local flow = { ctx = ctx, owner = owner, parts = {}, tainted = {}, stores = {}, seen = {}, changes = 0 }
  for _, carry in ipairs(loop.carries or {}) do
    for _, part in ipairs(carry.kind == "scan" and carry.parts or {}) do flow.parts[part] = true end
  end
  if next(flow.parts) then follow(flow, loop.body, nil, {}) end
end
