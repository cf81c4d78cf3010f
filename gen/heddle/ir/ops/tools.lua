-- The instruments of `heddle check` and `heddle bench`, which templates/tools/hd_tool_build.h declares.
local types = require("heddle.ir.types")

---@type table<string, Intrinsic>
return {
  trace_launch = { c = "hd_trace_launch()" },
  trace_enter = { c = "hd_trace_enter(%s)" },
  trace_iteration = { c = "hd_trace_iteration(%s)" },
  trace_leave = { c = "hd_trace_leave(%s)" },
  trace_member = { c = "hd_trace_member(%*)" },
  trace_resume = { c = "hd_trace_resume(%s)" },
  trace_barrier = { c = "hd_trace_barrier(%*)" },
  trace_read = { c = "(*(const %T *)hd_trace_read(%*))" },
  trace_write = { c = "hd_trace_write(%s, &%s, %*)", stores = true },
  in_memory = { c = "(%T){%s}" },
  jitter_f32 = { c = "hd_jitter_f32(%*)", pure = true },
  jitter_f64 = { c = "hd_jitter_f64(%*)", pure = true },
  tool_scratch = { c = "hd_tool_scratch(%*)", type = types.address },
  count_traffic = { c = "hd_count_traffic(%*)" },
  count_local_traffic = { c = "hd_count_local_traffic(%*)" },
  count_operations = { c = "hd_count_operations(%*)" },
}
