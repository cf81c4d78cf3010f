-- Inner loops whose bounds differ between lanes. Each gets bounds that cover all the lanes', and tests its own inside.
local affine = require("heddle.analysis.affine")
local guarded = require("heddle.transform.loop.guarded")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---@param range Range
---@param body Stmt[]
---@param along Variation
---@return Stmt[]
local function common(range, body, along)
  local same_lo, same_hi, same_step = along:uniform(range.lo), along:uniform(range.hi), along:uniform(range.step)
  if same_lo and same_hi and same_step then return { ir.loop({ range }, body) } end
  local stmts, var, overruns = {}, range.var, nil
  local function across(operation, value)
    return ir.named(stmts, var.name .. (operation == "least_of_lanes" and "_least" or "_most"),
      ir.typed(operation, value.type, value))
  end
  -- Where the lanes can share the index, its accesses stay contiguous.
  if same_lo and same_step then
    local hi = ir.named(stmts, var.name .. "_end", range.hi)
    range, body = ir.range(var, range.lo, across("greatest_of_lanes", hi), range.step), {
      ir.when(ir.lt(var, hi), guarded(body)),
    }
    overruns = true
  elseif same_hi and ir.integer(range.step) == 1 then
    local lo = ir.named(stmts, var.name .. "_begin", range.lo)
    range, body = ir.range(var, across("least_of_lanes", lo), range.hi), { ir.when(ir.le(lo, var), guarded(body)) }
  else
    local turn, count = ir.var(var.name .. "_turn"), ir.named(stmts, var.name .. "_count", affine.count(range))
    body = ir.append({ ir.let(var, ir.add(range.lo, ir.mul(turn, range.step))) }, body)
    if count.tag ~= "const" then
      body, count = { ir.when(ir.lt(turn, count), guarded(body)) }, across("greatest_of_lanes", count)
    end
    range = ir.range(turn, 0, count)
  end
  return ir.append(stmts, ir.with(ir.loop({ range }, body), { overruns = overruns }))
end

---Only the outermost such loops change, since that may make the bounds of those inside uniform.
---@param stmts Stmt[]
---@param along Variation
---@return Stmt[]
local function with_common_ranges(stmts, along)
  local result = {}
  for _, stmt in ipairs(stmts) do
    if stmt.ranges and along.divergent[stmt] then
      local body = stmt.body
      for position = #stmt.ranges, 1, -1 do body = common(stmt.ranges[position], body, along) end
      ir.append(result, body)
    else
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return with_common_ranges(block, along) end))
    end
  end
  return result
end

return with_common_ranges
