-- The reference target, which the others are tested against: serial C that runs each launch as it is written, with
-- every access checked and none of the optimising rewrites.
local affine = require("heddle.analysis.affine")
local c = require("heddle.emit.c")
local ir = require("heddle.ir")
local multiply_add = require("heddle.transform.scalar.multiply_add")
local sites = require("heddle.ir.sites")
local teams = require("heddle.lower.reference.teams")
local walk = require("heddle.ir.walk")

local reference = {}

---Rewrites what one thread runs: a launch's body, or a member's once loops are dealt and barriers placed.
---@alias Instrument fun(body: Stmt[], league: Stmt?): Stmt[]

---@class ReferencePlan
---@field reverse boolean run what is independent from last to first
---@field order Order of the dealt loops that leave it open
---@field few_barriers boolean only those that a GPU would get
---@field instrument? Instrument
---@field notes { loc: Location, text: string }[]

---@param launch Launch
---@param options { reverse: boolean?, instrument: Instrument?, random: (fun(count: integer): integer)? }
---@return ReferencePlan
function reference.plan(launch, options)
  local function either() return options.random ~= nil and options.random(2) == 1 end
  local reverse = options.reverse or either()
  local text = reverse and "serial and checked, independent loops in reverse" or "serial and checked"
  return {
    reverse = reverse, order = (options.reverse or either()) and "contiguous" or "strided",
    few_barriers = options.random ~= nil, instrument = options.instrument,
    notes = { { loc = launch.loc, text = text } },
  }
end

---@param stmt Stmt
---@return Stmt?
local function reversed(stmt)
  if stmt.tag ~= "loop" or not stmt.independent or stmt.group then return nil end
  for _, carry in ipairs(stmt.carries or {}) do
    if carry.kind == "scan" then return nil end
  end
  local body = {}
  local ranges = walk.map(stmt.ranges, function(range)
    local turn, count = ir.var(range.var.name .. "_turn"), affine.count(range)
    ir.append(body, ir.let(range.var, ir.add(range.lo, ir.mul(ir.sub(ir.sub(count, 1), turn), range.step))))
    return ir.range(turn, 0, count)
  end)
  return ir.with(stmt, { ranges = ranges, body = ir.append(body, stmt.body) })
end

---@param launch Launch
---@param plan ReferencePlan
---@return Function[]
function reference.lower(launch, plan)
  local body = walk.map_exprs(multiply_add.separate(launch.body), function(expr)
    if expr.tag ~= "load" or expr.unchecked then return nil end
    return ir.with(expr, { unchecked = launch.kernel .. ": " .. sites.access(expr) })
  end)
  if plan.reverse then body = walk.map_stmts(body, reversed) end
  if plan.instrument and launch.kind ~= "league" then body = plan.instrument(body) end

  local struct = ("struct %s_args"):format(launch.name)
  local worker = {
    name = launch.name .. "_body", prefix = "static void", parameters = { struct .. " *args", "hd_fault *fault" },
    body = body, launch = launch, arguments = "args->", bound = {},
  }
  for _, var in ipairs(launch.results) do worker.bound[var] = "args->" .. c.field(launch, var) end
  local entry = {
    name = launch.name .. "_reference", prefix = "static hd_status",
    parameters = { "hd_call *call", struct .. " *args" },
    body = { ir.line(worker.name .. "(args, call->fault);"), ir.line("return HD_OK;") }, launch = launch,
    arguments = "args->",
  }
  if launch.kind == "league" then return teams(worker, entry, plan) end
  return { worker, entry }
end

reference.text = c.functions

---@param functions Function[]
---@return string[]
function reference.includes(functions)
  for _, fn in ipairs(functions) do
    if fn.launch.kind == "league" then return { "hd_reference.h" } end
  end
  return {}
end

return reference
