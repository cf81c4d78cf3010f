-- Finds the matrix products of a loop: one contraction, or several over the same rows and columns, as in a sum of two.
local accesses = require("heddle.analysis.accesses")
local aliasing = require("heddle.analysis.aliasing")
local contraction = require("heddle.analysis.contraction")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")

---@class Products
---@field terms Contraction[]
---@field before Stmt[] `let`s, which give the accumulators their first values
---@field after Stmt[] all else; it may run once every term is complete

---@param stmts Stmt[]
---@param names table<Var|Buffer, boolean>
---@return boolean
local function touches(stmts, names)
  for _, name in ipairs(effects.of(stmts).free) do
    if names[name] then return true end
  end
  return false
end

---Whether a statement gives the same if it runs ahead of the terms so far, and of the statements that are put off.
---@param stmt Stmt
---@param late table<Var|Buffer, boolean> what those declare or change
---@param put_off Stmt[]
---@return boolean
local function may_overtake(stmt, late, put_off)
  if touches({ stmt }, late) then return false end
  for _, store in ipairs(accesses.of(put_off)) do
    for _, access in ipairs(store.write and accesses.of { stmt } or {}) do
      if aliasing.may_share(store.place.buffer, access.place.buffer) then return false end
    end
  end
  return true
end

local plain = { let = true, assign = true, store = true, comment = true }

---Takes the first loop of `found.after` as one more term, if it is one.
---@param found Products
---@param loop Stmt
---@param order integer[]
---@return boolean
local function add_term(found, loop, order)
  local late, before, put_off = {}, ir.append({}, found.before), {}
  for _, term in ipairs(found.terms) do
    for _, var in ipairs(term.accumulators) do late[var] = true end
  end
  for position, stmt in ipairs(found.after) do
    if stmt.tag == "loop" then
      local term = may_overtake(stmt, late, put_off)
        and contraction(ir.with(loop, { body = ir.append({}, before, stmt) }), order)
      if not term or table.concat(term.rows, " ") ~= table.concat(found.terms[1].rows, " ") then return false end
      if touches(put_off, effects.of({ stmt }).written) then return false end
      table.insert(found.terms, term)
      found.before, found.after = before, ir.append(put_off, { table.unpack(found.after, position + 1) })
      return true
    end
    if not plain[stmt.tag] then return false end
    if stmt.tag == "let" and may_overtake(stmt, late, put_off) then
      table.insert(before, stmt)
    else
      table.insert(put_off, stmt)
      late[stmt.var or stmt] = true
    end
  end
  return false
end

---@param loop Stmt independent
---@param order integer[] the positions of its ranges; the last one is taken for the columns
---@return Products?
return function(loop, order)
  local first = contraction(loop, order)
  if not first then return nil end
  local found, carried = { terms = { first }, before = first.before, after = first.after }, {}
  repeat until not add_term(found, loop, order)
  -- What the loop carries is joined after the products, element by element.
  for _, of in ipairs(loop.carries or {}) do
    for _, part in ipairs(of.parts) do carried[part] = true end
  end
  for _, term in ipairs(found.terms) do
    if touches(ir.append({}, found.before, term.inner), carried) then return nil end
  end
  return found
end
