rockspec_format = "3.0"
package = "heddle"
version = "dev-1"

-- For `luarocks make`, which installs the checkout or the unpacked tarball that it is run in.
source = { url = "file://." }

description = {
  summary = "Generates C11 and CUDA for array kernels from one spec",
}

dependencies = { "lua >= 5.4, < 5.5", "lpeg >= 1.0", "argparse >= 0.7", "luafilesystem >= 1.8" }

-- The command finds gen/, templates/ and runtime/ in the rock's own folder.
build = {
  type = "none",
  install = { bin = { heddle = "gen/heddle.lua" } },
  copy_directories = { "gen", "templates", "runtime", "docs" },
}
