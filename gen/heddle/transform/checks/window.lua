-- In a GPU's thread there is no loop to split round a stencil's checks, so they become one test for each dimension.
local affine = require("heddle.analysis.affine")
local ir = require("heddle.ir")
local walk = require("heddle.ir.walk")

local WIDEST = 1 << 16

---Checks that stand together, with one test ahead of those whose subscripts differ by constants.
---@param run Stmt[] checks, and ifs that hold nothing else
---@return Stmt[]
local function in_windows(run)
  local windows, result, taken = {}, {}, {}
  for _, stmt in ipairs(run) do
    for _, check in ipairs(stmt.yes or { stmt }) do
      local form, lo, extent = affine.of(check.operands[1]), check.operands[2], check.operands[3]
      local key = table.concat({ affine.key(form), ir.key(lo), ir.key(extent) }, " ")
      if not windows[key] then
        windows[key] = { form = form, last = form.constant, lo = lo, extent = extent }
        table.insert(windows, windows[key])
      end
      local window = windows[key]
      table.insert(window, check)
      window.each = ir.append(window.each or {}, stmt.yes and ir.when(stmt.condition, { check }) or check)
      window.form = form.constant < window.form.constant and form or window.form
      window.last, window.is_sure = math.max(window.last, form.constant), window.is_sure or not stmt.yes
    end
  end
  for _, window in ipairs(windows) do
    local width = window.last - window.form.constant
    if window[2] and window.is_sure and width >= 0 and width < WIDEST then
      local strays = ir.intrinsic("strays", affine.expr(window.form), width, window.lo, window.extent)
      table.insert(result, ir.when(ir.intrinsic("rarely", strays), window.each))
      for _, check in ipairs(window) do taken[check] = true end
    end
  end
  local rest = walk.map_stmts(run, function(stmt) return (taken[stmt] or stmt.yes and #stmt.yes == 0) and {} or nil end)
  return ir.append(result, rest)
end

---@param stmts Stmt[]
---@return Stmt[]
local function window_checks(stmts)
  local result, run = {}, {}
  for _, stmt in ipairs(stmts) do
    local is_check = not stmt.yes or stmt.condition.var ~= nil and #stmt.no == 0
    for _, check in ipairs(stmt.yes or { stmt }) do is_check = is_check and check.operation == "check_index" end
    if is_check then
      table.insert(run, stmt)
    else
      ir.append(result, in_windows(run), walk.map_stmt(stmt, nil, window_checks))
      run = {}
    end
  end
  return ir.append(result, in_windows(run))
end

return window_checks
