-- The marks that the GPU's steps leave on a nest for lower/cuda, and the tests of legality that the steps share.
local legality = require("heddle.transform.legality")
local reorder = require("heddle.transform.loop.reorder")
local step = require("heddle.transform.step")

local rules = {}

---How a version's iterations reach threads. A step that picks a form comes before those that adjust it.
---@alias GpuForm "threads"|"slices"|"warps"|"parts"|"transpose"|"slabs"|"product"|"scan"|"league"|"serial"

---@class GpuMapping
---@field kind? GpuForm
---@field description? string
---@field threads? integer in a block
---@field residents? integer blocks that a multiprocessor should hold
---@field waves? integer
---@field lanes? integer
---@field copies? integer
---@field jam? integer
---@field jammed? integer the position of its range
---@field inner_jam? integer
---@field lanes_jam? boolean
---@field patch? integer
---@field band? integer
---@field wide? boolean
---@field ahead? integer registers
---@field few? integer
---@field many? integer
---@field rounds? integer
---@field staged? Buffer
---@field table? Buffer staged whole, beside those rows
---@field in_shared? Buffer[] `reduce` arrays, of which each thread has a copy in shared memory
---@field binned? Buffer[] arrays of which each block has copies there
---@field parted? Buffer[] arrays of which it has copies of one part
---@field bin_bytes? integer the most that those may take
---@field per_bin? integer the least iterations for each of their elements
---@field along? boolean neighbouring threads take neighbouring slices
---@field longest? integer
---@field pooled? integer the most terms of a loop that a warp pools
---@field pooled_from? integer the fewest iterations for that
---@field shortest? integer the fewest terms that a warp shares
---@field box? { width: integer, height: integer, threads: integer, least: integer }
---@field slabs? SlabPlan
---@field shared_bytes? integer that a league's scratch may take, if more than usual
---@field streams? boolean a league of time tiles, whose teams each stream along an axis
---@field tiling? Tiling
---@field pipelined? boolean
---@field least_part? integer
---@field teams? integer in a block
---@field order? Order

---@class SlabPlan
---@field position integer of the range that owns the slabs
---@field count integer in a block
---@field threads integer
---@field phased boolean
---@field tiles RegisterTile[]

-- What CUDA allows a block.
local MOST_THREADS = 1024

local NAMES = {
  threads = "a nest with a thread for each iteration", slices = "a sliced nest", transpose = "a transpose",
  slabs = "slabs", product = "a product", scan = "a scan", league = "a league", serial = "a nest in one thread",
  dealt = "a loop of a team", parts = "a nest with a block for each part",
  warps = "a nest with a warp for each iteration",
}

---The form that a nest has, or would have with no more steps.
---@param nest Stmt
---@return GpuForm|"dealt"
function rules.form(nest)
  if nest.mapping and nest.mapping.kind then return nest.mapping.kind end
  if nest.group then return "dealt" end
  if nest.tag == "league" then return "league" end
  return reorder.is_free(nest) and "threads" or "serial"
end

---Refuses a step that does not suit the nest's form.
---@param site LoopSite
---@param nest Stmt
---@param ... string
function rules.within(site, nest, ...)
  local form = rules.form(nest)
  for _, allowed in ipairs { ... } do
    if form == allowed then return end
  end
  site:refuse("it does not apply to %s", NAMES[form])
end

---Refuses to pick a form for a nest that has one, or whose iterations have an order.
---@param site LoopSite
---@param nest Stmt
function rules.free(site, nest)
  legality.unmarked(site, nest)
  rules.within(site, nest, "threads")
end

---@param site LoopSite
---@param what string
---@param count integer
---@param least integer
---@param most? integer
function rules.power_of_two(site, what, count, least, most)
  most = most or MOST_THREADS
  if count & count - 1 ~= 0 or count < least or count > most then
    site:refuse("%s must be a power of two from %d to %d", what, least, most)
  end
end

---Goes on with a nest that has some more marks, none of which it had.
---@param site LoopSite
---@param nest Stmt
---@param marks GpuMapping
---@return Stmt[]
function rules.mark(site, nest, marks)
  for field in pairs(marks) do
    if (nest.mapping or {})[field] then site:refuse("an earlier step has decided that") end
  end
  nest = step.marked(step.marked(nest, { kind = rules.form(nest) }), marks)
  local mapping = nest.mapping
  if mapping.rounds and mapping.copies then site:refuse("'rounds' and 'coarsen' exclude each other") end
  if mapping.lanes_jam and (mapping.jam or mapping.copies or mapping.inner_jam) then
    site:refuse("'jam_lanes' excludes 'unroll_jam', 'coarsen' and 'jam_inner'")
  end
  if mapping.longest and mapping.binned then site:refuse("'balance' and 'privatise' exclude each other") end
  if mapping.staged and (mapping.lanes or mapping.copies or mapping.binned or mapping.in_shared) then
    site:refuse("'stage' needs a thread for each iteration, and all the shared memory")
  end
  local copies = (mapping.lanes or 1) * (mapping.jam or 1) * (mapping.copies or 1)
  if copies > 1 and nest.tag ~= "league" then legality.copies(site, nest.body, copies) end
  return site:continue(nest)
end

return rules
