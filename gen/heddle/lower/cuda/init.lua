-- A scheduled launch as CUDA: a kernel or a few for each version of its nest, and an entry that starts the first
-- version that suits the call.
local Entry = require("heddle.lower.cuda.entry")
local Grid = require("heddle.lower.cuda.grid")
local ir = require("heddle.ir")
local memory = require("heddle.lower.cuda.memory")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local resident = require("heddle.lower.cuda.resident")
local serial = require("heddle.lower.cuda.serial")
local simt = require("heddle.ir.simt")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

---Each adds a branch to the entry. It is told of the versions that follow.
---@type table<string, fun(grid: Grid, later: Stmt[])>
local FORMS = {
  threads = require("heddle.lower.cuda.threads"),
  slices = require("heddle.lower.cuda.slices"),
  parts = require("heddle.lower.cuda.parts"),
  warps = require("heddle.lower.cuda.warps"),
  transpose = require("heddle.lower.cuda.transpose"),
  slabs = require("heddle.lower.cuda.slabs"),
  product = require("heddle.lower.cuda.product.kernels"),
  scan = require("heddle.lower.cuda.scan"),
  league = require("heddle.lower.cuda.league"),
}

---@param definition Function|Struct
---@return Function|Struct
local function with_products_pinned(definition)
  if definition.members then
    return ir.with(definition, { members = walk.map(definition.members, with_products_pinned) })
  end
  return ir.with(definition, { body = multiply_add.pin(definition.body) })
end

---@param entry Entry
---@param versions Stmt[]
local function lower_versions(entry, versions)
  for position, nest in ipairs(versions) do
    if entry.ended then return end
    entry.comment = nest.mapping.description
    if nest.mapping.kind == "serial" then
      serial(entry, { nest })
    else
      FORMS[nest.mapping.kind](Grid.new(entry, nest), { table.unpack(versions, position + 1) })
    end
  end
  if entry.ended then return end
  entry.comment = "For the calls that suit no version of the schedule: a thread for each iteration."
  FORMS.threads(Grid.new(entry, ir.with(versions[#versions], { mapping = {} })), {})
end

---@param entry Entry
---@param stmts Stmt[] temporaries, a block of versions for each nest but the last, and the versions of that
local function lower_nests(entry, stmts)
  local temporaries, versions = {}, {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "alloc" then table.insert(temporaries, stmt.buffer) end
    if stmt.mapping then table.insert(versions, stmt) end
  end
  if #temporaries > 0 then
    local layout, first = memory.layout(temporaries, {}, entry), ir.var("temporaries", types.address)
    entry:add(ir.let(first), ir.perform("local_memory", entry.launch.free_slot, layout.bytes, first))
    for _, buffer in ipairs(temporaries) do
      local address = simt.byte_at(ir.cast(simt.bytes, first), layout.offsets[buffer])
      entry:add(ir.stmt("view", { buffer = buffer, address = address }))
    end
  end
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "block" then entry:stage(stmt.label, function() lower_versions(entry, stmt.body) end) end
  end
  lower_versions(entry, versions)
end

---@param launch Launch
---@param scheduled GpuSchedule
---@return (Function|Struct)[] the launch's structs and kernels, and last its entry
return function(launch, scheduled)
  local entry = Entry.new(launch, scheduled.machine)
  if launch.kind == "serial" then
    entry.comment = "Serial code, in one thread."
    serial(entry, launch.body)
  elseif launch.kind == "resident" then
    entry.comment = "A serial loop that stays on the GPU: every thread runs it, and has a share of each loop inside."
    resident(entry)
  else
    lower_nests(entry, scheduled.versions)
  end
  return walk.map(entry:functions(), with_products_pinned)
end
