-- The instruments of `heddle check`, on a copy of the reference: a trace of accesses for templates/tools/trace.c, which
-- finds races, and jitter on arithmetic for jitter.c, which finds how much rounding matters.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local walk = require("heddle.ir.walk")

---@class Tracing
---@field places Expr[] by their number in the trace, plus 1
---@field private operations integer how many have been jittered
local Tracing = {}
Tracing.__index = Tracing

local BY_ALL, BY_TEAM = ir.symbol("HD_SHARED_BY_ALL"), ir.symbol("HD_SHARED_BY_TEAM")
-- Every back end gives the same bits for these.
local EXACT = { abs = true, copysign = true, min = true, max = true, fmin = true, fmax = true, floor = true,
  ceil = true, round = true, rint = true, trunc = true, fmod = true, ldexp = true }

---@return Tracing
function Tracing.new()
  return setmetatable({ places = {}, operations = 0 }, Tracing)
end

---@private
---@param value Expr
---@return Expr
function Tracing:jitter(value)
  self.operations = self.operations + 1
  return ir.typed("jitter_" .. value.type.name, value.type, value, self.operations)
end

---@private
---@param stmts Stmt[]
---@return Stmt[]
function Tracing:jittered(stmts)
  stmts = walk.map_exprs(multiply_add.separate(stmts), function(expr)
    if expr.type.class ~= "float" then return nil end
    if expr.tag == "binary" or expr.tag == "call" and not EXACT[expr.name] then return self:jitter(expr) end
  end)
  return walk.map_stmts(stmts, function(stmt)
    if stmt.tag == "atomic" and stmt.op == "add" and stmt.value.type.class == "float" then
      return ir.with(stmt, { value = self:jitter(stmt.value) })
    end
  end)
end

---Whether the author has promised that no two iterations store to one element here, not even the same value.
---@param place Expr
---@return boolean
function Tracing.is_promised(place)
  return (place.text or ""):find("%f[%w_]unique%s*%(") ~= nil
end

---What the trace must know at a point in a launch.
---@class TracePoint
---@field depth integer how many independent loops lie round it
---@field sharing fun(buffer: Buffer): Expr|integer|nil as hd_tool_build.h has it; nothing if no one can race there
---@field depths table<Buffer, integer|false> where each local array is declared; false while a loop carries it
---@field member? Var

---@private
---@param place Expr
---@param point TracePoint
---@return Operand[]? the last arguments of the call that traces it
function Tracing:site(place, point)
  local sharing = point.sharing(place.buffer)
  if not sharing or math.type(sharing) and sharing >= point.depth then return nil end
  table.insert(self.places, place)
  return { #self.places - 1, sharing }
end

---@private
---@param loop Stmt
---@param point TracePoint
---@return Stmt[] its body
function Tracing:iteration(loop, point)
  local outside = {}
  for _, carry in ipairs(loop.carries or {}) do
    for _, part in ipairs(carry.parts) do outside[part], point.depths[part] = { point.depths[part] }, false end
  end
  local body = self:traced(loop.body, ir.with(point, { depth = point.depth + 1 }))
  for part, depth in pairs(outside) do point.depths[part] = depth[1] end
  return ir.append({ ir.perform("trace_iteration", point.depth) }, body)
end

---@private
---@param stmts Stmt[]
---@param point TracePoint
---@return Stmt[]
function Tracing:traced(stmts, point)
  local function traced_load(expr)
    local site = expr.tag == "load" and self:site(expr, point)
    if not site then return nil end
    return ir.typed("trace_read", expr.type, ir.address(expr), table.unpack(site))
  end
  local function on_value(expr, field)
    if field == "place" then return walk.map_operands(expr, walk.map_expr, traced_load) end
    return walk.map_expr(expr, traced_load)
  end
  local result = {}
  for _, original in ipairs(stmts) do
    local stmt = walk.map_stmt(original, on_value)
    local site = stmt.tag == "store" and self:site(stmt.place, point)
    if stmt.tag == "alloc" then point.depths[stmt.buffer] = point.depth end
    if site then
      local value = ir.typed("in_memory", stmt.place.type, stmt.value)
      ir.append(result, ir.perform("trace_write", ir.address(stmt.place), value, stmt.place.type.bytes,
        Tracing.is_promised(stmt.place) and 1 or 0, table.unpack(site)))
    elseif stmt.independent and not stmt.lanes then
      ir.append(result, ir.perform("trace_enter", point.depth),
        ir.with(stmt, { body = self:iteration(stmt, point) }), ir.perform("trace_leave", point.depth))
    elseif stmt.tag == "barrier" then
      ir.append(result, stmt, ir.perform("trace_barrier", point.member, stmt.scope == "team" and 1 or 0))
    elseif stmt.tag == "collective" then
      ir.append(result, stmt, ir.perform("trace_resume", point.member))
    else
      ir.append(result, walk.map_stmt(stmt, nil, function(inner) return self:traced(inner, point) end))
    end
  end
  return result
end

---The reference target's `instrument`.
---@param body Stmt[]
---@param league? Stmt
---@return Stmt[]
function Tracing:launch(body, league)
  local written, depths = effects.of(body).written, {}
  for _, carry in ipairs(league and league.carries or {}) do
    for _, part in ipairs(carry.parts) do depths[part] = false end
  end
  local function sharing(buffer)
    -- One argument may be written through another name.
    if buffer.array then return BY_ALL end
    if not written[buffer] or depths[buffer] == false then return nil end
    if buffer.space == "scratch" then return BY_TEAM end
    return depths[buffer] or BY_ALL
  end
  local point = { depth = 0, sharing = sharing, depths = depths, member = league and league.member }
  body = self:traced(self:jittered(body), point)
  if not league then return body end
  local start = ir.perform("trace_member", league.index, league.member, league.team.warp or 1)
  return ir.append({ start }, body)
end

---A kernel whose serial code is jittered too, and tells the trace where each launch begins.
---@param prepared Prepared
---@return Prepared
function Tracing:driver(prepared)
  return ir.with(prepared, { body = walk.map_stmts(self:jittered(prepared.body), function(stmt)
    return stmt.launch and { ir.perform("trace_launch"), stmt } or nil
  end) })
end

return Tracing
