-- The coroutines of the reference target's teams, in hd_reference.h.
local types = require("heddle.ir.types")

local HEADER = "hd_reference.h"

---@type table<string, Intrinsic>
return {
  run_league = { c = "hd_league_run(%s, &%s)", type = types.status, needs = HEADER },
  league_barrier = { c = "hd_league_barrier(%*)", needs = HEADER },
  reference_local = { c = "hd_reference_local(%*)", type = types.address, needs = HEADER },
  league_scratch = { c = "hd_league_scratch(%*)", type = types.address, needs = HEADER },
}
