-- Programs of several passes over their arrays, as plain as they can be, and then joined by hand.
use "types.lua"

---Declares a kernel, and a twin that passes.schedule runs one loop at a time.
local function program(name)
  return function(fields)
    kernel(name)(fields)
    kernel(name .. "_apart")(fields)
  end
end

program "chain" {
  doc = "Mixes x and y, scales the result to mean 0 and variance 1, and gives its peak.",
  args = "Vec o, const Vec x, const Vec y, out f64 peak",
  body = [=[
    f64 z[x], w[x];
    forall (i in x) z[i] = 2.5 * x[i] + y[i];
    forall (i in x) w[i] = z[i] * z[i] / (1 + abs(x[i]));
    const f64 mean = sum(w[i] for i) / x.size;
    const f64 variance = sum((w[i] - mean) * (w[i] - mean) for i) / x.size;
    forall (i in x) o[i] = (w[i] - mean) * rsqrt(variance + 1e-9);
    peak = max(abs(o[i]) for i);
  ]=],
}

program "blur" {
  doc = "The mean of each 3 x 3 box, in two passes. a has two more rows and columns than o.",
  args = "Image o, const Image a",
  body = [=[
    f32 t[a.axis(0), o.axis(1)];
    forall (i, j in t) t[i, j] = (a[i, j] + a[i, j + 1] + a[i, j + 2]) * (1.0 / 3);
    forall (i, j in o) o[i, j] = (t[i, j] + t[i + 1, j] + t[i + 2, j]) * (1.0 / 3);
  ]=],
}

func "shock_pressure" {
  args = "f64 rho, f64 p, f64 dv",
  returns = "f64",
  body = [=[ return dv < 0 ? rho * dv * (2 * dv - 0.25 * sqrt(1.4 * p / rho)) : 0; ]=],
}

program "energy" {
  doc = "A gas's energy e, pressure p and shock pressure q after its volume changes by dv: predicted, then corrected.",
  args = "Vec e, Vec p, Vec q, const Vec rho, const Vec dv, const Vec heat, f64 least",
  body = [=[
    f64 e_half[e], p_half[e], q_half[e];
    forall (i in e) e_half[i] = max(e[i] + 0.5 * (heat[i] - dv[i] * (p[i] + q[i])), least);
    forall (i in e) p_half[i] = 0.4 * rho[i] * e_half[i];
    forall (i in e) q_half[i] = shock_pressure(rho[i], p_half[i], dv[i]);
    forall (i in e) e[i] = max(e[i] + heat[i] - dv[i] * (p_half[i] + q_half[i]), least);
    forall (i in e) p[i] = 0.4 * rho[i] * e[i];
    forall (i in e) q[i] = shock_pressure(rho[i], p[i], dv[i]);
  ]=],
}

record "Flux" [=[ f64 mass, along, across; ]=]

-- Between a left and a right cell of depth h, with momentum p along the face's normal and q across it.
func "face_flux" {
  with = { G = 9.81, C = 4.0 },
  args = "f64 hl, f64 hr, f64 pl, f64 pr, f64 ql, f64 qr",
  returns = "Flux",
  body = [=[
    const f64 ul = pl / hl, ur = pr / hr;
    return Flux(0.5 * (pl + pr - C * (hr - hl)),
                0.5 * (pl * ul + pr * ur + 0.5 * G * (hl * hl + hr * hr) - C * (pr - pl)),
                0.5 * (ql * ul + qr * ur - C * (qr - ql)));
  ]=],
}

program "water" {
  doc = "Shallow water with Lax-Friedrichs fluxes. The outer layer of cells is held fixed.",
  args = "Grid h, Grid p, Grid q, f64 dt, i64 steps",
  body = [=[
    const i64 n = h.extent(0), m = h.extent(1);
    for (t in 0..steps) {
      Flux f[0..n - 1, 1..m - 1], g[1..n - 1, 0..m - 1];
      forall (i, j in f) f[i, j] = face_flux(h[i, j], h[i + 1, j], p[i, j], p[i + 1, j], q[i, j], q[i + 1, j]);
      forall (i, j in g) g[i, j] = face_flux(h[i, j], h[i, j + 1], q[i, j], q[i, j + 1], p[i, j], p[i, j + 1]);
      forall (i, j in h.interior(1)) {
        h[i, j] -= dt * (f[i, j].mass - f[i - 1, j].mass + g[i, j].mass - g[i, j - 1].mass);
        p[i, j] -= dt * (f[i, j].along - f[i - 1, j].along + g[i, j].across - g[i, j - 1].across);
        q[i, j] -= dt * (f[i, j].across - f[i - 1, j].across + g[i, j].along - g[i, j - 1].along);
      }
    }
  ]=],
}

program "cg" {
  doc = "Conjugate gradients on the 5-point Laplacian, from x = 0. The outer layer of b is zero.",
  args = "Grid x, const Grid b, f64 goal, i64 limit, out i64 done",
  body = [=[
    auto inside = x.interior(1);
    f64 r[b] = b, p[b] = b, Ap[inside];
    forall (i, j in x) x[i, j] = 0;
    f64 rr = sum(r[i, j] * r[i, j] for i, j in inside);
    for (done = 0; done < limit && rr > goal; done++) {
      forall (i, j in inside) Ap[i, j] = 4 * p[i, j] - p[i - 1, j] - p[i + 1, j] - p[i, j - 1] - p[i, j + 1];
      const f64 alpha = rr / sum(p[i, j] * Ap[i, j] for i, j in inside), before = rr;
      forall (i, j in inside) x[i, j] += alpha * p[i, j];
      forall (i, j in inside) r[i, j] -= alpha * Ap[i, j];
      rr = sum(r[i, j] * r[i, j] for i, j in inside);
      forall (i, j in inside) p[i, j] = r[i, j] + rr / before * p[i, j];
    }
  ]=],
}

-- Joined by hand.

kernel "chain_fused" {
  doc = "Three passes for six. The result holds the one temporary that is stored.",
  args = "Vec o, const Vec x, const Vec y, out f64 peak",
  body = [=[
    f64 total = 0;
    forall (i in x) reduce(+: total) {
      const f64 z = 2.5 * x[i] + y[i], w = z * z / (1 + abs(x[i]));
      o[i] = w;
      total += w;
    }
    const f64 mean = total / x.size;
    const f64 scale = rsqrt(sum((o[i] - mean) * (o[i] - mean) for i) / x.size + 1e-9);
    peak = 0;
    forall (i in x) reduce(max: peak) {
      const f64 v = (o[i] - mean) * scale;
      o[i] = v;
      peak = max(peak, abs(v));
    }
  ]=],
}

func "row_mean" {
  args = "const Image a, i64 i, i64 j",
  returns = "f32",
  body = [=[ return (a[i, j] + a[i, j + 1] + a[i, j + 2]) * (1.0 / 3); ]=],
}
kernel "blur_fused" {
  doc = "The first pass is computed three times, and never stored.",
  args = "Image o, const Image a",
  body = [=[
    forall (i, j in o) o[i, j] = (row_mean(a, i, j) + row_mean(a, i + 1, j) + row_mean(a, i + 2, j)) * (1.0 / 3);
  ]=],
}

func "advance" {
  args = "Grid H, Grid P, Grid Q, const Grid h, const Grid p, const Grid q, f64 dt",
  body = [=[
    forall (i, j in h.interior(1)) {
      const Flux a = face_flux(h[i - 1, j], h[i, j], p[i - 1, j], p[i, j], q[i - 1, j], q[i, j]);
      const Flux b = face_flux(h[i, j], h[i + 1, j], p[i, j], p[i + 1, j], q[i, j], q[i + 1, j]);
      const Flux c = face_flux(h[i, j - 1], h[i, j], q[i, j - 1], q[i, j], p[i, j - 1], p[i, j]);
      const Flux d = face_flux(h[i, j], h[i, j + 1], q[i, j], q[i, j + 1], p[i, j], p[i, j + 1]);
      H[i, j] = h[i, j] - dt * (b.mass - a.mass + d.mass - c.mass);
      P[i, j] = p[i, j] - dt * (b.along - a.along + d.across - c.across);
      Q[i, j] = q[i, j] - dt * (b.across - a.across + d.along - c.along);
    }
  ]=],
}
kernel "water_fused" {
  doc = "Each cell computes its four faces, and two sets of fields take turns.",
  args = "Grid h, Grid p, Grid q, Grid h2, Grid p2, Grid q2, f64 dt, i64 steps",
  body = [=[
    require(steps % 2 == 0);
    forall (i, j in h) { h2[i, j] = h[i, j]; p2[i, j] = p[i, j]; q2[i, j] = q[i, j]; }
    for (t in 0..steps / 2) { advance(h2, p2, q2, h, p, q, dt); advance(h, p, q, h2, p2, q2, dt); }
  ]=],
}

kernel "cg_fused" {
  doc = "Three loops an iteration for six. The update of x waits for the loop that reads p anyway.",
  args = "Grid x, const Grid b, Grid r, Grid p, Grid Ap, f64 goal, i64 limit, out i64 done",
  body = [=[
    auto inside = x.interior(1);
    forall (i, j in x) { x[i, j] = 0; r[i, j] = b[i, j]; p[i, j] = b[i, j]; }
    f64 rr = sum(r[i, j] * r[i, j] for i, j in inside);
    for (done = 0; done < limit && rr > goal; done++) {
      f64 pAp = 0;
      forall (i, j in inside) reduce(+: pAp) {
        const f64 v = 4 * p[i, j] - p[i - 1, j] - p[i + 1, j] - p[i, j - 1] - p[i, j + 1];
        Ap[i, j] = v;
        pAp += p[i, j] * v;
      }
      const f64 alpha = rr / pAp, before = rr;
      rr = 0;
      forall (i, j in inside) reduce(+: rr) {
        const f64 v = r[i, j] - alpha * Ap[i, j];
        r[i, j] = v;
        rr += v * v;
      }
      const f64 beta = rr / before;
      forall (i, j in inside) {
        x[i, j] += alpha * p[i, j];
        p[i, j] = r[i, j] + beta * p[i, j];
      }
    }
  ]=],
}

kernel "energy_fused" {
  doc = "One loop for six, with the temporaries in registers.",
  args = "Vec e, Vec p, Vec q, const Vec rho, const Vec dv, const Vec heat, f64 least",
  body = [=[
    forall (i in e) {
      const f64 e_half = max(e[i] + 0.5 * (heat[i] - dv[i] * (p[i] + q[i])), least), p_half = 0.4 * rho[i] * e_half;
      const f64 e_next = max(e[i] + heat[i] - dv[i] * (p_half + shock_pressure(rho[i], p_half, dv[i])), least);
      const f64 p_next = 0.4 * rho[i] * e_next;
      const f64 q_next = shock_pressure(rho[i], p_next, dv[i]);
      e[i] = e_next;
      p[i] = p_next;
      q[i] = q_next;
    }
  ]=],
}
