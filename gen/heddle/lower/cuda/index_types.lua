-- Makes a kernel a template on the type of its indices, where 32 bits save it enough work to be worth compiling twice.
-- The narrow form assumes that its integer arguments and its grid are small, and its launches test that.
local effects = require("heddle.ir.effects")
local index_type = require("heddle.transform.scalar.index_type")
local ir = require("heddle.ir")
local magnitudes = require("heddle.analysis.magnitudes")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

-- HD_NARROW_LIMIT, and what an argument may be if it is squared.
local LIMIT, ROOT = 1 << 28, 1 << 14

-- An output has no more slices than a device runs threads, which is far fewer.
local MOST_SLICES = 2.0 ^ 24

-- So many times the limit still fit.
local MOST_DIMENSIONS = 7

-- The operations that name a kernel, and can do with a template. A league's is not among them: leagues gain as often as
-- they lose.
local TAKES_FORMS = { gpu_launch = true, in_waves = true }

---A loop's checked end lies past its array only if the loop is empty, and then the array's end will do.
---@param stmt Stmt
---@return Stmt
local function with_end_limited(stmt)
  local stop = stmt.tag == "let" and stmt.value and stmt.value.operation == "checked_end" and stmt.value
  if not stop then return ir.with(stmt) end
  return ir.with(stmt, { value = ir.call("min", stop, ir.sub(ir.add(stop[4], stop[5]), stop[3])) })
end

local GRID = { block_in_grid = true, block_in_row = true, blocks_in_row = true }

---What the narrow form takes for granted.
---@class Assumptions
---@field kernel Function
---@field limits table<Var, integer> of the parameters
---@field tested Expr[] what else is within the limit: members of structs, and spans of arrays; also by key
---@field blocks integer the most in the grid
local Assumptions = {}
Assumptions.__index = Assumptions

---@param expr Expr of the parameters, which the launch is to test
function Assumptions:limit(expr)
  if not self.tested[ir.key(expr)] then self.tested[ir.key(expr)], self.tested[#self.tested + 1] = expr, expr end
end

---@param expr Expr
---@return Interval?
function Assumptions:of(expr)
  local limit, operation = self.limits[expr.var], expr.operation
  if limit and expr.type == types.i64 then return { expr.var.natural and 0.0 or -limit + 0.0, limit + 0.0 } end
  if operation == "thread_in_block" or operation == "block_size" then return { 0, self.kernel.threads + 0.0 } end
  if GRID[operation] then return { 0, self.blocks + 0.0 } end
  if operation == "member" and expr.type == types.i64 and self.limits[expr[1].var] then
    self:limit(expr)
    -- Without an output, no block is started.
    local is_outputs = expr[1].type.c == "hd_slicing" and expr[2].value == "outputs"
    return { is_outputs and 1.0 or -LIMIT + 0.0, LIMIT + 0.0 }
  end
  if operation == "method" and expr[1].type.c == "hd_slicing" then
    if expr[2].value == "slice" or expr[2].value == "slices" then return { 0, MOST_SLICES } end
    if expr[2].value == "output" then return { 0, math.huge } end
  end
end

---@param kernel Function
---@param body Stmt[]
---@return Assumptions
function Assumptions.new(kernel, body)
  local self = setmetatable({ kernel = kernel, limits = {}, tested = {}, blocks = LIMIT }, Assumptions)
  local written = effects.of(body).written
  for _, parameter in ipairs(kernel.parameters) do
    if parameter.tag == "var" and not written[parameter] then self.limits[parameter] = LIMIT end
  end
  -- The grid may have as many blocks as keep the numbers of its items within the limit.
  local of = magnitudes({}, function(expr) return self:of(expr) end):at {}
  walk.exprs(body, function(expr)
    for position = 1, expr.op == "*" and 2 or 0 do
      local blocks, factor = expr[position], expr[3 - position]
      local each = GRID[(blocks.tag == "cast" and blocks[1] or blocks).operation] and of(factor)[2]
      if each and each >= 1 and each < ROOT then self.blocks = math.min(self.blocks, math.floor(LIMIT / each)) end
    end
  end)
  return self
end

---An array can be assumed small if the launch is told its shape.
---@param buffer Buffer
---@return boolean
function Assumptions:is_small(buffer)
  if buffer.space ~= "argument" or buffer.inner or buffer.flat then return false end
  if #buffer.extents > MOST_DIMENSIONS then return false end
  local spans = {}
  for dimension, extent in ipairs(buffer.extents) do
    spans[dimension] = ir.mul(extent, buffer.strides[dimension])
    for _, name in ipairs(effects.names(spans[dimension])) do
      if not self.limits[name] then return false end
    end
    if (ir.integer(spans[dimension]) or 0) > LIMIT then return false end
  end
  for _, span in ipairs(spans) do
    if span[1] then self:limit(span) end
  end
  return true
end

---@param body Stmt[]
---@param turns number
---@return Stmt[] narrowed, Narrowing
function Assumptions:narrowed(body, turns)
  local parameters = {}
  for _, parameter in ipairs(self.kernel.parameters) do
    if self.limits[parameter] and parameter.type == types.i64 then table.insert(parameters, parameter) end
  end
  local ranges = magnitudes(body, function(expr) return self:of(expr) end)
  return index_type(body, ranges, parameters, function(buffer) return self:is_small(buffer) end, turns)
end

---What a launch must test beside its divisors and its arguments of the index type, which hd_launch sees to.
---@param launch Stmt
---@return Expr
function Assumptions:test(launch)
  local tests, arguments = { ir.le(structs.get(launch.operands[3], "blocks"), self.blocks) }, {}
  for position, parameter in ipairs(self.kernel.parameters) do
    arguments[parameter] = launch.operands[3 + position]
    if self.limits[parameter] == ROOT then ir.append(tests, ir.intrinsic("is_within", arguments[parameter], ROOT)) end
  end
  for _, value in ipairs(self.tested) do
    if value[1].type.c ~= "hd_divisor" then
      table.insert(tests, ir.intrinsic("is_within", walk.substitute(value, arguments), ir.symbol("HD_NARROW_LIMIT")))
    end
  end
  return ir.all(tests)
end

---Whether the kernel's work is in loops as the author wrote them, whose loads mostly come from the cache.
---@param body Stmt[]
---@return boolean
local function has_plain_loop(body)
  if walk.find(body, function(stmt) return stmt.unroll == 1 end) then return false end
  return walk.find(body, function(stmt) return stmt.ranges or stmt.tag == "while" end) ~= nil
end

---@param kernel Function
---@param limits NarrowLimits
---@return Function?, Assumptions?
local function templated(kernel, limits)
  -- Slabs wait for their copies, and a lone thread is no place for work that matters.
  local function fetches(stmt) return stmt.operation == "fetch_slabs" end
  if kernel.threads == 1 or walk.find(kernel.body, fetches) then return nil end
  local body = walk.map_stmts(kernel.body, with_end_limited)
  local assumptions = Assumptions.new(kernel, body)
  local narrowed, found = assumptions:narrowed(body, limits.turns)
  -- A product of two indices may fit if one of the author's arguments, such as a radius, is smaller still.
  for _, parameter in ipairs(kernel.parameters) do
    local is_authors = assumptions.limits[parameter] and parameter.type == types.i64 and parameter.loc
    if found.slow >= limits.turns and is_authors and not parameter.shape then
      assumptions.limits[parameter] = ROOT
      local other, better = assumptions:narrowed(body, limits.turns)
      if better.slow < found.slow then narrowed, found = other, better else assumptions.limits[parameter] = LIMIT end
    end
  end
  local per_byte = has_plain_loop(body) and 0 or limits.gain_per_byte
  if found.gain < math.max(limits.gain, per_byte * found.traffic) then return nil end
  local parameters = walk.map(kernel.parameters, function(parameter) return found.vars[parameter] or parameter end)
  return ir.with(kernel, { body = narrowed, parameters = parameters, has_index_type = true }), assumptions
end

---@param definitions Definition[] flattened
---@param limits NarrowLimits
---@return Definition[]
return function(definitions, limits)
  local is_fit, assumed = {}, {}
  local function note(node, operands)
    for _, operand in ipairs(operands) do
      if operand.type == types.symbol and operand.value then
        is_fit[operand.value] = is_fit[operand.value] ~= false and TAKES_FORMS[node.operation] == true
      end
    end
  end
  for _, entry in ipairs(definitions) do
    walk.stmts(entry.kind == "helper" and entry.body or {}, function(stmt) note(stmt, stmt.operands or {}) end)
    walk.exprs(entry.kind == "helper" and entry.body or {}, function(expr) note(expr, expr) end)
  end
  local function with_forms(stmt)
    local assumptions = stmt.operation == "gpu_launch" and assumed[stmt.operands[2].value]
    if not assumptions then
      return walk.map_stmt(stmt, function(value)
        return walk.map_expr(value, function(expr)
          return expr.type == types.symbol and assumed[expr.value] and ir.intrinsic("narrow_form", expr) or nil
        end)
      end)
    end
    local forms = ir.intrinsic("index_forms", stmt.operands[2], assumptions:test(stmt))
    return ir.with(stmt, { operands = ir.with(stmt.operands, { [2] = forms }) })
  end
  return walk.map(definitions, function(definition)
    if definition.kind == "kernel" and is_fit[definition.name] then
      local template, assumptions = templated(definition, limits)
      assumed[definition.name] = assumptions
      return template or definition
    end
    if definition.kind ~= "helper" or not next(assumed) then return definition end
    return ir.with(definition, { body = walk.map_stmts(definition.body, with_forms) })
  end)
end
