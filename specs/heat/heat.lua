-- Heat diffusion in a cube whose walls are held at zero, by explicit steps.
-- The grid is in Fortran's order, and has one layer of wall cells on each side.
array "Field" { type = "f64", rank = 3, layout = "left", offset = true }

func "mode" {
  args = "i64 i, i64 j, i64 k, f64 h",
  returns = "f64",
  body = [=[ return sin(pi * h * i) * sin(pi * h * j) * sin(pi * h * k); ]=],
}

kernel "heat_start" {
  doc = "Sets the interior to the slowest mode of the unit cube, for cells of width h.",
  args = "Field u, f64 h",
  body = [=[ forall (i, j, k in u.interior(1)) u[i, j, k] = mode(i, j, k, h); ]=],
}

kernel "heat_run" {
  doc = "Advances u by some time steps, where c is the step over the square of the cell width.",
  args = "Field u, f64 c, i64 steps",
  body = [=[
    f64 v[u] = u;
    for (t in 0..steps) {
      forall (i, j, k in u.interior(1))
        v[i, j, k] = u[i, j, k] + c * (u[i - 1, j, k] + u[i + 1, j, k]
                                     + u[i, j - 1, k] + u[i, j + 1, k]
                                     + u[i, j, k - 1] + u[i, j, k + 1] - 6 * u[i, j, k]);
      swap(u, v);
    }
  ]=],
}

kernel "heat_copy" {
  doc = "Reads and writes each cell once, which is the least that a loop of one step can do.",
  args = "Field v, const Field u",
  body = [=[ forall (i, j, k in u) v[i, j, k] = u[i, j, k]; ]=],
}

kernel "heat_error" {
  doc = "The largest distance from the exact solution at time t, in which the mode only decays.",
  args = "const Field u, f64 h, f64 t, out f64 error",
  body = [=[
    const f64 decay = exp(-3 * pi * pi * t);
    error = max(abs(u[i, j, k] - decay * mode(i, j, k, h)) for i, j, k in u.interior(1));
  ]=],
}
