-- The reference takes no steps. All that can vary is the order in which it runs what is independent.

---Rewrites what one thread runs: a launch's body, or a member's once loops are dealt and barriers placed.
---@alias Instrument fun(body: Stmt[], league: Stmt?): Stmt[]

---@class ReferencePlan
---@field reverse boolean run what is independent from last to first
---@field order Order of the dealt loops that leave it open
---@field few_barriers boolean only those that a GPU would get
---@field instrument? Instrument
---@field bodies table none, as no step changes the launch

---@param _ Launch
---@param scheduler Scheduler
---@param options { reverse: boolean?, instrument: Instrument? }
---@return ReferencePlan
return function(_, scheduler, options)
  local function either() return options.reverse or scheduler.random ~= nil and scheduler.random(2) == 1 end
  return {
    reverse = either(), order = either() and "contiguous" or "strided", few_barriers = scheduler.random ~= nil,
    instrument = options.instrument, bodies = {},
  }
end
