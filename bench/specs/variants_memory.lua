-- The memory-bound benchmark kernels, each under other names, with its operands reordered, and with a term added.
use "stream.lua"
use "heat.lua"
use "layout.lua"

kernel "blend" {
  args = "Vec_f64 mix, const Vec_f64 ground, const Vec_f64 tint, f64 amount",
  body = [=[ forall (pixel in mix) mix[pixel] = ground[pixel] + amount * tint[pixel]; ]=],
}

kernel "triad_reordered" {
  args = "Vec_f64 a, const Vec_f64 b, const Vec_f64 c, f64 s",
  body = [=[ forall (i in 0..c.size) a[i] = c[i] * s + b[i]; ]=],
}

kernel "triad_added" {
  args = "Vec_f64 a, const Vec_f64 b, const Vec_f64 c, f64 s, const Vec_f64 d",
  body = [=[ forall (i in a) a[i] = b[i] + s * c[i] + d[i]; ]=],
}

kernel "invoice" {
  args = "const Vec_f64 price, const Vec_f64 quantity, out f64 due",
  body = [=[ due = sum(price[item] * quantity[item] for item); ]=],
}

kernel "dot_reordered" {
  args = "const Vec_f64 x, const Vec_f64 y, out f64 result",
  body = [=[
    result = 0;
    forall (i in y) reduce(+: result) result += y[i] * x[i];
  ]=],
}

kernel "dot_added" {
  args = "const Vec_f64 x, const Vec_f64 y, out f64 result, const Vec_f64 d",
  body = [=[ result = sum(x[i] * y[i] + d[i] * d[i] for i); ]=],
}

kernel "relax" {
  args = "Field after, const Field now, f64 rate",
  body = [=[
    forall (x, y, z in now.interior(1))
      after[x, y, z] = now[x, y, z] + rate * (now[x - 1, y, z] + now[x + 1, y, z] + now[x, y - 1, z] + now[x, y + 1, z]
                                            + now[x, y, z - 1] + now[x, y, z + 1] - 6 * now[x, y, z]);
  ]=],
}

kernel "heat_reordered" {
  args = "Field v, const Field u, f64 c",
  body = [=[
    forall (i, j, k in v.interior(1))
      v[i, j, k] = (u[i, j, 1 + k] - u[i, j, k] * 6 + u[i, j - 1, k] + u[1 + i, j, k]
                  + u[i, j, k - 1] + u[i - 1, j, k] + u[i, 1 + j, k]) * c + u[i, j, k];
  ]=],
}

kernel "heat_added" {
  args = "Field v, const Field u, f64 c, const Field d",
  body = [=[
    forall (i, j, k in u.interior(1))
      v[i, j, k] = u[i, j, k] + c * (u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                                   + u[i, j, k - 1] + u[i, j, k + 1] - 6 * u[i, j, k]) + d[i, j, k];
  ]=],
}

kernel "for_fortran" {
  args = "Left2 theirs, const Right2 ours",
  body = [=[ forall (row, column in theirs) theirs[row, column] = ours[row, column]; ]=],
}

kernel "to_left_reordered" {
  args = "Left2 dst, const Right2 src",
  body = [=[ forall (j in src.axis(1), i in src.axis(0)) dst[i, j] = src[i, j]; ]=],
}

kernel "to_left_added" {
  args = "Left2 dst, const Right2 src, const Left2 d",
  body = [=[ forall (i, j in dst) dst[i, j] = src[i, j] + d[i, j]; ]=],
}
