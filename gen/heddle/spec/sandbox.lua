-- Runs a spec's Lua under limits on time and memory, and turns whatever stops it into a located fault.
local Diagnostics = require("heddle.diagnostics")
local library = require("heddle.spec.library")
local limits = require("heddle.spec.limits")

---@class Sandbox
---@field package diagnostics Diagnostics
---@field package sources table<string, Source> by chunk name
---@field package chunks integer
---@field package fatal? any an error that the spec may not catch
---@field package watch function the hook that enforces the limits
---@field package deadline number
---@field package most_kilobytes number
---@field package running boolean
local Sandbox = {}
Sandbox.__index = Sandbox

local HOOK_PERIOD = 200
local STOPPED = {} -- thrown once the fault is recorded

local WITHHELD = {}
for name in ([[io os debug require package load loadfile loadstring dofile next collectgarbage random randomseed
  dump]]):gmatch("%S+") do
  WITHHELD[name] = true
end

---@param diagnostics Diagnostics
---@return Sandbox
function Sandbox.new(diagnostics)
  local self = setmetatable({ diagnostics = diagnostics, sources = {}, chunks = 0, running = false }, Sandbox)
  function self.watch()
    if self.fatal then
      -- A __close handler may still start while the spec unwinds.
      if self.sources[debug.getinfo(2, "S").source] then error(self.fatal, 0) end
      if select(3, debug.gethook()) ~= 1 then debug.sethook(self.watch, "", 1) end
      return
    end
    if select(3, debug.gethook()) ~= HOOK_PERIOD then debug.sethook(self.watch, "", HOOK_PERIOD) end
    if collectgarbage("count") > self.most_kilobytes then collectgarbage() end
    if collectgarbage("count") > self.most_kilobytes then
      self:stop(nil, ("the spec's Lua passed the memory limit of %d MiB"):format(limits.memory_bytes >> 20))
    elseif os.clock() > self.deadline then
      self:stop(nil, ("the spec's Lua passed the time limit of %g seconds"):format(limits.seconds))
    end
  end
  return self
end

---The innermost line of a spec on the stack.
---@return Source? source, integer line
function Sandbox:caller()
  for level = 2, 200 do
    local frame = debug.getinfo(level, "Sl")
    if not frame then break end
    if self.sources[frame.source] then return self.sources[frame.source], frame.currentline end
  end
  return self.sources["=spec" .. self.chunks], 1
end

---Records a fault, by default at the running line, and ends the spec whatever `pcall` it is under.
---@param loc? Location
---@param message? string nothing if the fault is already recorded
function Sandbox:stop(loc, message)
  self.fatal = STOPPED
  if message then
    local source, line = self:caller()
    self.diagnostics:error(loc or source and source:at(source:find_in_line(line)), message)
  end
  error(STOPPED)
end

---@private
---@return any ...
function Sandbox:unless_fatal(...)
  if self.fatal then error(self.fatal, 0) end
  return ...
end

---Wraps a function of the generator for the spec to call, so that an error in it is not blamed on the spec.
---@param action function
---@return function
function Sandbox:export(action)
  return function(...)
    local ok, result = xpcall(action, function(thrown)
      local from_spec = type(thrown) ~= "string" or thrown:find("^spec%d+:") or thrown:find("stack overflow")
      if not from_spec then self.fatal = Diagnostics.capture(thrown) end
      return thrown
    end, ...)
    if not ok then error(self.fatal or result, 0) end
    return result
  end
end

---@return table globals for one spec
function Sandbox:globals()
  local globals = library.globals()
  function globals.pcall(...) return self:unless_fatal(pcall(...)) end

  -- The handler runs after unwinding: at the point of a limit's error, Lua would run it with the hook off.
  function globals.xpcall(action, handler, ...)
    local results = table.pack(globals.pcall(action, ...))
    if results[1] then return table.unpack(results, 1, results.n) end
    return false, (select(2, globals.pcall(handler, results[2])))
  end

  local function watched(action)
    return function(...)
      debug.sethook(self.watch, "", 1)
      -- Unwinding here lets pending __close handlers run with the hook on.
      local results = table.pack(pcall(action, ...))
      if not results[1] then error(results[2], 0) end
      return table.unpack(results, 2, results.n)
    end
  end
  globals.coroutine = {
    create = function(action) return coroutine.create(watched(action)) end,
    wrap = function(action) return coroutine.wrap(watched(action)) end,
    resume = function(...) return self:unless_fatal(coroutine.resume(...)) end,
    close = function(...) return self:unless_fatal(coroutine.close(...)) end,
    yield = coroutine.yield,
    status = coroutine.status,
    isyieldable = coroutine.isyieldable,
    running = coroutine.running,
  }
  return globals
end

---Words one of Lua's messages for the author of a spec, and picks the word that the caret goes under.
---@param message string
---@param globals table
---@return string message, string? word
local function explain(message, globals)
  local where, name = message:match("nil value %((%a+) '([%w_]+)'%)$")
  if name and WITHHELD[name] and where ~= "local" then
    return ("'%s' is not available in a spec, which must give the same output on every run"):format(name), name
  elseif where == "global" then
    local names = {}
    for key in next, globals do names[#names + 1] = type(key) == "string" and key or nil end
    return ("'%s' is not defined%s"):format(name, Diagnostics.hint(name, names)), name
  end
  return message, message:match("near '(.+)'$") or message:match("%(%a+ '([%w_]+)'%)$")
end

---Records one of Lua's own errors as a fault.
---@private
---@param thrown any
---@param globals table
---@param hint? fun(source: Source): string
function Sandbox:report(thrown, globals, hint)
  local message = (type(thrown) == "string" or type(thrown) == "number") and tostring(thrown)
    or ("the spec raised an error with a %s value"):format(type(thrown))
  local source, line = self:caller()
  local chunk, stated_line, rest = message:match("^(spec%d+):(%d+): (.*)$")
  if self.sources["=" .. (chunk or "")] then
    source, line, message = self.sources["=" .. chunk], math.tointeger(tonumber(stated_line)) or 1, rest
  end
  ---@cast source Source
  local word
  message, word = explain(message:sub(1, 2000):gsub("^[^\n]-%.lua:%d+: ", ""), globals)
  self.diagnostics:error(source:at(source:find_in_line(line, word)), message .. (hint and hint(source) or ""))
end

---The commonest cause of a syntax error: a subscript such as `x[col[k]]` has closed a plain long string.
---@param source Source
---@return string
local function long_string_hint(source)
  for _, token in ipairs(source:tokens()) do
    if token.raw:find("^%[%[") and token.raw:find("%[[^][]*%]%]$", 3) then
      return ("; the ']]' on line %d ends its string early, so write the string as [=[ ... ]=]")
        :format(source:at(token.at + #token.raw - 1).line)
    end
  end
  return ""
end

---Calls `action` with the limits in force and with the spec's string functions as the methods of strings.
---@private
---@param action function
---@param globals table
---@return any ...
function Sandbox:confine(action, globals)
  local string_metatable = getmetatable("")
  local methods, outermost = string_metatable.__index, not self.running
  local hook, mask, period = debug.gethook()
  if outermost then
    self.running, self.deadline = true, os.clock() + limits.seconds
    self.most_kilobytes = collectgarbage("count") + limits.memory_bytes / 1024
    -- A string can double many times between two hooks, so each collection brings the next hook forward.
    local sentinel = {}
    function sentinel.__gc()
      if not self.running then return end
      debug.sethook(self.watch, "", 1)
      setmetatable({}, sentinel)
    end
    setmetatable({}, sentinel)
  end
  string_metatable.__index = setmetatable(library.strings(), { __index = globals.string })
  local ok, result = xpcall(function()
    debug.sethook(self.watch, "", HOOK_PERIOD)
    local returned = action()
    self.running = not outermost
    debug.sethook()
    return returned
  end, function(thrown)
    if not self.fatal then
      self.fatal = STOPPED
      string_metatable.__index = methods
      self:report(thrown, globals)
    end
  end)
  self.running = not outermost
  string_metatable.__index = methods
  if type(hook) == "function" then debug.sethook(hook, mask, period) else debug.sethook() end
  return ok, result
end

---Runs a spec file. Gives true and what the file returns, or false once the fault is recorded.
---@param source Source
---@param globals table
---@return boolean ok, any result
function Sandbox:run(source, globals)
  self.chunks = self.chunks + 1
  local name = "=spec" .. self.chunks
  self.sources[name] = source
  -- Under pcall, since the parser would pass "C stack overflow" through the caller's message handler.
  local _, chunk, problem = pcall(load, (source.text:gsub("^#!", "--")), name, "t", globals)
  if not chunk then
    problem = tostring(problem):gsub("^C stack overflow", "the Lua is nested past its limit of 200 levels")
    self:report(problem, globals, long_string_hint)
    return false
  end
  local ok, result = self:confine(chunk, globals)
  local fatal = self.fatal
  if not self.running then self.fatal = nil end
  if Diagnostics.is_bug(fatal) then error(fatal) end
  if not ok and not fatal then self:report(result or "not enough memory", globals) end
  return ok, result
end

return Sandbox
