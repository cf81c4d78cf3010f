-- Ranks, layouts, index types, lower bounds and fixed extents; stencils and changes of layout.
local layouts = { "left", "right", "strided" }
local index_types = { "i64", "u64", "i32", "u32" }

for rank = 1, 8 do
  local indices, label = {}, "0"
  for d = 1, rank do
    indices[d] = "i" .. d
    label = ("(%s) * 10 + i%d"):format(label, d)
  end
  local list = table.concat(indices, ", ")
  kernel("label" .. rank) {
    with = {
      Box = array("Box" .. rank) {
        type = "i64", rank = rank, layout = layouts[rank % 3 + 1], index = index_types[rank % 4 + 1], offset = true,
      },
    },
    args = "Box a",
    body = ("forall (%s in a) a[%s] += %s;"):format(list, list, label),
  }
end

for _, layout in ipairs(layouts) do
  local Field = array("Field_" .. layout) { type = "f64", rank = 3, layout = layout, offset = true }
  kernel("smooth_" .. layout) {
    with = { Field = Field },
    args = "Field v, const Field u",
    body = [=[
      forall (i, j, k in u.interior(1))
        v[i, j, k] = u[i - 1, j, k] + 2 * u[i + 1, j, k] + 3 * u[i, j - 1, k] + 4 * u[i, j + 1, k]
                   + 5 * u[i, j, k - 1] + 6 * u[i, j, k + 1] - 7 * u[i, j, k] + 8 * u[i + 1, j - 1, k + 1];
    ]=],
  }
end

kernel "to_left3" {
  args = "Field_left dst, const Field_right src",
  body = [=[ forall (i, j, k in dst) dst[i, j, k] = src[i, j, k]; ]=],
}

kernel "rotate_axes" {
  args = "Field_right dst, const Field_right src",
  body = [=[ forall (i, j, k in dst) dst[i, j, k] += 2 * src[k, i, j]; ]=],
}

for _, type in ipairs { "f64", "f32", "i16" } do
  kernel("to_left_" .. type) {
    with = {
      Left = array("Left_" .. type) { type = type, rank = 2, layout = "left" },
      Right = array("Right_" .. type) { type = type, rank = 2 },
    },
    args = "Left dst, const Right src",
    body = [=[ forall (i, j in dst) dst[i, j] = src[i, j]; ]=],
  }
end

kernel "add_transpose" {
  args = "Right_f64 c, const Right_f64 a",
  body = [=[ forall (i, j in c) c[i, j] = a[i, j] + 2 * a[j, i] + i; ]=],
}

kernel "number_flat" {
  args = "Left_f64 a, Right_f64 b",
  body = [=[
    forall (p in 0..a.size) a.flat[p] = p;
    forall (p in 0..b.size) b.flat[p] = p;
  ]=],
}

array "Points" { type = "f32", shape = { "*", 3 } }
array "Columns" { type = "f32", shape = { 3, "*" }, layout = "left" }
array "Blocks" { type = "i32", shape = { 2, "*", 5 } }
array "Table" { type = "i32", shape = { 2, 5 } }

kernel "short_extents" {
  args = "Columns c, const Points p",
  body = [=[ forall (n, d in p) c[d, n] = p[n, (d + 1) % 3] + d; ]=],
}

kernel "product_range" {
  args = "Blocks b, const Table t",
  body = [=[ forall (n in b.axis(1), r, c in t) b[r, n, c] = t[r, c] * n; ]=],
}
