-- Turns carried values into partial results and a join. A scan is a reduction over `totals`, a prefix of the partial
-- results, and a replay of the whole body.
local carry = require("heddle.ir.carry")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local remove_dead_code = require("heddle.transform.scalar.dead_code")
local walk = require("heddle.ir.walk")

local privatise = {}

---@param carries? Carry[]
---@param kind? "reduce"|"scan" only those of this kind
---@return Carry[]
function privatise.select(carries, kind)
  local chosen = {}
  for _, of in ipairs(carries or {}) do chosen[#chosen + 1] = (not kind or of.kind == kind) and of or nil end
  return chosen
end

---The parts of all the carries, in one list.
---@param carries? Carry[]
---@return Parts
function privatise.parts(carries)
  return ir.append({}, table.unpack(walk.map(carries or {}, function(of) return of.parts end)))
end

---@param of Carry
---@param names Substitution
---@return Parts
local function renamed(of, names)
  return walk.map(of.parts, function(part) return names[part] or part end)
end

---Sets one set of copies to the identity. A set maps each part to its copy; the empty set is the parts themselves.
---@param carries Carry[]
---@param names Substitution
---@return Stmt[]
function privatise.reset(carries, names)
  local stmts = {}
  for _, of in ipairs(carries) do ir.append(stmts, carry.reset(of, renamed(of, names))) end
  return stmts
end

---Joins one set of copies into another.
---@param carries Carry[]
---@param into Substitution
---@param from Substitution
---@return Stmt[]
function privatise.join(carries, into, from)
  local stmts = {}
  for _, of in ipairs(carries) do ir.append(stmts, carry.join(of, renamed(of, into), renamed(of, from))) end
  return stmts
end

---A new set of copies.
---@param carries Carry[]
---@param suffix string
---@return Substitution names
---@return Stmt[] declarations without values
function privatise.copies(carries, suffix)
  local names, declarations = {}, {}
  for _, of in ipairs(carries) do
    local parts, declare = carry.fresh(of, suffix)
    carry.mapping(of.parts, parts, names)
    ir.append(declarations, declare)
  end
  return names, declarations
end

---A scan loop cut down to a reduction that finds what its scans add up to, and changes nothing else.
---@param loop Stmt
---@return Stmt
function privatise.totals(loop)
  local scans = privatise.select(loop.carries, "scan")
  local keep = effects.of(loop.body).declared
  for _, part in ipairs(privatise.parts(scans)) do keep[part] = true end
  local body = walk.map_stmts(loop.body, function(stmt)
    local target = stmt.tag == "assign" and stmt.var or stmt.place and stmt.place.buffer
    if stmt.tag == "atomic" and not keep[target] then return stmt.result and ir.let(stmt.result, 0) or {} end
    if stmt.tag == "comment" or stmt.tag == "check" or effects.is_print(stmt) then return {} end
    if target and (target.inner or not keep[target]) then return {} end
  end)
  local carries = walk.map(scans, function(of) return ir.with(of, { kind = "reduce" }) end)
  return walk.clone { ir.with(loop, { body = remove_dead_code(body), carries = carries, independent = true }) }[1]
end

return privatise
