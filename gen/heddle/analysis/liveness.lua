-- Which of the values that a launch hands back are ever read: a GPU launch with none need not be waited for.
local effects = require("heddle.ir.effects")
local walk = require("heddle.ir.walk")

---@param driver Stmt[]
---@return table<Launch, table<Var|Buffer, boolean>>
return function(driver)
  -- A name is live up to the last statement that reads it, and to the end of any loop that reads it from outside.
  local clock, live_until, started = 0, {}, {}
  local function visit(stmts)
    for _, stmt in ipairs(stmts) do
      clock = clock + 1
      if stmt.launch then started[stmt.launch] = clock end
      local own = effects.of { walk.map_stmt(stmt, nil, function() return {} end) }
      for name in pairs(own.read) do live_until[name] = clock end
      for _, block in ipairs(walk.blocks(stmt)) do visit(block) end
      if stmt.tag == "loop" or stmt.tag == "while" then
        local whole = effects.of { stmt }
        clock = clock + 1
        for _, name in ipairs(whole.free) do
          if whole.read[name] then live_until[name] = clock end
        end
      end
    end
  end
  visit(driver)

  local needed = {}
  for launch, start in pairs(started) do
    needed[launch] = {}
    for name in pairs(effects.of(launch.body).written) do
      if (name.tag == "var" or name.space == "local") and (live_until[name] or 0) > start then
        needed[launch][name] = true
      end
    end
  end
  return needed
end
