-- The one loop that solver.f90 hands to Heddle: a Jacobi sweep for Poisson's equation. The array type matches
-- Fortran's own: first index fastest, with the program's lower bounds.
array "Grid" { type = "f64", rank = 2, layout = "left", offset = true }

kernel "sweep" {
  doc = "One Jacobi sweep from u into v, over the cells of f. Gives the largest change.",
  args = "Grid v, const Grid u, const Grid f, f64 h2, out f64 change",
  body = [=[
    change = 0;
    forall (i, j in f) reduce(max: change) {
      const f64 next = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] + h2 * f[i, j]);
      v[i, j] = next;
      change = max(change, abs(next - u[i, j]));
    }
  ]=],
}
