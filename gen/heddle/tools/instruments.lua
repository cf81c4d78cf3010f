-- The instruments of `heddle bench`: a copy of a kernel for the reference target that counts its work, through
-- templates/tools/hd_tool_build.h. One thread runs a whole team, so what all its members compute alike counts once.
local ir = require("heddle.ir")
local machines = require("heddle.schedule.machines.cpu")
local serialise = require("heddle.transform.team.serialise")
local walk = require("heddle.ir.walk")

local instruments = {}

local LARGEST_ON_STACK = 1024

---@param launch Launch
---@return Stmt[]
local function without_teams(launch)
  if launch.kind ~= "league" then return launch.body end
  local slots = 0
  return walk.map_stmts({ serialise(launch.body[1], machines[1].threads.teams) }, function(stmt)
    if stmt.tag ~= "alloc" then return nil end
    local bytes = ir.mul(ir.span(stmt.buffer), stmt.buffer.element.bytes)
    if (ir.integer(bytes) or math.huge) <= LARGEST_ON_STACK then return nil end
    slots = slots + 1
    local address = ir.intrinsic("tool_scratch", slots - 1, bytes)
    return ir.stmt("view", { buffer = stmt.buffer, address = address })
  end)
end

---@param prepared Prepared
---@param rewrite fun(body: Stmt[]): Stmt[]
---@return Prepared
local function with_launches(prepared, rewrite)
  local launches = {}
  local body = walk.map_stmts(prepared.body, function(stmt)
    if not stmt.launch then return nil end
    launches[#launches + 1] = ir.with(stmt.launch, { kind = "serial", body = rewrite(without_teams(stmt.launch)) })
    -- The loop that stands for a sort is counted, and then the sort is done.
    local sorts = walk.find(stmt.launch.body, function(inner) return inner.tag == "sort" end)
    return { ir.with(stmt, { launch = launches[#launches] }), sorts and stmt or nil }
  end)
  return ir.with(prepared, { body = body, launches = launches })
end

local OPERATIONS = { madd = 2, fma = 2, abs = 0, copysign = 0 }

---@param array Array
---@param bytes Var
---@return Stmt
local function traffic_report(array, bytes)
  if array.parameter then return ir.perform("count_traffic", array.parameter - 1, bytes) end
  local size = ir.expr(array.element_bytes)
  for _, extent in ipairs(array.extents) do size = ir.mul(size, extent) end
  return ir.perform("count_local_traffic", bytes, size)
end

---Counts a launch's operations on reals, and the bytes that it loads and stores in each array.
---@param body Stmt[]
---@param keep_stores boolean
---@return Stmt[]
local function counted_launch(body, keep_stores)
  local counters, order, reports = {}, {}, {}
  local function counter(kind, array)
    local own = counters[array or "operations"] or {}
    counters[array or "operations"] = own
    if not own[kind] then
      own[kind] = ir.var("count")
      order[#order + 1] = own[kind]
      reports[#reports + 1] = array and traffic_report(array, own[kind])
    end
    return own[kind]
  end
  ir.append(reports, ir.perform("count_operations", counter("f32"), counter("f64")))
  local function counted(stmts)
    local result = {}
    for _, stmt in ipairs(stmts) do
      local amounts = {}
      local function add(var, amount) amounts[var] = (amounts[var] or 0) + amount end
      local function add_traffic(way, place) add(counter(way, place.buffer.array), place.type.bytes) end
      walk.values(stmt, function(root, field)
        walk.expr(root, function(expr)
          local is_place = field == "place" and expr == root
          if expr.buffer and expr.buffer.array then
            if is_place then add_traffic("stored", expr) end
            if not is_place or stmt.tag ~= "store" then add_traffic("loaded", expr) end
          end
          if expr.type.class == "float" and (expr.tag == "binary" or expr.tag == "call" or is_place and stmt.op) then
            add(counter(expr.type.name), OPERATIONS[expr.name] or 1)
          end
        end)
      end)
      for _, var in ipairs(order) do
        if amounts[var] then ir.append(result, ir.set(var, ir.add(var, amounts[var]))) end
      end
      if stmt.tag == "sort" then
        ir.append(result, counted(stmt.body))
      elseif stmt.swaps then
        -- The real targets exchange pointers.
        ir.append(result, keep_stores and stmt or {})
      elseif keep_stores or not (stmt.place and stmt.place.buffer.array and not stmt.result) then
        ir.append(result, walk.map_stmt(stmt, nil, counted))
      end
    end
    return result
  end
  body = counted(body)
  return ir.append(walk.map(order, function(var) return ir.let(var, 0) end), body, reports)
end

---Without its stores little is left of a kernel but its loops, which the C compiler reduces to products.
---@param prepared Prepared
---@param keep_stores boolean whether its results steer it, or its accesses must be tested
---@return Prepared
function instruments.counted(prepared, keep_stores)
  return with_launches(prepared, function(body) return counted_launch(body, keep_stores) end)
end

return instruments
