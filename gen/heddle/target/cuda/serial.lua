-- One thread runs the launch as it is written: the driver's own code that touches elements, and whatever no other
-- strategy can take.
local Entry = require("heddle.target.cuda.entry")
local ir = require("heddle.ir")
local simplify = require("heddle.transform.scalar.simplify")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local serial = { name = "serial" }

---@param launch Launch
---@return CudaPlan
function serial.plan(launch)
  local reason = launch.kind == "serial" and "this code is serial" or "what the loop carries is too large to pass round"
  return { notes = { { loc = launch.loc, text = "one thread: " .. reason } } }
end

---@param launch Launch
---@return (Function|Struct)[]
function serial.lower(launch)
  local entry, own, body = Entry.new(launch), {}, {}
  for _, result in ipairs(launch.results) do
    own[result] = ir.with(result)
    ir.append(body, ir.let(own[result], result))
  end
  ir.append(body, (walk.clone(launch.body, own)))
  local fetch
  if entry:needs(launch.results) then
    local state = entry:state({}, launch.results)
    local results = ir.var("results", types.foreign(state.name .. " *"))
    entry:add(ir.let(results), Entry.try("hd_result(call, &%s)", results))
    ir.append(body, (walk.clone(state:put(ir.native(state.type, "*%s", results)), own)))
    fetch = state:unpack(ir.native(state.type, "*%s", results))
  end
  entry:start(entry:kernel { body = simplify(body), threads = 1 }, ir.native(Entry.shape_type, "hd_shape{1, 1, 0}"))
  entry:leave(fetch)
  return entry:functions()
end

return serial
