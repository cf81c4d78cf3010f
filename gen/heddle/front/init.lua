-- The front end: resolves the types of a spec's declarations and turns each kernel into IR, in which only real scalars,
-- buffers and loops remain. What it fills in is incomplete if the diagnostics have failed.
local Context = require("heddle.front.context")
local declarations = require("heddle.front.declarations")
local expressions = require("heddle.front.expressions")
local statements = require("heddle.front.statements")

local front = {}

---@param declaration Declaration
---@param diagnostics Diagnostics
---@param check? fun(ctx: Context, declaration: Declaration)
local function run(declaration, diagnostics, check)
  if not check then return end
  local ctx = Context.new(declaration, diagnostics, expressions.evaluate, statements.execute)
  declaration.broken = not diagnostics:attempt(check, ctx, declaration) or ctx.failures > 0 or nil
end

---Checks a spec, after those that it uses, each once. It fills in the `element` of arrays and tiles; the `fields`,
---`bytes` and `align` of records; the `fields` of bundles; and the `parameters`, `arguments` and `ir` of kernels.
---@param spec Spec
---@param diagnostics Diagnostics
function front.check(spec, diagnostics)
  if spec.checked then return end
  spec.checked = true
  for _, used in ipairs(spec.uses) do front.check(used, diagnostics) end
  for _, declaration in ipairs(spec.declarations) do run(declaration, diagnostics, declarations[declaration.kind]) end
  for position = #spec.declarations, 1, -1 do
    local declaration = spec.declarations[position]
    if declaration.kind == "func" and declaration.body and not declaration.inlined and not declaration.broken then
      run(declaration, diagnostics, declarations.unused_func)
    end
  end
end

---@class Spec
---@field checked? boolean

return front
