-- Short reductions of uneven length, one for each lane of a warp, run as one loop over all their terms. A lane computes
-- a term with the values of the lane that owns it.
local affine = require("heddle.analysis.affine")
local Batch = require("heddle.transform.threads.batch")
local ir = require("heddle.ir")
local simt = require("heddle.ir.simt")
local slices = require("heddle.transform.threads.slices")
local structs = require("heddle.ir.structs")
local types = require("heddle.ir.types")

---@param entry Entry
---@param inner Stmt that changes only what it reduces
---@param exists Expr whether the lane has such a loop
---@param own table<Var|Buffer, boolean> what differs between the lanes
---@return Stmt[]
return function(entry, inner, exists, own)
  local range, state, borrowed = inner.ranges[1], entry:state(inner.carries), slices.borrowed(inner, own)
  local total, stmts = state:pack("total")
  local pool, start = ir.var("pool", types.foreign("hd_pool")), ir.var("dealt")
  local first = ir.var(range.var.name .. "_first")
  ir.append(stmts, ir.let(first, ir.select(exists, range.lo, 0)),
    ir.let(pool, ir.intrinsic("pool", ir.select(exists, affine.count(range), 0))))
  local turn, instances, terms = { ir.perform("pool_is_whole", pool) }, {}, {}
  for copy = 1, entry.machine.pool.copies do
    local term, indices = ir.var("term", types.foreign("hd_term")), {}
    local function of_owner(var) return ir.typed("of_owner", var.type, var, term) end
    ir.append(turn, ir.let(term, simt.ask(term.type, pool, "term", ir.add(start, (copy - 1) * simt.WARP))))
    local index = ir.add(of_owner(first), ir.cast(types.i64, structs.get(term, "place", types.i32)))
    indices[range.var] = ir.named(turn, range.var.name, index)
    for _, var in ipairs(borrowed) do indices[var] = ir.named(turn, var.name, of_owner(var)) end
    instances[copy], terms[copy] = { indices = indices }, term
  end
  local batch = Batch.new(entry.launch, inner.body, instances)
  ir.append(turn, batch:head())
  for copy, body in ipairs(batch.bodies) do
    local value, pack = state:pack("value")
    local from = ir.add(start, (copy - 1) * simt.WARP)
    ir.append(turn, state:reset(), body, pack,
      ir.set(total, simt.ask(state.type, pool, "collect", total, value, from, terms[copy])))
  end
  local turns = ir.range(start, 0, ir.cast(types.i64, structs.get(pool, "terms", types.i32)), #terms * simt.WARP)
  return ir.append(stmts, simt.rolled(ir.loop({ turns }, turn)), state:unpack(total))
end
