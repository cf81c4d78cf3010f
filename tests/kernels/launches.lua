-- Kernels whose loops share launches. launches.c gives each small calls, which do, and large ones, which do not.
array "Grid" { type = "f64", rank = 2 }
array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
array "Lists" { type = "Ints", rank = 1 }

kernel "by_region" { args = "Vec p, const Lists zones, out i64 count", body = [=[
  count = 0;
  for (r in zones) {
    forall (k in zones[r]) p[zones[r][k]] += r + 1;
    count += zones[r].size;
  }
]=] }

-- The second loop reads what the first wrote, and so fills the corners.
func "mirror" { args = "Grid f, f64 sign", body = [=[
  forall (j in 1..f.extent(1)) f[0, j] = sign * f[1, j];
  forall (i in f.axis(0)) f[i, 0] = sign * f[i, 1];
]=] }

kernel "borders" { args = "Grid a, Grid b, Grid c, Grid d, Grid e, f64 s, f64 t", body = [=[
  mirror(a, s);
  mirror(b, t);
  forall (i in e.axis(0)) e[i, 0] = i;
  mirror(c, s);
  mirror(d, t);
]=] }

-- Any of these may be one array.
kernel "step_all" { args = "Vec a, Vec b, Vec c, Vec d, f64 s, f64 t", body = [=[
  forall (i in a) a[i] = 2 * a[i] + s;
  forall (i in b) b[i] = 2 * b[i] + t;
  forall (i in c) c[i] = 2 * c[i] + t;
  forall (i in d) d[i] = 2 * d[i] + s;
]=] }

-- Two turns are too few to stay on the GPU.
kernel "copy_edges" { args = "Grid u", body = [=[
  f64 v[u] = u;
  for (t in 0..2) {
    forall (j in v.axis(1)) v[1, j] += 1;
    forall (j in v.axis(1)) v[0, j] = v[1, v.extent(1) - 1 - j];
    swap(u, v);
  }
]=] }
