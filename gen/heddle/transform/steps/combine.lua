-- Write combining. The additions to an array that is too large to copy gather in a thread's table of the elements that
-- it has lately updated, as neighbouring cells of a mesh do their shared nodes.
local atomics = require("heddle.transform.loop.atomics")
local ir = require("heddle.ir")
local legality = require("heddle.transform.legality")
local split = require("heddle.transform.loop.split")
local types = require("heddle.ir.types")
local walk = require("heddle.ir.walk")

local MOST_SLOTS = 1 << 20

---@type StepKind
return {
  name = "combine",
  summary = "gathers each thread's atomic additions to an array in a table of at most so many recent elements",
  arguments = { "count", "array" },
  apply = function(site, nest, slots, buffer)
    legality.free(site, nest)
    legality.unmarked(site, nest)
    if slots > MOST_SLOTS then site:refuse("the count must be at most %d", MOST_SLOTS) end
    local updates = atomics.of(nest)[buffer] or site:refuse("the loop makes no atomic on %s", buffer.name)
    if updates.refusal then site:refuse("the atomics on %s must stay: %s", buffer.name, updates.refusal) end
    if updates.op ~= "add" or buffer.element.bytes < 4 then site:refuse("they are no additions of 32 or 64 bits") end

    local name = buffer.element.name
    local room = ir.buffer {
      name = buffer.name .. "_slots", element = types.u64, space = "local", extents = { 2 * slots },
    }
    local pending = ir.var(buffer.name .. "_pending", types.foreign("hd_pending_" .. name))
    local body = walk.map_stmts(nest.body, function(stmt)
      if stmt.tag ~= "atomic" or stmt.place.buffer ~= buffer then return nil end
      if stmt.pending then site:refuse("they are combined already") end
      return ir.with(stmt, { pending = ir.expr(pending) })
    end)
    local made = ir.mul(ir.call("min", split.volume(nest.ranges), 1 << 40), math.ceil(math.min(updates.count, 1 << 20)))
    local open = ir.typed("open_pending", pending.type, ir.symbol(name), ir.intrinsic("task"), ir.first_element(room),
      slots, made)
    return ir.append({ ir.declare(room), ir.let(pending, open) }, site:continue(ir.with(nest, { body = body })),
      ir.perform("close_pending", ir.symbol(name), pending))
  end,
}
