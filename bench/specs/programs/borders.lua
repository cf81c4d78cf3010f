-- Many small loops, on the members of a bundle.
use "types.lua"

---Declares a kernel, and a twin that borders.schedule runs one loop at a time.
local function program(name)
  return function(fields)
    kernel(name)(fields)
    kernel(name .. "_apart")(fields)
  end
end

-- The last two loops read what the first two wrote, and so fill the corners.
func "mirror_sides" {
  args = "Grid f",
  body = [=[
    const i64 n = f.extent(0), m = f.extent(1);
    forall (d in 0..2, j in 2..m - 2) f[1 - d, j] = f[2 + d, j];
    forall (d in 0..2, j in 2..m - 2) f[n - 2 + d, j] = f[n - 3 - d, j];
    forall (i in 0..n, d in 0..2) f[i, 1 - d] = f[i, 2 + d];
    forall (i in 0..n, d in 0..2) f[i, m - 2 + d] = f[i, m - 3 - d];
  ]=],
}

local members, calls = {}, {}
for k = 1, 30 do
  members[k], calls[k] = ("Grid f%d;"):format(k), ("mirror_sides(all.f%d);"):format(k)
end
bundle "Fields" (table.concat(members, " "))

program "borders" {
  doc = "Fills the two outer layers of 30 fields with the mirror image of the next two.",
  args = "Fields all",
  body = table.concat(calls, "\n"),
}
