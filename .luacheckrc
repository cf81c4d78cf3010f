std = "lua54"
max_line_length = 120
exclude_files = { "build" }

stds.heddle = {
  read_globals = {
    "array", "bundle", "constants", "exports", "func", "kernel", "record", "reducer", "team", "tile", "use",
  },
}

for _, specs in ipairs { "specs", "bench", "templates", "tests" } do
  files[specs] = { std = "+heddle" }
end
files["tests/**/*_spec.lua"] = { std = "+busted" }
