-- Heat diffusion in a cube with walls at zero, for any number of processes.
-- A process holds its block and one layer of ghosts in global indices, so no kernel knows of the others.
array "Field" { type = "f64", rank = 3, offset = true }

func "mode" {
  args = "i64 i, i64 j, i64 k, f64 h",
  returns = "f64",
  body = [=[ return sin(pi * h * (i + 1)) * sin(pi * h * (j + 1)) * sin(pi * h * (k + 1)); ]=],
}

kernel "heat_start" {
  doc = "Sets the block to the slowest mode of the unit cube, for cells of width h.",
  args = "Field u, f64 h",
  body = [=[ forall (i, j, k in u.interior(1)) u[i, j, k] = mode(i, j, k, h); ]=],
}

kernel "heat_step" {
  doc = "One time step from u into v, where c is the step over the square of the cell width.",
  args = "Field v, const Field u, f64 c",
  body = [=[
    forall (i, j, k in u.interior(1))
      v[i, j, k] = u[i, j, k] + c * (u[i - 1, j, k] + u[i + 1, j, k]
                                   + u[i, j - 1, k] + u[i, j + 1, k]
                                   + u[i, j, k - 1] + u[i, j, k + 1] - 6 * u[i, j, k]);
  ]=],
}

kernel "heat_error" {
  doc = "The block's largest distance from the exact solution at time t.",
  args = "const Field u, f64 h, f64 t, out f64 error",
  body = [=[
    const f64 decay = exp(-3 * pi * pi * t);
    error = max(abs(u[i, j, k] - decay * mode(i, j, k, h)) for i, j, k in u.interior(1));
  ]=],
}
