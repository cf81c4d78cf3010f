-- What workers and their entries ask of hd_cpu.h.
local types = require("heddle.ir.types")

---@type table<string, Intrinsic>
return {
  -- A worker replaces this by what its task says.
  outgrows_cache = { c = "task->stream", type = types.bool, pure = true },
  -- Of the first elements of two arguments that are one view or else apart. It touches neither.
  same_view = { c = "((const void *)%s == (const void *)%s)", type = types.bool, cost = 0, hint = true },
  prefetch = { c = "hd_prefetch(%s)", hint = true },
  prefetch_past = { c = "hd_prefetch_past(%s, %s)", hint = true },
  starts_line = { c = "hd_starts_line(%s)", type = types.bool, hint = true },
  to_line = { c = "hd_to_line(%s)", type = types.i64, hint = true },
  past_line = { c = "hd_past_line(%s)", type = types.i64, hint = true },
  store_or_stream = { c = "hd_store_or_stream(%1, %2, %3)", pattern = "whole" },
  store_when = { c = "hd_store_when(%3, %1, %2)" },
  compress = { c = "%s = hd_compress(%*)", writes = { 1 }, stores = true, needs = "hd_compress.h" },
  run_length = { c = "hd_run_length(%*)", type = types.i64, needs = "hd_runs.h" },
  -- Each is told the name of the elements' type.
  open_pending = { c = "hd_open_pending_%s(%*)", needs = "hd_combine.h" },
  store_combined = { c = "hd_combine_%3(%4, %1, %2)" },
  close_pending = { c = "hd_close_pending_%s(%s)" },
  even_block = { c = "hd_even_block(%*)", type = types.i64 },

  -- Checks name the task's fault by a macro.
  take_fault = { c = "hd_fault *const fault HD_IGNORED = %s->fault" },
  workspace_at = { c = "hd_workspace_at(%*)", type = types.address },

  -- A worker replaces this by its parameter.
  task = { c = "task", type = types.foreign("const hd_task *") },
  slice_start = { c = "hd_slice_start(%*)", type = types.i64 },
  keeps_copy = { c = "hd_keeps_copy(%*)", type = types.bool },
  copy_cost = { c = "hd_copy_cost(%s->copies, %s)", type = types.i64 },
  staggered_start = { c = "hd_staggered_start(%*)", type = types.i64 },

  workers = { c = "HD_WORKERS(%*)", type = types.address },
  set_box = { c = "hd_box_set(&%s, %*)", writes = { 1 } },
  join_box = { c = "hd_box_join(&%s, %*)", writes = { 1 } },
  box_length = { c = "hd_box_length(&%s, %s)", type = types.i64 },
  reserve = { c = "HD_TRY(hd_call_workspace(call, %s, %s, &%s))", writes = { 3 } },
  run_loop = { c = "hd_run(call, &%s, %s, &%s, %*)", type = types.status },
}
