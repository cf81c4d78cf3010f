-- What CUDA kernels and their entries ask of CUDA and of the runtime's device headers. ir/simt.lua builds the usual
-- ones.
local types = require("heddle.ir.types")

local bool, i32, i64, u32 = types.bool, types.i32, types.i64, types.u32
local bytes, shape = types.foreign("char *"), types.foreign("hd_shape")
local PRODUCT, RESIDENT, STAGE = "hd_gpu_product.cuh", "hd_gpu_resident.cuh", "hd_gpu_stage.cuh"

---@type table<string, Intrinsic>
return {
  -- Where a thread stands.
  thread_in_block = { c = "threadIdx.x", type = u32 },
  block_size = { c = "blockDim.x", type = u32 },
  block_in_row = { c = "blockIdx.x", type = u32 },
  blocks_in_row = { c = "gridDim.x", type = u32 },
  block_in_grid = { c = "hd_block()", type = i64 },
  thread_in_grid = { c = "hd_thread()", type = i64 },

  -- Numbering a nest through.
  saturated_product = { c = "hd_times(%s, %s)", type = i64 },
  pieces = { c = "hd_pieces(%s, %s)", type = i64 },
  divide_by = { c = "hd_divide_by(%s, %s)", type = types.foreign("hd_divisor") },
  quotient = { c = "hd_quotient(%s, %s)", type = i64 },
  add_distance = { c = "hd_add_distance(%s, %s, %s)", type = i32, pure = true },
  near_rem = { c = "hd_near_rem<%T>(%s, %s)", type = i64, pure = true },
  near_mod = { c = "hd_near_mod<%T>(%s, %s)", type = i64, pure = true },
  patch_width = { c = "hd_patch_width(%s, %s)", type = i64 },
  bands = { c = "hd_bands(%s, %s, %s)", type = i64 },

  -- Kernels with an index type.
  narrow_quotient = { c = "hd_quotient_index(%s, %s)" },
  min_with_step = { c = "hd_min_with_step<%T>(%*)" },
  unsigned_quotient = { c = "hd_unsigned_quotient<%T>(%*)" },
  is_within = { c = "hd_is_within(%s, %s)", type = bool },
  index_forms = { c = "HD_INDEX_FORMS(%s, %s)", type = types.symbol },
  narrow_form = { c = "%s<int32_t>", type = types.symbol },

  -- Memory.
  is_aligned = { c = "hd_is_aligned(%s, %s)", type = bool },
  load_run = { c = "hd_load_run<%s>(%*)" },
  store_run = { c = "hd_store_run(%*)", stores = true },
  store_whole_run = { c = "hd_store_whole_run(%*)", stores = true },
  least_in_warp = { c = "hd_least_in_warp(%s)", type = i64 },
  byte_at = { c = "&%s[%s]", type = bytes },
  pointee = { c = "*%s" },
  shared_memory = { c = "hd_shared_scratch()", type = bytes },
  block_scratch = { c = "hd_block_scratch(%s, %s)", type = bytes },
  scratch_after = { c = "hd_scratch_after(%s, %s, %s)", type = i64 },
  own_array = { c = "hd_own(%*)", type = bytes },
  shared_copies = { c = "hd_shared_copies(%s, %s)", type = i64 },
  by_value = { c = "hd_by_value<%s>(%s)" },
  fetch = { c = "hd_fetch<%s>(%*)", stores = true, needs = STAGE },
  close_fetches = { c = "hd_close_fetches()", needs = STAGE },
  await_fetches = { c = "hd_await_fetches<%s>()", needs = STAGE },
  fetch_slabs = { c = "hd_slabs<%s, %s, %s, %s>::fetch(%*)", stores = true, needs = STAGE },
  store_slabs = { c = "hd_slabs<%s, %s, %s, %s>::store(%*)", stores = true, needs = STAGE },

  -- Barriers and collectives; a first operand in angle brackets is the number of threads.
  block_barrier = { c = "__syncthreads()" },
  any_in_block = { c = "__syncthreads_or(%s)", type = bool },
  group_barrier = { c = "hd_barrier<%s>()" },
  keep_branch = { c = "HD_KEEP_BRANCH" },
  gpu_prefetch = { c = "hd_gpu_prefetch(%s)", hint = true },
  group_reduce = { c = "hd_reduce<%s>(%s)" },
  warp_sum = { c = "hd_warp_sum(%s)" },
  group_broadcast = { c = "hd_broadcast<%s>(%s, %s)" },
  group_scan = { c = "hd_scan<%s>(%s)", writes = { 2 } },
  group_scan_with_total = { c = "%s = hd_scan<%s>(%s)", writes = { 1, 3 } },
  group_count = { c = "hd_scan<%s, true>(%s)", writes = { 2 } },
  group_count_with_total = { c = "%s = hd_scan<%s, true>(%s)", writes = { 1, 3 } },
  grid_reduce = { c = "hd_reduce_grid<%s>(%*)" },
  leave_part = { c = "hd_leave_part<%s>(%*)" },
  scan_tile = { c = "hd_scan_tile<%s>(%s, %s)", stores = true },
  join_in_block = { c = "hd_join_in_block(%s, %s)", writes = { 1 } },
  join_blocks = { c = "%s = hd_join_blocks(%*)", writes = { 1, 2 } },
  defer = { c = "%s.defers(%s, %s, true)", stores = true },
  announce_backlog = { c = "%s.announce(%s)", stores = true },
  await_backlog = { c = "if (!%s.is_complete(%s)) return", stores = true },
  pool = { c = "hd_pool(%s)", type = types.foreign("hd_pool") },
  of_owner = { c = "hd_of_owner(%s, %s)" },
  pool_is_whole = { c = "if (!%s.is_whole()) return", follows_failure = true },
  join_carry = { c = "%s.join(%s)", writes = { 1 } },
  carry_of = { c = "%T{%*}" },
  method = { c = "%s.%s(%*)" },

  -- Resident launches. A thread leaves the kernel at a meeting if another has failed.
  can_reside = { c = "hd_can_reside(call)", type = bool, needs = RESIDENT },
  grid_barrier = { c = "if (!hd_grid_barrier(%s)) return", writes = { 1 }, needs = RESIDENT },
  grid_total = { c = "if (!hd_grid_total<%s>(%s, %s)) return", writes = { 2, 3 }, needs = RESIDENT },
  gpu_launch_resident = { c = "HD_TRY(hd_launch_resident(%*))", stores = true, needs = RESIDENT },

  -- Products.
  lane_row = { c = "hd_lane_row()", type = i32, needs = PRODUCT },
  lane_column = { c = "hd_lane_column()", type = i32, needs = PRODUCT },
  tensor_row = { c = "hd_tensor_row()", type = i32, needs = PRODUCT },
  tensor_column = { c = "hd_tensor_column()", type = i32, needs = PRODUCT },
  tensor_product = { c = "hd_tensor_product<%s, %s, %s, %s>(%*)", stores = true, needs = PRODUCT },
  load_operands = { c = "%s.load(%*)", writes = { 1 }, needs = PRODUCT },
  add_operands = { c = "%s.add_to(%*)", stores = true, needs = PRODUCT },
  tiling_cost = { c = "hd_tiling_cost(%*)", type = types.f64, needs = PRODUCT },
  part_depth = { c = "hd_part_depth(%*)", type = i64, needs = PRODUCT },

  -- The shape of a launch.
  shape = { c = "hd_shape{%s, %s, %s}", type = shape },
  device_threads = { c = "hd_device_threads(%s)", type = i64 },
  thread_each = { c = "hd_thread_each(%*)", type = shape },
  at_most = { c = "hd_at_most(%s, %s)", type = shape },
  fill_device = { c = "hd_fill_device(%s, %s)", type = shape },
  in_waves = { c = "hd_in_waves(%*)", type = shape },
  fit_reduction = { c = "hd_fit_reduction(%s, %s)", type = shape },
  fit_copies = { c = "hd_fit_copies(%*)", type = shape },
  fit_scan = { c = "hd_scan_launch(%s)", type = shape },
  result_of = { c = "hd_result_of(%s)" },

  -- Calls that return from the entry if they fail. The first operand is the call.
  gpu_launch = { c = "HD_TRY(hd_launch(%*))", stores = true },
  gpu_launch_tiles = { c = "HD_TRY(hd_launch_tiles(%*))", stores = true, needs = PRODUCT },
  gpu_launch_scan = { c = "HD_TRY(hd_launch_scan(%*))", stores = true },
  gpu_workspace = { c = "HD_TRY(hd_workspace(%s, %s, %s, &%s))", writes = { 4 } },
  gpu_result = { c = "HD_TRY(hd_result(%s, &%s, %s))", writes = { 2 } },
  gpu_copy = { c = "HD_TRY(hd_copy_local(%*))", stores = true },
  gpu_wait = { c = "HD_TRY(hd_call_wait(%s))" },
  await_reduction = { c = "HD_TRY(hd_await(%*))" },
  join_parts = { c = "HD_TRY(hd_launch_join(%*))", stores = true },
  renew_counters = { c = "HD_TRY(hd_renew_counters(%s))" },
  prepare_reduction = { c = "HD_TRY(hd_prepare_reduction(%*))", writes = { 4 } },
  prepare_league = { c = "HD_TRY(hd_prepare_league(%*))", writes = { 6, 7 } },
  rows_for_waves = { c = "hd_rows_for_waves(call, %*)", type = i64 },
  league_shared_bytes = { c = "hd_league_shared_bytes(call)", type = i64 },
  prepare_locals = { c = "HD_TRY(hd_prepare_locals(%*))", writes = { 2, 6 } },
  prepare_slices = { c = "HD_TRY(hd_prepare_slices(%*))", writes = { 7 } },
  prepare_backlog = { c = "HD_TRY(hd_prepare_backlog(%*))", writes = { 6 } },
  prepare_pools = { c = "hd_prepare_pools(%*)", writes = { 2, 6 } },
  waive_backlog = { c = "hd_waive_backlog(%*)", writes = { 4 } },
  row_sizes = { c = "hd_call_row_sizes(call, %s)", type = types.foreign("hd_row_sizes") },
}
