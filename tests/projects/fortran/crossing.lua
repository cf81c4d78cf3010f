use "shapes.lua"
use "other.lua"

kernel "label" { args = "Left left", body = [=[ forall (i, j in left) left[i, j] = 100 * i + j; ]=] }
kernel "label_rows" { args = "Rows r", body = [=[ forall (i, j in r) r[i, j] = i32(10 * i + j); ]=] }
kernel "negate" { args = "Any x", body = [=[ forall (i, j in x) x[i, j] = -x[i, j]; ]=] }
kernel "twice" { args = "Line x", body = [=[ forall (i in x) x[i] *= 2; ]=] }

bundle "Mixture" [=[ Dial dial; Gas light, heavy; Point at; Line Line; ]=]
kernel "heat_up" {
  args = "Mixture m, const Gas like, u32 bits, out bool same",
  body = [=[
    forall (i in m.heavy.rho) m.heavy.energy[i] = like.gamma * m.heavy.rho[i] + m.at.id + m.dial._turns;
    same = bits == MASK;
  ]=],
}

kernel "mix" {
  doc = "Arguments that differ only in case.\nAnd one of each kind.",
  args = "Points ps, Point p, A a, cf64 z, f32 x, i64 X, bool q, Pair _t, out Point first, out f64 y",
  body = [=[
    forall (i in ps) ps[i] = p;
    forall (i in a) a[i] = z;
    first = p;
    first.id = p.m[1, 0];
    y = q ? x + X + _t[1] : 0;
  ]=],
}
