-- What a spec's Lua and its declarations may take. docs/limits.md states the same figures.
return {
  file_bytes = 4 << 20,
  text_bytes = 1 << 20,
  seconds = 5,
  memory_bytes = 256 << 20,
  use_depth = 32,
  declarations = 20000,
  name_length = 200,
  table_elements = 1 << 20,
  rank = 8,
  tile_lanes = 1024,
  team_members = 1024,
}
