-- Stencils in a loop over time steps.
use "types.lua"

---Declares a kernel, and a twin that time_loops.schedule runs one loop at a time.
local function program(name)
  return function(fields)
    kernel(name)(fields)
    kernel(name .. "_apart")(fields)
  end
end

program "jacobi2" {
  doc = "Sweeps of the 5-point mean. The outer layer is held fixed.",
  args = "Grid u, i64 steps",
  body = [=[
    f64 v[u] = u;
    for (t in 0..steps) {
      forall (i, j in u.interior(1)) v[i, j] = 0.2 * (u[i, j] + u[i, j - 1] + u[i, j + 1] + u[i - 1, j] + u[i + 1, j]);
      swap(u, v);
    }
  ]=],
}

program "jacobi3" {
  doc = "Sweeps of a damped 7-point mean. The outer layer is held fixed.",
  args = "Volume u, i64 steps",
  body = [=[
    f64 v[u] = u;
    for (t in 0..steps) {
      forall (k, i, j in u.interior(1))
        v[k, i, j] = 0.14 * (u[k, i, j] + u[k, i, j - 1] + u[k, i, j + 1] + u[k, i - 1, j] + u[k, i + 1, j] +
                             u[k - 1, i, j] + u[k + 1, i, j]);
      swap(u, v);
    }
  ]=],
}

program "wave" {
  doc = "An acoustic wave, of eighth order in space. u is the present, v the step before, c is (speed * dt / dx)^2.",
  with = { w = { -205 / 72, 8 / 5, -1 / 5, 8 / 315, -1 / 560 } },
  args = "Cube u, Cube v, const Cube c, i64 steps",
  body = [=[
    for (t in 0..steps) {
      forall (i, j, k in u.interior(4)) {
        f32 lap = 3 * w[0] * u[i, j, k];
        for (r in 1..5)
          lap += w[r] * (u[i - r, j, k] + u[i + r, j, k] + u[i, j - r, k] + u[i, j + r, k] +
                         u[i, j, k - r] + u[i, j, k + r]);
        v[i, j, k] = 2 * u[i, j, k] - v[i, j, k] + c[i, j, k] * lap;
      }
      swap(u, v);
    }
  ]=],
}
