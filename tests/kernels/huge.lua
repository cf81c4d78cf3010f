-- More elements than a 32-bit index can count.
array "Cube" { type = "u8", rank = 3 }

kernel "mark_last" {
  args = "Cube c, out i64 total",
  body = [=[
    forall (i, j, k in c) c[i, j, k] = i + j + k == c.extent(0) + c.extent(1) + c.extent(2) - 3 ? 7 : 1;
    total = sum(c[i, j, k] for i, j, k in c);
  ]=],
}
