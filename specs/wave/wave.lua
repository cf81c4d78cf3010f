-- An acoustic wave in a periodic cube, eighth order in space and second in time.
local RADIUS = 4

-- The central difference of order 2 * radius for the second derivative: the centre's weight, then each pair's.
local function second_derivative(radius)
  local weights, ratio = { 0 }, 1
  for k = 1, radius do
    ratio = -ratio * (radius - k + 1) / (radius + k)
    weights[k + 1] = -2 * ratio / k ^ 2
    weights[1] = weights[1] - 2 * weights[k + 1]
  end
  return weights
end

constants { RADIUS = RADIUS, w = second_derivative(RADIUS) }

-- Cells count from 0, and RADIUS layers of ghosts lie around them.
array "Pressure" { type = "f64", rank = 3, offset = true }

kernel "wave_step" {
  doc = "Replaces the field before u with the one after it. courant is speed times time step over cell width.",
  args = "Pressure other, Pressure u, f64 courant",
  body = [=[
    const i64 n = u.extent(0) - 2 * RADIUS;
    require(n >= RADIUS); // or some ghosts would be copied from other ghosts
    forall (g in 0..RADIUS, a in 0..n, b in 0..n) {
      u[-1 - g, a, b] = u[n - 1 - g, a, b];
      u[a, -1 - g, b] = u[a, n - 1 - g, b];
      u[a, b, -1 - g] = u[a, b, n - 1 - g];
      u[n + g, a, b] = u[g, a, b];
      u[a, n + g, b] = u[a, g, b];
      u[a, b, n + g] = u[a, b, g];
    }
    forall (i, j, k in u.interior(RADIUS)) {
      f64 laplacian = 3 * w[0] * u[i, j, k];
      for (r in 1..RADIUS + 1)
        laplacian += w[r] * (u[i - r, j, k] + u[i + r, j, k] + u[i, j - r, k] + u[i, j + r, k]
                           + u[i, j, k - r] + u[i, j, k + r]);
      other[i, j, k] = 2 * u[i, j, k] - other[i, j, k] + courant * courant * laplacian;
    }
  ]=],
}
