-- What a kernel's public function and its drivers ask of hd_call.h and hd_driver.h. Each has its `hd_call *` in a
-- variable named `call`.
local types = require("heddle.ir.types")

local QUEUED = "hd_gpu_queued.cuh"

---@type table<string, Intrinsic>
return {
  open_call = { c = "HD_TRY(hd_call_open(%*))", writes = { 1, 4 } },
  refuse_overlap = { c = "HD_TRY(hd_call_disjoint(call, %s))" },
  begin_call = { c = "HD_TRY(hd_call_begin(call))" },
  end_call = { c = "hd_call_end(call, %s)", type = types.status },
  on_host_alone = { c = "call->plain", type = types.bool },
  on_gpu = { c = "hd_call_on_gpu(call)", type = types.bool },
  wait = { c = "HD_TRY(hd_call_wait(call))" },
  -- Its operands are the first and last index, the lower bound and extent, the site and the dimension.
  check_indices = { c = "HD_TRY(HD_CHECK_INDICES(call, %5, %6, %1, %2, %3, %4))" },
  driver_index = { c = "HD_DRIVER_INDEX(%*)", type = types.i64 },
  driver_divisor = { c = "HD_DRIVER_DIVISOR(%T, %*)" },
  indices_fit = { c = "HD_INDICES_FIT(%*)", type = types.bool },
  host_rows = { c = "hd_call_rows(call, %s)", type = types.address },
  operands_apart = { c = "hd_call_is_apart(call)", type = types.bool },
  operand_data = { c = "hd_data(&%s)", type = types.address },
  drive = { c = "HD_DRIVE(call, %s, %s, &%s)", type = types.status },
  drive_host = { c = "%s(call, &%s)", type = types.status },
  -- The statement only marks a driver: its loops share a region if at least so many are large.
  share_region = { c = "share_region(%s)" },
  drive_given = { c = "%s(call, %s)", type = types.status },
  drive_in_region = { c = "hd_share_region(call, %s, %s, %s, &%s)", type = types.status },
  local_memory = { c = "HD_TRY(hd_call_local(call, %s, (size_t)%s, &%s))", writes = { 3 } },
  spare_memory = { c = "%s = %s ? hd_call_spare(call, %s, (size_t)%s) : NULL", writes = { 1 }, needs = "hd_tiling.h" },
  as_if_bytes = { c = "HD_AS_IF_BYTES(%s)", type = types.f64, pure = true, needs = "hd_tiling.h" },
  time_bands = { c = "hd_time_bands(%*)", type = types.i64, needs = "hd_tiling.h" },
  sort = { c = "HD_TRY(hd_sort(call, &%s))", needs = "hd_sort.h" },
  gpu_sort = { c = "HD_TRY((hd_gpu_sort<%s, %s>(call, &%s)))", needs = "hd_gpu_sort.cuh" },
  print = { c = "hd_print(%*)", needs = "hd_print.h", prints = true },
  gpu_print = { c = "hd_print(fault, %*)", needs = "hd_gpu_print.cuh", prints = true },
  open_printing = { c = "HD_TRY(hd_print_open(call))", needs = "hd_print.h" },
  launch = { c = "HD_TRY(hd_launched(call, %s(call, &%s)))", writes = { 2 } },
  launch_alone = { c = "hd_launched(call, %s(call, %s))", type = types.status },

  -- Queued loops. A step reports through the fault record, which only launches that may fail are given.
  steps_so_far = { c = "hd_steps_so_far(call)", type = types.i64, needs = QUEUED },
  next_step = { c = "hd_next_step(call)", type = types.i64, needs = QUEUED },
  follow_steps = { c = "HD_TRY(hd_follow_steps(call, %s))", needs = QUEUED },
  has_stopped = { c = "hd_has_stopped(call, %s)", type = types.bool, needs = QUEUED },
  loop_has_failed = { c = "hd_has_failed(fault)", type = types.bool, fails = true },
  pass_step = { c = "hd_pass_step(fault, %s)", fails = true, needs = QUEUED },
  stop_at_step = { c = "hd_stop_at_step(fault, %s)", fails = true, needs = QUEUED },
  grid_join = { c = "%s = hd_join_grid<%s>(%*)", writes = { 1, 3 } },
  post_result = { c = "%s.result->write(%s)" },
  pointer_bits = { c = "(uintptr_t)%s", type = types.u64, pure = true },
  pointer_from_bits = { c = "(%T)%s", pure = true },
}
