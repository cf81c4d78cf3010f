-- The targets: who schedules a launch for each, who turns it into functions, and what its driver is called.

---@class Target
---@field name string
---@field schedule fun(launch: Launch, scheduler: Scheduler, options: GenerateOptions): table
---@field lower fun(launch: Launch, scheduled: table): Definition[] the last is the launch's entry
---@field driver fun(stem: string): { name: string, kind: FunctionKind }

---A function that loads its module when it is first called, since many runs need only one target.
---@param module string
---@return function
local function deferred(module)
  return function(...) return require(module)(...) end
end

---@type table<string, Target>
return {
  cpu = {
    name = "cpu", schedule = deferred("heddle.schedule.cpu"), lower = deferred("heddle.lower.openmp"),
    driver = function(stem) return { name = "hd_driver_cpu_" .. stem, kind = "inline" } end,
  },
  cuda = {
    name = "cuda", schedule = deferred("heddle.schedule.gpu"), lower = deferred("heddle.lower.cuda"),
    driver = function(stem) return { name = "hd_driver_cuda_" .. stem, kind = "exported" } end,
  },
  reference = {
    name = "reference", schedule = deferred("heddle.schedule.reference"), lower = deferred("heddle.lower.reference"),
    driver = function(stem) return { name = "hd_driver_reference_" .. stem, kind = "helper" } end,
  },
}
