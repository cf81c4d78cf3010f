-- Spreading as loops: an independent range sinks into the inner loops that all its iterations run alike, and the
-- variables that live from one piece of the body to another become arrays over it.
local affine = require("heddle.analysis.affine")
local effects = require("heddle.ir.effects")
local ir = require("heddle.ir")
local variation = require("heddle.analysis.variation")
local walk = require("heddle.ir.walk")

---@class Sink
---@field variation Variation
---@field range Range
---@field capacity integer
---@field definitions Definitions
---@field names Substitution what stands for the variables and arrays that outlive a piece
local Sink = {}
Sink.__index = Sink

---@param stmt Stmt
---@return boolean
function Sink:is_uniform(stmt)
  return stmt.tag == "comment" or (stmt.tag == "let" or stmt.tag == "assign") and not self.variation.changing[stmt.var]
end

---@param stmts Stmt[]
---@return Stmt[]
function Sink:block(stmts)
  local result, piece = {}, {}
  local function close(position)
    if #piece == 0 then return end
    local later, body = effects.of(table.move(stmts, position, #stmts, 1, {})), {}
    for _, stmt in ipairs(piece) do
      if stmt.tag == "let" and self.variation.strides[stmt.var] and self.definitions[stmt.var] then
        -- Written out again in each piece, a subscript keeps its stride.
        self.names[stmt.var] = walk.substitute(stmt.value, self.names)
      elseif stmt.tag == "let" and (later.read[stmt.var] or later.written[stmt.var]) then
        local var = stmt.var
        local values = ir.buffer { name = var.name, element = var.type, space = "local", extents = { self.capacity } }
        result[#result + 1] = ir.declare(values)
        self.names[var] = ir.load(values, { affine.normal(ir.sub(self.range.var, self.range.lo)) })
        body[#body + 1] = stmt.value and ir.set(var, stmt.value)
      else
        body[#body + 1] = stmt
      end
    end
    local placed = walk.clone(body, self.names)
    ir.append(result, (walk.clone { ir.loop({ self.range }, placed, { independent = true }) }))
    piece = {}
  end
  for position, stmt in ipairs(stmts) do
    if stmt.tag == "loop" then
      close(position)
      result[#result + 1] = ir.loop(stmt.ranges, self:block(stmt.body), { loc = stmt.loc })
    elseif stmt.tag == "while" then
      close(position)
      result[#result + 1] = ir.with(stmt, { body = self:block(stmt.body) })
    elseif self:is_uniform(stmt) then
      close(position)
      result[#result + 1] = stmt
    else
      piece[#piece + 1] = stmt
    end
  end
  close(#stmts + 1)
  return result
end

local loops = {}

---Whether a body is plain enough: it declares no array, all its loops can be entered, and what is uniform is assigned
---only outside any `if`.
---@param body Stmt[]
---@param range Range
---@return boolean
function loops.applies(body, range)
  local along = variation(body, range)
  local function repeats(stmt) return stmt.tag == "loop" or stmt.tag == "while" end
  return ir.integer(range.step) == 1 and not effects.of(body).opaque and not walk.find(body, function(stmt)
    if repeats(stmt) then return along.divergent[stmt] end
    return stmt.buffer or (stmt.body or stmt.yes) and walk.find({ stmt }, function(inner)
      return repeats(inner) or inner.tag == "assign" and not along.changing[inner.var]
    end)
  end)
end

---@param body Stmt[]
---@param range Range of step 1
---@param capacity integer the most indices that it can have
---@return Stmt[]
function loops.spread(body, range, capacity)
  local self = { variation = variation(body, range), range = range, capacity = capacity, names = {} }
  self.definitions = effects.definitions(body)
  return setmetatable(self, Sink):block(body)
end

return loops
