-- Chooses a register tile: how many vectors along one index, and how many rows along another, run in step through an
-- inner loop, so that it is bound by arithmetic rather than by loads or latency.
local accesses = require("heddle.analysis.accesses")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local split = require("heddle.transform.loop.split")
local walk = require("heddle.ir.walk")

local register_tile = {}

---One step of the inner loop, for one element of the tile.
---@class Profile
---@field accumulators integer
---@field operations integer
---@field column_loads integer loads that all rows share
---@field row_loads integer loads that all columns share
---@field own_loads integer
---@field columns_afar? boolean whether the columns' loads come from the second level of cache

---@class LaneTile
---@field columns integer
---@field rows integer
---@field by_columns? boolean whether the rows' operands stay in registers while the columns' pass through
---@field cycles number for one step over all the columns and rows

---@param inner Stmt a loop
---@param column table<Var|Buffer, boolean> what changes from one column to the next
---@param row table<Var|Buffer, boolean>
---@return Profile
function register_tile.profile(inner, column, row)
  local profile = { accumulators = 0, operations = 0, column_loads = 0, row_loads = 0, own_loads = 0 }
  local facts, seen = effects.of(inner.body), {}
  for _, name in ipairs(facts.free) do
    if name.tag == "var" and facts.written[name] then profile.accumulators = profile.accumulators + 1 end
  end
  for _, access in ipairs(accesses.of(inner.body)) do
    local by_column, by_row = effects.mentions(access.place, column), effects.mentions(access.place, row)
    local kind = by_column and (by_row and "own_loads" or "column_loads") or by_row and "row_loads"
    if kind and not seen[ir.key(access.place)] then profile[kind] = profile[kind] + 1 end
    seen[ir.key(access.place)] = true
  end
  walk.exprs(inner.body, function(expr)
    if expr.tag == "binary" or expr.tag == "call" then profile.operations = profile.operations + 1 end
    return expr.tag ~= "load"
  end)
  return profile
end

---@param profile Profile
---@param columns integer
---@param rows integer
---@param tuning table
---@return number
local function step_cycles(profile, columns, rows, tuning)
  local operations = columns * rows * profile.operations
  local loads = columns * profile.column_loads + rows * profile.row_loads + columns * rows * profile.own_loads
  local from_afar = profile.columns_afar and columns * profile.column_loads or 0
  local cycles = math.max(operations / tuning.per_cycle, loads / tuning.per_cycle, tuning.latency)
  return cycles + tuning.load_penalty * (loads + from_afar) + tuning.loop_cycles
end

---@class TileExtents
---@field columns integer vectors in all
---@field rows integer
---@field most_columns integer in a tile
---@field most_rows integer
---@field packed? boolean whether the last tile of rows is filled up, and spare columns are done one by one

---@param profile Profile
---@param columns integer
---@param rows integer
---@param extents TileExtents
---@param tuning table
---@return number
local function whole_cycles(profile, columns, rows, extents, tuning)
  local cycles, across, down = 0, split.runs(extents.columns, columns), split.runs(extents.rows, rows)
  if extents.packed then
    across = { { size = columns, count = extents.columns // columns }, { size = 1, count = extents.columns % columns } }
    down = { { size = rows, count = (extents.rows + rows - 1) // rows } }
  end
  for _, wide in ipairs(across) do
    for _, high in ipairs(down) do
      cycles = cycles + wide.count * high.count * step_cycles(profile, wide.size, high.size, tuning)
    end
  end
  return cycles
end

---@param profile Profile
---@param machine CpuMachine
---@param extents TileExtents
---@return LaneTile
function register_tile.choose(profile, machine, extents)
  local best, tuning = nil, machine.register_tile
  for columns = 1, math.min(extents.columns, extents.most_columns) do
    for rows = 1, math.min(extents.rows, extents.most_rows) do
      local held_columns, held_rows = columns * profile.column_loads, rows * profile.row_loads
      local needed = columns * rows * math.max(profile.accumulators, 1) + math.min(held_columns, held_rows) + 1
      if needed <= machine.registers or not best then
        local cycles = whole_cycles(profile, columns, rows, extents, tuning)
        if not best or cycles < best.cycles * tuning.tie then
          best = { columns = columns, rows = rows, by_columns = held_rows < held_columns or nil, cycles = cycles }
        end
      end
    end
  end
  return best
end

return register_tile
