-- What workers and their entries ask of hd_cpu.h.
local types = require("heddle.ir.types")

---@type table<string, Intrinsic>
return {
  prefetch = { c = "hd_prefetch(%s)" },
  prefetch_past = { c = "hd_prefetch_past(%s, %s)" },
  starts_line = { c = "hd_starts_line(%s)", type = types.bool },
  to_line = { c = "hd_to_line(%s)", type = types.i64 },
  past_line = { c = "hd_past_line(%s)", type = types.i64 },
  store_or_stream = { c = "hd_store_or_stream(%1, %2, %3)", pattern = "whole" },
  store_when = { c = "hd_store_when(%3, %1, %2)" },
  even_block = { c = "hd_even_block(%*)", type = types.i64 },
}
