-- Applies steps to nests, and records them. A step hands its result to `continue` for the steps that follow, and any
-- other loops that it makes to `schedule`, so every choice about every loop is a line of the schedule.
local arguments = require("heddle.schedule.arguments")
local Diagnostics = require("heddle.diagnostics")
local ir = require("heddle.ir")
local notation = require("heddle.schedule.notation")
local search = require("heddle.schedule.search")
local walk = require("heddle.ir.walk")

---What a target offers the scheduler.
---@class BackEnd
---@field name string as in a schedule's `on` line
---@field machine table its tuning numbers
---@field steps StepKind[]
---@field choose fun(site: LoopSite, nest: Stmt): Step[] the heuristic
---@field alternatives fun(site: LoopSite, nest: Stmt): Step[][] other plausible lists, which need not be legal
---@field finish fun(site: LoopSite, nest: Stmt): Stmt[] gets the nest after its last step

---@class LoopSite
---@field machine table
---@field launch Launch
---@field exploring boolean a heuristic should offer whatever is legal, and not only what pays
---@field state table the back end's own, for one launch
---@field package back_end BackEnd
---@field package scheduler? Scheduler absent in a trial, which only follows the heuristic
---@field package applied Section gets the records
---@field package record? LoopSchedule of the nest in hand
---@field package taken integer how many of its steps have begun
---@field package current? Step
local Site = {}
Site.__index = Site

---@class Refusal
---@field site LoopSite
---@field step? Step
---@field why string
local Refusal = {}

---@param refusal Refusal
---@return string
function Refusal.__tostring(refusal)
  local step = refusal.step and ("'%s'"):format(notation.step(refusal.step)) or "this combination of steps"
  return ("%s is not legal for loop %s on %s: %s")
    :format(step, refusal.site.record.name, refusal.site.back_end.name, refusal.why)
end

---@param back_end BackEnd
---@param launch Launch
---@param scheduler Scheduler
---@param applied Section
---@return LoopSite
function Site.new(back_end, launch, scheduler, applied)
  return setmetatable({
    back_end = back_end, machine = back_end.machine, launch = launch, scheduler = scheduler, applied = applied,
    exploring = false, state = {}, taken = 0,
  }, Site)
end

---@package
---@param changes table
---@return LoopSite
function Site:with(changes)
  return setmetatable(ir.with(self, changes), Site)
end

---Gives up on the step in hand, which is illegal here or would do nothing.
---@param format string
---@param ... any
---@return any never
function Site:refuse(format, ...)
  error(setmetatable({ site = self, step = self.current, why = format:format(...) }, Refusal))
end

---Adds a remark to what `explain` says of the loop in hand, or of the launch.
---@param format string
---@param ... any
function Site:note(format, ...)
  local record = self.record or notation.loop(self.applied, tostring(self.launch.number), self.launch.loc)
  table.insert(record.notes, format:format(...))
end

---@package
---@param name string
---@return StepKind
function Site:kind(name)
  local names = {}
  for position, kind in ipairs(self.back_end.steps) do
    if kind.name == name then return kind end
    names[position] = kind.name
  end
  local hint = Diagnostics.hint(name, names)
  table.sort(names)
  self:refuse("there is no such step%s", hint ~= "" and hint or "; the steps are: " .. table.concat(names, " "))
  error("unreachable")
end

---Applies the steps that remain.
---@param nest Stmt
---@return Stmt[]
function Site:continue(nest)
  local outer = self.current
  self.taken = self.taken + 1
  self.current = self.record.steps[self.taken]
  local stmts
  if self.current then
    local kind = self:kind(self.current.name)
    local values, problem = arguments.values(kind, self.current, nest)
    if not values then self:refuse("%s", problem) end
    stmts = kind.apply(self, nest, table.unpack(values --[[@as table]]))
  else
    stmts = self.back_end.finish(self, nest)
  end
  self.current = outer
  return stmts
end

---Applies a list of steps to a nest. After a refusal, nothing stays recorded.
---@package
---@param record LoopSchedule
---@param nest Stmt
---@param steps Step[]
---@return Stmt[]? stmts, Refusal? refusal
function Site:attempt(record, nest, steps)
  local site = self:with { record = record, taken = 0, current = false }
  local loops, notes = #self.applied.loops, #record.notes
  record.steps = arguments.spelled(steps, nest)
  local ok, result = xpcall(function()
    local stmts = site:continue(nest)
    site.current = record.steps[site.taken + 1]
    if site.current then site:refuse("no step can follow '%s'", record.steps[site.taken].name) end
    return stmts
  end, Diagnostics.capture)
  if ok then return result end
  ---@cast result any
  if getmetatable(result) ~= Refusal or result.site ~= site then error(result, 0) end
  notation.truncate(self.applied, loops)
  for position = #record.notes, notes + 1, -1 do record.notes[position] = nil end
  return nil, result
end

---Applies steps without recording them, for a cost model or to learn why they are refused.
---@param nest Stmt
---@param steps Step[]
---@return Stmt[]? stmts, string? why
function Site:trial(nest, steps)
  local scratch = notation.section(self.back_end.name)
  local site = self:with { scheduler = false, applied = scratch }
  local stmts, refusal = site:attempt(notation.loop(scratch, "trial"), nest, steps)
  return stmts, refusal and refusal.why
end

---A nest's name is its launch's number, or the name of the nest that holds it with its role or its indices.
---@package
---@param nest Stmt
---@param role? string
---@return LoopSchedule
function Site:open(nest, role)
  local name = self.record and self.record.name or tostring(self.launch.number)
  if self.record or role or self.launch.kind == "serial" then
    local indices = walk.map(nest.ranges or {}, function(range) return range.var.name end)
    name = name .. "." .. (role or table.concat(indices, "_")):gsub("[^%w_]", "_")
  end
  local stem, count = name, 1
  while self.applied.by_name[name] and self.applied.by_name[name].opened do
    count = count + 1
    name = stem .. "'" .. count
  end
  local record = notation.loop(self.applied, name, nest.loc or not self.record and self.launch.loc or nil)
  record.opened = true
  return record
end

---@package
---@param record LoopSchedule
---@param nest Stmt
---@return Step[][] lists spelled, the heuristic's first
function Site:explore(record, nest)
  local site = self:with { record = record, exploring = true }
  local lists = { self.back_end.choose(self:with { record = record }, nest) }
  ir.append(lists, self.back_end.alternatives(site, nest))
  record.notes = {}
  return walk.map(lists, function(steps) return arguments.spelled(steps, nest) end)
end

local RANDOM_TRIES = 6

---Schedules one nest: by the file, at random, or by the heuristic.
---@package
---@param nest Stmt
---@param role? string
---@return Stmt[]
function Site:nest(nest, role)
  local record, scheduler = self:open(nest, role), self.scheduler
  if scheduler and (scheduler.random or scheduler.survey) then
    record.alternatives, record.kinds = self:explore(record, nest), self.back_end.steps
  end
  local given = scheduler and scheduler:given(self.back_end.name, record.name)
  if scheduler and given then
    local stmts, refusal = self:attempt(record, nest, given.steps)
    if refusal then scheduler.diagnostics:raise((refusal.step or given).loc, tostring(refusal)) end
    return stmts --[[@as Stmt[] ]]
  end
  if scheduler and scheduler.random then
    for _ = 1, RANDOM_TRIES do
      local stmts = self:attempt(record, nest, search.random_steps(record, scheduler.random))
      if stmts then return stmts end
    end
  end
  local stmts, refusal = self:attempt(record, nest, self.back_end.choose(self:with { record = record }, nest))
  return stmts or error("the heuristic's " .. tostring(refusal))
end

---Schedules each outermost nest among some statements, as a loop of its own.
---@param stmts Stmt[]
---@param role? string names them, in place of their indices
---@return Stmt[]
function Site:schedule(stmts, role)
  local result = {}
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "loop" or stmt.tag == "league" then
      ir.append(result, self:nest(stmt, role))
    elseif #walk.blocks(stmt) > 0 then
      ir.append(result, walk.map_stmt(stmt, nil, function(block) return self:schedule(block, role) end))
    else
      ir.append(result, stmt)
    end
  end
  return result
end

---The steps that the launch has had on this back end, with their reasons: the comment of its functions.
---@return string
function Site:description()
  return notation.description(self.applied, tostring(self.launch.number))
end

return Site
