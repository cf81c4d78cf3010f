-- What the text of a kernel, func or record may take. docs/limits.md states the same figures.
return {
  arguments = 256,
  used_arguments = 1024,
  nesting = 64,
  parentheses = 200,
  operators = 2000,
  branches = 500,
  expansion = 100000,
  fixed_elements = 1 << 20,
  range = 1 << 62,
  record_members = 1024,
  bundle_members = 4096,
  type_depth = 16,
  tile_view_lanes = 4096,
  local_bytes = 1 << 56,
  scratch_bytes = 1 << 40,
}
