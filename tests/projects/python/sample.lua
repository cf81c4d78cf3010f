use "common.lua"

array "Ints" { type = "i32", rank = 1 }
array "Matrix" { type = "f32", rank = 2 }
array "Columns" { type = "f64", rank = 2, layout = "left", offset = true }
array "Strided" { type = "f64", shape = { "*", 2 }, layout = "strided" }
array "Rows" { type = "Vec", rank = 1 }
record "Particle" [=[ i8 kind; f64 x[2]; i32 class; ]=]
array "Particles" { type = "Particle", rank = 1 }
tile "Square" { type = "f64", shape = { 2, 2 }, layout = "left" }
bundle "Mesh" [=[ Ints nodes; Vec unused; ]=]
bundle "Gas" [=[ Vec rho, energy; Mesh mesh; f64 lambda; i32 idle; ]=]

kernel "dot" { args = "const Vec x, out f64 total, const Vec y", body = [=[ total += sum(x[i] * y[i] for i); ]=] }
kernel "twice" { args = "Matrix m", body = [=[ forall (i, j in m) m[i, j] *= 2; ]=] }
kernel "number" { args = "Columns c", body = [=[ forall (i, j in c) c[i, j] = 10 * i + j; ]=] }
kernel "exchange" { args = "Strided s", body = [=[ forall (i in s.axis(0)) s[i, 0] = s[i, 1]; ]=] }
kernel "count_up" { args = "Rows r", body = [=[ forall (i in r) for (j in r[i]) r[i][j] = i + j; ]=] }
kernel "gather" {
  args = "Vec y, const Vec x, const Ints at",
  body = [=[ require(at.size == y.size); forall (i in y) y[i] = x[at[i]]; ]=],
}
kernel "drift" {
  args = "Particles ps, Particle by, out Particle first",
  body = [=[ forall (i in ps) { ps[i].x[1] += by.x[1]; ps[i].class += by.class; } first = ps[0]; ]=],
}
kernel "corner" { args = "Square s, out Square t", body = [=[ t[1, 0] = s[0, 1]; ]=] }
kernel "echo" {
  args = "i8 a, u64 b, f32 c, bool d, cf32 z, out i8 a2, out u64 b2, out f32 c2, out bool d2, out cf32 z2",
  body = [=[ a2 = a; b2 = b; c2 = c; d2 = d; z2 = z; ]=],
}
kernel "heat_up" {
  args = "Gas g",
  body = [=[ forall (i in g.energy) g.energy[i] += g.lambda * g.rho[i] * g.mesh.nodes[i]; ]=],
}
kernel "pass" { args = "i32 lambda, out i32 from", body = [=[ from = lambda; ]=] }
kernel "nothing" { body = "" }
kernel "spin" { args = "i64 turns, out f64 x", body = [=[ for (k in 0..turns) x = sqrt(x + 2); ]=] }
