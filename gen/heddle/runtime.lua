-- The runtime as it is vendored: the sources in the folders of runtime/, joined.
local amalgamation = require("heddle.emit.amalgamation")
local files = require("heddle.files")
local paths = require("heddle.paths")
local text = require("heddle.emit.text")

local runtime = {}

local SOURCE_KINDS = { h = true, c = true, cuh = true, cu = true }

-- The runtime files of earlier releases, which DIR/*.c would build beside today's.
local RETIRED = [[
  hd_access.c hd_array.c hd_call.c hd_call.h hd_complex.h hd_copy.c hd_copy.cuh hd_cpu.c hd_cpu.h hd_cpu_math.h
  hd_device.h hd_device_cuda.cu hd_dlpack.c hd_driver.h hd_elements.c hd_fortran.c hd_fortran.h hd_gpu.cuh
  hd_gpu_launch.cuh hd_gpu_league.cuh hd_gpu_product.cuh hd_gpu_reduce.cuh hd_gpu_scan.cuh hd_gpu_space.cuh
  hd_gpu_stage.cuh hd_gpu_team.cuh hd_grid.c hd_grid.h hd_grid_file.c hd_halo.c hd_halo.h hd_halo_plan.c hd_internal.h
  hd_memory.c hd_npy.c hd_npy.h hd_npy_header.c hd_order.c hd_overlap.c hd_queue.c hd_reference.h hd_scalar.h
  hd_shape.c hd_simd.h hd_simd_avx2.h hd_simd_avx512.h hd_simd_generic.h hd_simd_groups.h hd_simd_math.h
  hd_simd_math_constants.h hd_simd_math_functions.h hd_simd_neon.h hd_simd_types.h hd_status.c hd_storage.c
  hd_transfer.c hd_typed.h
]]

local released = {}
for name in RETIRED:gmatch("%S+") do released[name] = true end
for _, name in ipairs(amalgamation.NAMES) do released[name] = true end

---Whether this release or an earlier one writes a runtime file of this name.
---@param name string
---@return boolean
function runtime.has_file(name)
  return released[name] == true
end

---@return RuntimeSource[]
local function read_sources()
  local sources = {}
  for _, folder in ipairs(files.list(paths.runtime)) do
    for _, name in ipairs(files.list(files.join(paths.runtime, folder))) do
      if SOURCE_KINDS[name:match("%.(%a+)$")] then
        local path = files.join(folder, name)
        table.insert(sources, { path = path, text = assert(files.read(files.join(paths.runtime, path))) })
      end
    end
  end
  assert(#sources > 0, "the runtime is missing from " .. paths.runtime)
  return sources
end

---@return GeneratedFile[]
function runtime.files()
  local joined = amalgamation.join(read_sources())
  for _, file in ipairs(joined) do file.text = ("/* %s */\n"):format(text.banner()) .. file.text end
  return joined
end

return runtime
