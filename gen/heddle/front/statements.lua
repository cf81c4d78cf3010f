-- Emits the IR of each kind of statement. A fault abandons one statement, and checking goes on with the next.
local convert = require("heddle.front.conversions")
local expressions = require("heddle.front.expressions")
local funcs = require("heddle.front.funcs")
local ir = require("heddle.ir")
local jumps = require("heddle.front.jumps")
local limits = require("heddle.front.limits")
local locals = require("heddle.front.locals")
local loops = require("heddle.front.loops")
local syntax = require("heddle.front.syntax")
local teams = require("heddle.front.teams")

local statements = {}

---@type table<string, fun(ctx: Context, node: Node)>
local executors = {
  declare = locals.declare, assign = locals.assign, ranged = loops.ranged, forall = loops.forall,
  ["for"] = loops["for"], league = teams.league, ["return"] = funcs.give,
}

function executors.block(ctx, node)
  ctx:within({ scope = { names = {}, parent = ctx.scope } }, function()
    for _, statement in ipairs(node.body) do
      local before = #ctx.out
      ctx:attempt(statement, function() ctx:execute(statement) end)
      if #ctx.out > before and jumps.never_ends(ctx.out) or ctx.expansion > limits.expansion then break end
    end
  end)
end

function executors.expression(ctx, node)
  local value = node.value
  if value.tag ~= "call" then
    ctx:evaluate(value)
    local hint = value.op == "==" and "; write '=' to assign" or ""
    ctx:fail(value, "'%s' does nothing by itself%s", syntax.text(value), hint)
  end
  ctx:evaluate(value, "unused")
end

executors["break"] = function(ctx, node)
  jumps.exit(ctx, node.tag, node)
end

executors.continue = executors["break"]

executors["if"] = function(ctx, node)
  local function chain(position)
    local branch = node.branches[position]
    if not branch then return node.otherwise and ctx:execute(node.otherwise) end
    local condition = ctx:evaluate(branch.condition)
    if condition.kind == "tile" then
      ctx:fail(branch.condition, "an 'if' cannot test a tile; write '?:' to choose by lane, or any(...) or all(...)")
    end
    local test = convert.truth(ctx, condition, branch.condition)
    local branching = ctx.hoisted
    if test.tag == "const" then branching = ctx.branching end
    local yes = test.value ~= false and ctx:capture(function() ctx:execute(branch.body) end, { branching = branching })
    local no = test.value ~= true and ctx:capture(function() chain(position + 1) end, { branching = branching })
    ctx:emit(yes and no and jumps.branch(test, yes, no, ctx:locate(branch.condition)) or yes or no or {})
  end
  chain(1)
end

---@param ctx Context
---@param node Node
function statements.execute(ctx, node)
  expressions.spend(ctx)
  for _, text in ipairs(node.comments or {}) do ctx:emit(ir.stmt("comment", { text = text })) end
  executors[node.tag](ctx, node)
end

return statements
