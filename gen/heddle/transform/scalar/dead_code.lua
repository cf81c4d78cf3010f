-- Removes what has no effect: declarations that nothing needs, the assignments and stores to them, and the loops, ifs
-- and blocks that are left empty. Whatever is declared outside the statements counts as needed.
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

---The variable, local buffer or label whose need decides whether a statement stays.
---@param stmt Stmt
---@param allocated table<Buffer, boolean>
---@return table?
local function product(stmt, allocated)
  if stmt.tag == "store" then
    return allocated[stmt.place.buffer] and not stmt.place.unchecked and stmt.place.buffer or nil
  end
  return stmt.var or stmt.buffer or stmt.tag == "exit" and stmt.label or nil
end

local structural = { ["if"] = true, ["while"] = true, loop = true, block = true, comment = true }

---@param stmts Stmt[]
---@return table<table, boolean> live the statements that stay, and the names and labels that they need
local function liveness(stmts)
  local allocated, declared, producers, parents, roots = {}, {}, {}, {}, {}
  local function index(list, outer)
    for _, stmt in ipairs(list) do
      -- A statement may stand in several places.
      parents[stmt] = parents[stmt] and ir.joined(parents[stmt], outer) or outer
      if stmt.tag == "alloc" then allocated[stmt.buffer] = true end
      if stmt.tag == "let" or stmt.buffer or stmt.tag == "block" then
        declared[stmt.var or stmt.buffer or stmt.label] = true
      end
      local name = product(stmt, allocated)
      if name and declared[name] then
        if producers[name] then table.insert(producers[name], stmt) else producers[name] = { stmt } end
      elseif not structural[stmt.tag] then
        roots[#roots + 1] = stmt
      end
      if stmt.body or stmt.yes then index(stmt.body or stmt.yes, { stmt }) end
      if stmt.no then index(stmt.no, { stmt }) end
    end
  end
  index(stmts, {})

  local live = {}
  local function need(name)
    if live[name] then return end
    live[name] = true
    ir.append(roots, producers[name])
  end
  local function need_operands(expr)
    local names = effects.names(expr)
    for at = 1, #names do
      if not live[names[at]] then need(names[at]) end
    end
  end
  while #roots > 0 do
    local stmt = table.remove(roots)
    if not live[stmt] then
      live[stmt] = true
      walk.values(stmt, need_operands)
      if stmt.var then need(stmt.var) end
      if stmt.writes or stmt.carry or stmt.launch or stmt.carries and (stmt.group or stmt.tag == "league") then
        for _, name in ipairs(effects.of({ ir.with(stmt, { body = stmt.body and {} }) }).free) do need(name) end
      end
      if stmt.tag == "block" and producers[stmt.label] then need(stmt.label) end
      if parents[stmt][2] or not live[parents[stmt][1]] then ir.append(roots, parents[stmt]) end
    end
  end
  return live
end

---@param stmts Stmt[]
---@param live table<table, boolean>
---@return Stmt[]
local function sweep(stmts, live)
  local kept = {}
  local function block(list) return sweep(list, live) end
  for _, stmt in ipairs(stmts) do
    if stmt.tag == "block" and live[stmt] and not live[stmt.label] then
      ir.append(kept, block(stmt.body))
    elseif stmt.tag == "atomic" and not live[stmt.result] then
      kept[#kept + 1] = ir.with(stmt, { result = false })
    elseif live[stmt] or stmt.tag == "comment" then
      local copy = (stmt.body or stmt.yes) and walk.map_stmt(stmt, nil, block) or stmt
      if copy.carries and not copy.group and copy.tag == "loop" then
        local carries = {}
        for _, carry in ipairs(copy.carries) do
          local dead = 0
          for _, part in ipairs(carry.parts) do dead = dead + (live[part] and 0 or 1) end
          -- What is left of a carry can no longer be joined, so its loop stays serial.
          if dead == 0 then carries[#carries + 1] = carry elseif dead < #carry.parts then copy.independent = nil end
        end
        copy.carries = carries
      end
      if copy.tag == "if" and #copy.yes == 0 then copy = ir.when(ir.unary("!", copy.condition), copy.no) end
      kept[#kept + 1] = copy
    end
  end
  return kept
end

---@param stmts Stmt[]
---@return Stmt[]
return function(stmts)
  return sweep(stmts, liveness(stmts))
end
