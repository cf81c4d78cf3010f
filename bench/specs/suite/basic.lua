-- Selections, reductions, atomics and lists of arrays, after RAJAPerf.
use "types.lua"

kernel "indexlist" {
  args = "Ints list, const Vec x, out i64 count",
  body = [=[
    count = 0;
    forall (i in x) scan(+: count)
      if (x[i] < 0) { list[count] = i32(i); count++; }
  ]=],
}

kernel "multi_reduce" {
  doc = "The number of bins is known only at run time, as in RAJAPerf.",
  args = "Vec total, const Ints bin, const Vec x",
  body = [=[
    forall (b in total) total[b] = 0;
    forall (i in x) atomic_add(total[bin[i]], x[i]);
  ]=],
}

kernel "multi_reduce_fixed" {
  args = "Vec total, const Ints bin, const Vec x",
  body = [=[
    f64 h[10] = 0;
    forall (i in x) reduce(+: h) h[bin[i]] += x[i];
    forall (b in 0..10) total[b] = h[b];
  ]=],
}

kernel "reduce_struct" {
  args = "const Vec x, const Vec y, out f64 cx, out f64 cy, out f64 x0, out f64 x1, out f64 y0, out f64 y1",
  body = [=[
    cx = 0; cy = 0; x0 = inf; y0 = inf; x1 = -inf; y1 = -inf;
    forall (i in x) reduce(+: cx, +: cy, min: x0, min: y0, max: x1, max: y1) {
      cx += x[i]; x0 = min(x0, x[i]); x1 = max(x1, x[i]);
      cy += y[i]; y0 = min(y0, y[i]); y1 = max(y1, y[i]);
    }
    cx /= x.size; cy /= x.size;
  ]=],
}

kernel "pi_atomic" {
  args = "Vec total, i64 n",
  body = [=[
    const f64 dx = 1.0 / n;
    total[0] = 0;
    forall (i in 0..n) {
      const f64 x = (i + 0.5) * dx;
      atomic_add(total[0], dx / (1 + x * x));
    }
  ]=],
}

kernel "trap_int" {
  args = "i64 n, f64 h, f64 y, f64 xp, f64 yp, out f64 total",
  body = [=[ total = h * sum(1 / sqrt((i * h - xp) * (i * h - xp) + (y - yp) * (y - yp)) for i in 0..n); ]=],
}

kernel "first_min" { args = "const Vec x, out i64 at", body = [=[ at = argmin(x[i] for i); ]=] }

kernel "array_of_ptrs" {
  args = "Vec y, const Vecs x",
  body = [=[ forall (i in y) y[i] = sum(x[a][i] for a in x); ]=],
}

for name, loop in pairs { halo_packing = "for", halo_fused = "forall" } do
  kernel(name) {
    args = "Vecs vars, Vecs sent, const Vecs received, const Lists inner, const Lists ghost",
    body = ([=[
      LOOP (l in inner)
        forall (v in vars, i in inner[l]) sent[l][v * inner[l].size + i] = vars[v][inner[l][i]];
      LOOP (l in ghost)
        forall (v in vars, i in ghost[l]) vars[v][ghost[l][i]] = received[l][v * ghost[l].size + i];
    ]=]):gsub("LOOP", loop) .. "",
  }
end
