-- A thread's part of a tile, held in registers: how its sums start, take in one stage of the panels, and are used.
local Batch = require("heddle.transform.threads.batch")
local ir = require("heddle.ir")
local printer = require("heddle.ir.printer")
local simplify = require("heddle.transform.scalar.simplify")
local Tile = require("heddle.lower.cuda.product.tile")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Sums
---@field private tile Tile
---@field private buffers table<Var, Buffer> for each accumulator
local Sums = {}
Sums.__index = Sums

---@param name string
---@param type ValueType
---@param extents integer[]
---@return Buffer
local function registers(name, type, extents)
  return ir.buffer { name = name, element = type, space = "local", extents = extents }
end

---@param tile Tile
---@return Sums
function Sums.new(tile)
  local self = setmetatable({ tile = tile, buffers = {} }, Sums)
  for _, var in ipairs(tile.product.found.accumulators) do
    self.buffers[var] = registers(var.name .. "s", var.type, { tile.row.each, tile.column.each })
  end
  return self
end

---@private
---@param r Expr
---@param c Expr
---@return Substitution
function Sums:places(r, c)
  local places = {}
  for var, buffer in pairs(self.buffers) do places[var] = ir.load(buffer, { r, c }) end
  return places
end

---One of a thread's results.
---@class Result
---@field indices Substitution
---@field places Substitution of its accumulators
---@field exists Expr
---@field row Expr its number in the whole product, as is `column`
---@field column Expr
---@field own Expr[] its row and column among those being visited

---Statements for each result in some of a thread's rows.
---@param build fun(result: Result): Stmt[]
---@param first? Expr
---@param count? integer
---@return Stmt[]
function Sums:each(build, first, count)
  local tile = self.tile
  return Tile.unrolled("r", count or tile.row.each, function(r)
    local own, indices = ir.add(first or 0, r), ir.with(tile.batch)
    local row = tile:offset("row", own)
    local stmts, in_rows = Tile.indices(tile.row, row, indices)
    return ir.append(stmts, Tile.unrolled("c", tile.column.each, function(c)
      local column = tile:offset("column", c)
      local lets, in_columns = Tile.indices(tile.column, column, indices)
      local exists = ir.both(ir.both(in_rows, in_columns), walk.substitute(tile.product.guard, indices))
      return ir.append(lets, build {
        indices = indices, places = self:places(own, c), exists = exists, own = { r, c },
        row = ir.add(tile.row.first, row), column = ir.add(tile.column.first, column),
      })
    end))
  end)
end

---A block's work on a tile, unless the spec's condition leaves it no result there.
---@param work Stmt[]
---@return Stmt[]
function Sums:if_wanted(work)
  if self.tile.product.guard.value == true then return work end
  local wanted = ir.var("wanted", types.bool)
  local visits = self:each(function(result) return { ir.set(wanted, ir.either(wanted, result.exists)) } end)
  return ir.append({ ir.let(wanted, ir.no) }, visits, ir.when(ir.intrinsic("any_in_block", wanted), work))
end

---Declares the sums, with the values that the spec starts them from.
---@param apart Expr whether the block has only a part of the depth, and so starts from the identity
---@return Stmt[]
function Sums:start(apart)
  local found = self.tile.product.found
  local stmts = walk.map(found.accumulators, function(var) return ir.declare(self.buffers[var]) end)
  return ir.append(stmts, self:each(function(result)
    local initial, renamed = walk.clone(found.before, result.indices)
    local resets, loads = {}, walk.any(initial, function(expr) return expr.tag ~= "const" end)
    for _, var in ipairs(found.accumulators) do
      ir.append(initial, ir.set(result.places[var], renamed[var]))
      ir.append(resets, ir.set(result.places[var], 0))
    end
    for position, carry in ipairs(apart.value ~= false and found.inner.carries or {}) do
      resets = ir.append(position > 1 and resets or {}, (walk.clone(carry.reset, result.places)))
    end
    if not loads then initial = simplify(initial) end
    if not loads and (apart.value == false or printer.text(initial) == printer.text(resets)) then return initial end
    return { ir.when(ir.both(ir.unary("!", apart), loads and result.exists or ir.yes), initial, resets) }
  end))
end

---@private
---@param panels Panels
---@param slot Operand
---@return Stmt[]
function Sums:tensor_step(panels, slot)
  local tile = self.tile
  return walk.map(tile.product.terms, function(term)
    local sums = ir.address(ir.load(self.buffers[term.sum], { 0, 0 }))
    return ir.perform("tensor_product", tile.row.each, tile.column.each, tile.depth.size, term.sign, sums,
      panels:of_warp(term.row, slot, tile.row), panels:of_warp(term.column, slot, tile.column))
  end)
end

---Takes in the operands that a lane has loaded, of a product with one term.
---@param operands Var
---@return Stmt
function Sums:add(operands)
  local term = self.tile.product.terms[1]
  return ir.perform("add_operands", operands, ir.address(ir.load(self.buffers[term.sum], { 0, 0 })), term.sign)
end

---Takes in the slice of the depth that one stage holds.
---@param panels Panels
---@param slot Operand
---@return Stmt[]
function Sums:step(panels, slot)
  local tile, product = self.tile, self.tile.product
  if tile.tiling.tensor then return self:tensor_step(panels, slot) end
  return Tile.unrolled("k", tile.depth.size, function(k)
    local indices = ir.with(tile.batch)
    local stmts, exists = Tile.indices(tile.depth, k, indices)
    ir.append(stmts, Tile.unrolled("r", tile.row.each, function(r)
      return Tile.unrolled("c", tile.column.each, function(c)
        local values = ir.with(indices, self:places(r, c))
        for _, factor in ipairs(product.factors) do
          local side = factor.side.name
          local place = panels:place(factor, slot, tile:position(side, side == "row" and r or c), k)
          values[factor.var] = factor.scale and ir.mul(factor.scale, place) or place
        end
        return (walk.clone(product.step, values))
      end)
    end))
    return product.terms and stmts or { ir.when(exists, stmts) }
  end)
end

---Runs what follows the inner loop. Its loads go first, for several rows at a time: the compiler would move none past a
---store.
---@param launch Launch
---@param loads_ahead integer the most that a thread has in flight
---@return Stmt[] finish, boolean loads whether it has such loads
function Sums:finish(launch, loads_ahead)
  local tile, product = self.tile, self.tile.product
  local known, finals, body = {}, {}, {}
  for _, range in ipairs(ir.append({}, product.rows.ranges, product.columns.ranges, product.batch)) do
    known[range.var] = true
  end
  for _, stmt in ipairs(product.found.before) do
    if self.buffers[stmt.var] then finals[stmt.var] = ir.with(stmt.var) end
  end
  -- What `before` derives from an accumulator's first value must still see that value.
  ir.append(body, product.found.before)
  for _, var in ipairs(product.found.accumulators) do ir.append(body, ir.set(var, finals[var])) end
  local batch = Batch.new(launch, simplify(ir.append(body, product.found.after)), { { indices = {} } })
  local early = {}
  for _, load in ipairs(batch.loads) do
    early[#early + 1] = Batch.is_fixed(launch, load.place, known) and load or nil
  end
  local rows = tile.row.each
  while rows > 1 and rows * tile.column.each * #early > loads_ahead do rows = rows // 2 end

  return Tile.unrolled("group", tile.row.each // rows, function(group)
    local first = ir.mul(group, rows)
    local held = walk.map(early, function(load)
      return registers(load.place.buffer.name .. "_ahead", load.var.type, { rows, tile.column.each })
    end)
    local stmts = walk.map(held, ir.declare)
    ir.append(stmts, self:each(function(result)
      return walk.map(early, function(load, position)
        local value = ir.select(result.exists, walk.substitute(load.place, result.indices), 0)
        return ir.set(ir.load(held[position], result.own), value)
      end)
    end, first, rows))
    return ir.append(stmts, self:each(function(result)
      local loaded, values = {}, ir.with(result.indices)
      for position, load in ipairs(early) do
        loaded[load] = { ir.let(load.var, ir.load(held[position], result.own)) }
      end
      for var, final in pairs(finals) do values[final] = result.places[var] end
      return { ir.when(result.exists, (walk.clone(batch:statements(loaded), values))) }
    end, first, rows))
  end), #early > 0
end

return Sums
