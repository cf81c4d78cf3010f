-- One thread runs the statements as they are written: the driver's own code that touches elements, or a nest that its
-- schedule leaves serial.
local Grid = require("heddle.lower.cuda.grid")
local ir = require("heddle.ir")
local simplify = require("heddle.transform.scalar.simplify")
local structs = require("heddle.ir.structs")
local walk = require("heddle.ir.walk")

---@param entry Entry
---@param stmts Stmt[]
return function(entry, stmts)
  local results, own, body, fetch = entry.launch.results, {}, {}, nil
  local cells, stores = entry.launch.cells, {}
  for _, result in ipairs(results) do
    local cell = cells and ir.load(cells[result], { 0 })
    own[result] = ir.with(result)
    ir.append(body, ir.let(own[result], cell or result))
    ir.append(stores, { cell and ir.set(cell, own[result]) })
  end
  ir.append(body, (walk.clone(stmts, own)), stores)
  if entry:needs(results) then
    local state = entry:state({}, results)
    local pointer = ir.var("results", structs.pointer(state.type))
    local place = ir.typed("pointee", state.type, pointer)
    entry:add(ir.let(pointer))
    entry:perform("gpu_result", pointer, 0)
    ir.append(body, (walk.clone(state:put(place), own)))
    fetch = state:unpack(pointer)
  end
  local grid = Grid.new(entry, ir.loop({}, stmts))
  local kernel = grid:kernel { body = simplify(body), threads = 1 }
  grid:open()
  grid:start(kernel, grid:shape(kernel, 1))
  grid:close(fetch)
end
