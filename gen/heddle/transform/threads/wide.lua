-- Turns a batch's accesses to neighbouring scalars into wide ones of up to 16 bytes, and gives the condition on the
-- arguments under which they are aligned, for the host to test.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local checks = require("heddle.ir.checks")
local effects = require("heddle.ir.effects")
local host = require("heddle.analysis.host")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local structs = require("heddle.ir.structs")
local walk = require("heddle.ir.walk")

local wide_accesses = {}

---Indices that are `origin` plus a multiple of `lanes` in every thread.
---@class Lanes
---@field vars table<Var, boolean>
---@field origin Expr
---@field lanes integer
---@field guards? integer if lanes outside the range are guarded: how many different guards there are
---@field outer? Lanes of the thread, where these are of an inner loop

---@class Runs
---@field statements table<Transfer, Stmt[]> for Batch:statements
---@field conditions Expr[]
---@field count integer of wide accesses
---@field narrow_stores integer stores that are left as they were

---Accesses that lie at constant distances from each other.
---@class WideRow
---@field place Expr one of them
---@field at table<integer, Transfer>
---@field offsets integer[]

---@param transfers Transfer[]
---@return WideRow[]
local function rows_of(transfers)
  local rows, by_key = {}, {}
  for _, transfer in ipairs(transfers) do
    local place = transfer.place
    if place.buffer.space == "argument" and not place.buffer.inner then
      local form = affine.offset(place)
      local key, offset = place.buffer.id .. ":" .. affine.key(form), form.constant
      -- A wide access is checked by its first element, which must then stand for all.
      for _, open in ipairs(checks.open(place)) do key = key .. ":" .. ir.key(place[open.position]) end
      if not by_key[key] then
        by_key[key] = { place = place, at = {}, offsets = {} }
        rows[#rows + 1] = by_key[key]
      end
      by_key[key].at[offset] = transfer
      table.insert(by_key[key].offsets, offset)
    end
  end
  return rows
end

---@param expr Expr
---@param width integer
---@return Expr
local function is_multiple(expr, width)
  return ir.eq(ir.rem(expr, width), 0)
end

---What must hold for the offsets of a row that are multiples of `width` to be aligned; nothing if the host cannot tell.
---@param launch Launch
---@param place Expr
---@param width integer
---@param index Lanes?
---@return Expr[]?
local function alignment(launch, place, width, index)
  local buffer, known = place.buffer, { constant = 0, terms = {} }
  local conditions = { ir.intrinsic("is_aligned", ir.first_element(buffer), width) }
  for dimension, subscript in ipairs(place) do
    local stride = ir.integer(buffer.strides[dimension])
    local position = affine.combine(affine.of(subscript), affine.of(buffer.lows[dimension]), -1)
    if not stride then conditions[#conditions + 1] = is_multiple(buffer.strides[dimension], width) end
    for _, term in ipairs(stride and position.terms or {}) do
      local step = term.factor * stride
      local own = index and (index.vars[term.atom.var] and index or index.outer)
      if own and own.vars[term.atom.var] and step % width ~= 0 then
        if step * own.lanes % width ~= 0 then return nil end
        known = affine.combine(known, affine.of(own.origin), step)
        -- A run with lanes outside the range must still lie within the array.
        local reach = own.guards and ir.mul(buffer.extents[dimension], stride --[[@as integer]])
        if reach then table.insert(conditions, is_multiple(reach, width)) end
      elseif step % width ~= 0 then
        if not host.knows(launch, term.atom) then return nil end
        known = affine.combine(known, affine.of(term.atom), step)
      end
    end
  end
  conditions[#conditions + 1] = is_multiple(affine.expr(known), width)
  for _, condition in ipairs(conditions) do
    if condition.value == false then return nil end
  end
  return conditions
end

---@param members Transfer[]
---@param index Lanes?
---@return Stmt[]
local function wide_load(members, index)
  local element = members[1].var.type
  local guards = {} ---@type Expr[]|false
  for _, member in ipairs(members) do
    if not member.guards then guards = false end
    for _, guard in ipairs(member.guards or {}) do guards = Batch.add_guard(guards, guard) end
  end
  -- A thread has at least one lane within the range.
  if guards and index and #guards == index.guards then guards = false end
  local run = ir.var(members[1].place.buffer.name .. "_run", simt.template("hd_run", element, #members))
  local place, wanted = members[1].place, guards and Batch.any(guards) or nil
  if wanted and place.open then
    place = ir.with(place, { open = walk.map(place.open, function(test) return ir.both(test, wanted) end) })
  end
  local address = ir.address(place)
  local stmts = { ir.let(run, ir.typed("load_run", run.type, #members, address, wanted)) }
  for position, member in ipairs(members) do
    stmts[#stmts + 1] = ir.let(member.var, ir.typed("element", element, structs.get(run, "at"), position - 1))
  end
  return stmts
end

---@param members Transfer[]
---@return Stmt[]
local function wide_store(members)
  local values, all, singly = walk.map(members, function(member) return member.var end), ir.yes, {}
  local store = ir.perform("store_run", ir.address(members[1].place), table.unpack(values))
  for position, member in ipairs(members) do
    -- The lanes within the range are consecutive.
    if position == 1 or position == #members then all = ir.both(all, Batch.any(member.guards)) end
    ir.append(singly, Batch.scalar_store(member))
  end
  return { all.value == true and store or ir.when(all, { ir.with(store, { operation = "store_whole_run" }) }, singly) }
end

---@param batch Batch
---@param index Lanes?
---@return Runs
function wide_accesses.of(batch, index)
  local found, tested = { statements = {}, conditions = {}, count = 0, narrow_stores = #batch.stores }, {}
  ---@param transfers Transfer[]
  ---@param build fun(members: Transfer[], index: Lanes?): Stmt[]
  local function widen(transfers, build)
    local order = {}
    for position, transfer in ipairs(transfers) do order[transfer] = position end
    for _, row in ipairs(rows_of(transfers)) do
      local width = simt.WIDE_BYTES // row.place.type.bytes
      while width > 1 do
        local conditions = #row.offsets >= width and alignment(batch.launch, row.place, width, index)
        for _, offset in ipairs(conditions and row.offsets or {}) do
          local members, first = {}, nil
          for position = 1, offset % width == 0 and width or 0 do
            local member = row.at[offset + position - 1]
            if not member or found.statements[member] then break end
            members[position], first = member, first and order[first] < order[member] and first or member
          end
          if #members == width then
            for _, member in ipairs(members) do found.statements[member] = {} end
            found.statements[first], found.count = build(members, index), found.count + 1
            if build == wide_store then found.narrow_stores = found.narrow_stores - width end
            for _, condition in ipairs(conditions or {}) do
              if not tested[ir.key(condition)] then table.insert(found.conditions, condition) end
              tested[ir.key(condition)] = true
            end
          end
        end
        width = width // 2
      end
    end
  end
  widen(batch.loads, wide_load)
  widen(batch.stores, wide_store)
  return found
end

---Whether all of a batch's stores to arguments are wide.
---@param batch Batch
---@param wide Runs
---@return boolean
function wide_accesses.are_all_stores(batch, wide)
  for _, body in ipairs(batch.bodies) do
    for name in pairs(effects.of(body).written) do
      if name.space == "argument" then return false end
    end
  end
  return wide.narrow_stores == 0
end

---Whether wide accesses pay: a batch has some, and no store is left to write every other element.
---@param batch Batch
---@param wide Runs
---@param lanes integer
---@return boolean
function wide_accesses.pay(batch, wide, lanes)
  return wide.count > 0 and (lanes == 1 or wide_accesses.are_all_stores(batch, wide))
end

return wide_accesses
