-- Gas dynamics, structures, radiation, terrain and sound.
use "../suite/types.lua"

record "Gas" [=[ f64 mass, momentum, energy; ]=]
array "Tube" { type = "Gas", rank = 1 }

kernel "hll_flux" {
  doc = "The flux through each face of a tube of gas, by the HLL Riemann solver.",
  args = "Tube flux, const Tube cell",
  body = [=[
    forall (i in flux) {
      const Gas l = cell[i], r = cell[i + 1];
      const f64 ul = l.momentum / l.mass, ur = r.momentum / r.mass;
      const f64 pl = 0.4 * (l.energy - 0.5 * l.momentum * ul), pr = 0.4 * (r.energy - 0.5 * r.momentum * ur);
      const f64 cl = sqrt(1.4 * pl / l.mass), cr = sqrt(1.4 * pr / r.mass);
      const f64 a = min(ul - cl, ur - cr, 0), b = max(ul + cl, ur + cr, 0), share = 1 / (b - a);
      flux[i] = Gas(share * (b * l.momentum - a * r.momentum + a * b * (r.mass - l.mass)),
        share * (b * (l.momentum * ul + pl) - a * (r.momentum * ur + pr) + a * b * (r.momentum - l.momentum)),
        share * (b * ul * (l.energy + pl) - a * ur * (r.energy + pr) + a * b * (r.energy - l.energy)));
    }
  ]=],
}

array "Corners" { type = "i32", shape = { "*", 4 } }
array "Stiffness" { type = "f64", shape = { "*", 4, 4 } }

kernel "tetrahedra" {
  doc = "Applies each element's matrix to its corners, and adds the result to the nodes.",
  args = "Vec y, const Vec x, const Corners corner, const Stiffness k",
  body = [=[
    forall (e in corner.axis(0))
      for (a in 0..4) y[corner[e, a]] += sum(k[e, a, b] * x[corner[e, b]] for b);
  ]=],
}

kernel "photons" {
  doc = "How often each photon scatters before it leaves a slab.",
  args = "Ints scatterings, f64 depth, u64 seed",
  body = [=[
    forall (p in scatterings) {
      f64 z = 0, direction = 1;
      i32 n = 0;
      while (z >= 0 && z <= depth) {
        z -= direction * log(1 - random_uniform(seed, 1000000 * p + 2 * n));
        direction = 2 * random_uniform(seed, 1000000 * p + 2 * n + 1) - 1;
        n++;
      }
      scatterings[p] = n;
    }
  ]=],
}

constants { down = { -1, -1, -1, 0, 0, 1, 1, 1 }, right = { -1, 0, 1, -1, 1, -1, 0, 1 } }

kernel "flow_direction" {
  doc = "The neighbour to which each cell of a terrain drains, or -1 in a pit.",
  args = "IntMat way, const Mat32 height",
  body = [=[
    forall (i, j in height.interior(1)) {
      f32 steepest = 0;
      i32 best = -1;
      for (k in 0..8) {
        f32 slope = height[i, j] - height[i + down[k], j + right[k]];
        if (down[k] != 0 && right[k] != 0) slope *= 0.70710678;
        if (slope > steepest) { steepest = slope; best = i32(k); }
      }
      way[i, j] = best;
    }
  ]=],
}

array "Sections" { type = "f32", shape = { 4, 5 } }

kernel "biquads" {
  doc = "Filters each channel through four second-order sections.",
  args = "Mat32 o, const Mat32 sound, const Sections c",
  body = [=[
    forall (channel in o.axis(0)) {
      f32 state[4, 2] = 0;
      for (t in o.axis(1)) {
        f32 x = sound[channel, t];
        for (s in 0..4) {
          const f32 y = c[s, 0] * x + state[s, 0];
          state[s, 0] = c[s, 1] * x - c[s, 3] * y + state[s, 1];
          state[s, 1] = c[s, 2] * x - c[s, 4] * y;
          x = y;
        }
        o[channel, t] = x;
      }
    }
  ]=],
}
