-- The factors of a product, staged in shared memory a few slices of the depth ahead. Threads copy along whichever index
-- is contiguous, and what lies past an edge becomes zero.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local Tile = require("heddle.lower.cuda.product.tile")
local tilings = require("heddle.transform.threads.product.tiling")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---@class Panels
---@field bytes integer
---@field private product Product
---@field private of table<Factor, Panel>
local Panels = {}
Panels.__index = Panels

---@param product Product
---@param tiling Tiling
---@return Panels
function Panels.new(product, tiling)
  local panels, bytes = tilings.panels(product, tiling)
  return setmetatable({ product = product, of = panels, bytes = bytes }, Panels)
end

---@return Stmt[]
function Panels:declare()
  return walk.map(self.product.factors, function(factor)
    local panel = self.of[factor]
    local address = simt.byte_at(ir.intrinsic("shared_memory"), panel.offset)
    return ir.stmt("view", { buffer = panel.buffer, address = address })
  end)
end

---@param factor Factor
---@param slot Operand which stage
---@param position Operand along its side
---@param k Operand
---@return Expr
function Panels:place(factor, slot, position, k)
  local panel = self.of[factor]
  local subscripts = panel.depth_fastest and { slot, position, k } or { slot, k, position }
  return ir.load(panel.buffer, walk.map(subscripts, function(subscript) return ir.cast(types.i64, subscript) end))
end

---The `hd_panel` of a warp's part of a stage.
---@param factor Factor
---@param slot Operand
---@param edge Edge
---@return Expr
function Panels:of_warp(factor, slot, edge)
  local panel, first = self.of[factor], ir.address(self:place(factor, slot, edge.warp, 0))
  local strides = panel.depth_fastest and { panel.buffer.strides[2], 1 } or { 1, panel.buffer.strides[2] }
  return ir.typed("list", types.foreign("hd_panel"), first, strides[1], strides[2],
    factor.scale or ir.const(types.f64, 1))
end

---Whether a value is an element in global memory whose address is safe to compute past the edges.
---@param value Expr
---@return boolean
local function is_copied(value)
  for _, subscript in ipairs(value) do
    if not effects.harmless(subscript) then return false end
  end
  return value.tag == "load" and value.buffer.space == "argument"
end

---The host's condition for the indices of a range to pair up into aligned runs of `lanes` elements.
---@param entry Entry
---@param place Expr
---@param range Range
---@param lanes integer
---@return Expr
local function makes_runs(entry, place, range, lanes)
  local function is_multiple(value) return ir.eq(ir.rem(value, lanes), 0) end
  local buffer, own, runs_along = place.buffer, { [range.var] = true }, false
  local condition = ir.both(ir.intrinsic("is_aligned", ir.first_element(buffer), lanes),
    is_multiple(entry:count(range)))
  for dimension, subscript in ipairs(place) do
    if effects.mentions(subscript, own) then
      local shift = affine.normal(ir.sub(ir.sub(subscript, buffer.lows[dimension]), range.var))
      local contiguous = ir.integer(buffer.strides[dimension]) == 1 and ir.integer(range.step) == 1
      if runs_along or not contiguous or not host.knows(entry.launch, shift) then return ir.no end
      runs_along, condition = true, ir.both(condition, is_multiple(affine.normal(ir.add(range.lo, shift))))
    else
      condition = ir.both(condition, is_multiple(buffer.strides[dimension]))
    end
  end
  return runs_along and condition or ir.no
end

---@private
---@param tile Tile
---@param factor Factor
---@param slot Operand
---@param lanes integer elements in one copy
---@param part? integer which of `parts` of the copies, from 0
---@param parts? integer
---@return Stmt[]
function Panels:copy(tile, factor, slot, lanes, part, parts)
  local side = factor.side.name
  local along, down = tile[side], tile.depth
  if factor.along_depth then along, down = down, along end
  local width = math.min(along.size // lanes, tile.threads)
  local height = tile.threads // width
  local function coordinate(name, own, pass, step)
    local var = ir.var(name, types.u32)
    return var, ir.let(var, ir.add(own, ir.cast(types.u32, ir.mul(pass, step))))
  end
  local function passes_before(each) return -(-each * math.max(1, down.size // height) // (parts or 1)) end
  local first, stop = passes_before(part or 0), passes_before((part or 0) + 1)
  if first == stop then return {} end
  local copies = Tile.unrolled("pass", stop - first, function(pass)
    return Tile.unrolled("piece", along.size // lanes // width, function(piece)
      local y, declare_y = coordinate("y", ir.div(simt.thread, width), ir.add(first, pass), height)
      local x, declare_x = coordinate("x", ir.mul(ir.rem(simt.thread, width), lanes), piece, width * lanes)
      local position, k, indices = ir.expr(x), ir.expr(y), ir.with(tile.batch)
      if factor.along_depth then position, k = k, position end
      local on_side, in_side = Tile.indices(tile[side], tile:offset_at(side, position), indices)
      local in_depth, in_range = Tile.indices(tile.depth, k, indices)
      local value, place = walk.substitute(factor.value, indices), self:place(factor, slot, position, k)
      local exists = ir.both(in_side, in_range)
      local source = is_copied(value) and ir.cast(structs.pointer(value.type, true), ir.address(value))
      local copy = source and ir.perform("fetch", lanes, ir.address(place), source, exists)
        or ir.set(place, ir.select(exists, value, 0))
      return ir.append({ declare_y, declare_x }, on_side, in_depth, copy)
    end)
  end)
  return height > down.size and { ir.when(ir.lt(simt.thread, width * down.size), copies) } or copies
end

---The host's condition for a factor to be copied 16 bytes at a time.
---@param entry Entry
---@param tile Tile
---@param factor Factor
---@return Expr
local function is_wide(entry, tile, factor)
  local range = (factor.along_depth and tile.depth or factor.side).ranges[1]
  local lanes = simt.WIDE_BYTES // factor.var.type.bytes
  local wide = is_copied(factor.value) and makes_runs(entry, factor.value, range, lanes) or ir.no
  return entry:value(factor.var.name .. "_is_wide", wide)
end

---@param entry Entry
---@param tile Tile
---@return Expr
function Panels:are_wide(entry, tile)
  return ir.all(walk.map(self.product.factors, function(factor) return is_wide(entry, tile, factor) end))
end

---A part of the copies that fill a stage, where all are wide.
---@param tile Tile
---@param slot Operand
---@param part integer from 0
---@param parts integer
---@return Stmt[]
function Panels:fill_part(tile, slot, part, parts)
  local stmts = {}
  for _, factor in ipairs(self.product.factors) do
    ir.append(stmts, self:copy(tile, factor, slot, simt.WIDE_BYTES // factor.var.type.bytes, part, parts))
  end
  return stmts
end

---Starts to fill one stage with the slice that the tile's depth stands at.
---@param entry Entry
---@param tile Tile
---@param slot Operand
---@param may_widen? boolean whether copies are of 16 bytes where the arguments allow
---@return Stmt[]
function Panels:fill(entry, tile, slot, may_widen)
  local stmts = {}
  for _, factor in ipairs(self.product.factors) do
    local wide, narrow = may_widen and is_wide(entry, tile, factor) or ir.no, self:copy(tile, factor, slot, 1)
    ir.append(stmts, wide.value == false and narrow
      or ir.when(wide, self:copy(tile, factor, slot, simt.WIDE_BYTES // factor.var.type.bytes), narrow))
  end
  return stmts
end

return Panels
