-- A scheduled launch as CUDA: a kernel or a few for each version of its nest, and an entry that starts the first version
-- that suits the call.
local Entry = require("heddle.lower.cuda.entry")
local Grid = require("heddle.lower.cuda.grid")
local ir = require("heddle.ir")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local serial = require("heddle.lower.cuda.serial")
local walk = require("heddle.ir.walk")

---Each adds a branch to the entry. It is told of the versions that follow.
---@type table<string, fun(grid: Grid, later: Stmt[])>
local FORMS = {
  threads = require("heddle.lower.cuda.threads"),
  slices = require("heddle.lower.cuda.slices"),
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

---@param launch Launch
---@param scheduled GpuSchedule
---@return (Function|Struct)[] the launch's structs and kernels, and last its entry
return function(launch, scheduled)
  local entry = Entry.new(launch, scheduled.machine)
  if launch.kind == "serial" then
    entry.comment = "Serial code, in one thread."
    serial(entry, launch.body)
  else
    lower_versions(entry, scheduled.versions)
  end
  return walk.map(entry:functions(), with_products_pinned)
end
