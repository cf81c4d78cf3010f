exports { CELLS = 40, GAMMA = 1.5, IS_IDEAL = true, SEED = 0xF0F0F0F012345678, WIDE = 1 << 40, FAR = math.huge }
exports { weights = { 1, 2 } }

array "Vec" { type = "f64", rank = 1 }
array "Ints" { type = "i32", rank = 1 }
record "Law" [=[ f64 c[2]; i32 power; ]=]
bundle "Gas" [=[ Vec rho, energy; Ints nodes; f64 gamma; Law law; cf64 phase; i32 class; ]=]
bundle "Mixture" [=[ Gas light, heavy; Vec Vec; ]=]

kernel "heat_up" {
  args = "Gas g, f64 q",
  body = [=[ forall (i in g.rho) g.energy[i] += q * g.gamma / g.rho[i] + (IS_IDEAL ? 0 : g.nodes[i]); ]=],
}

func "pressure" {
  args = "const Gas g, i64 i",
  returns = "f64",
  body = [=[ return g.law.c[g.law.power] * g.rho[i] + g.phase.im + g.class; ]=],
}
func "never_called" { args = "Mixture m", body = [=[ m.Vec[0] = m.light.gamma; ]=] }

kernel "mix" {
  args = "Mixture m, out f64 total",
  body = [=[
    auto heavy = m.heavy;
    forall (i in m.Vec) m.Vec[i] = pressure(m.light, i) + pressure(heavy, i);
    total = sum(m.Vec[i] for i);
  ]=],
}

kernel "stiffness" { args = "const Gas g, out f64 twice", body = [=[ twice = g.gamma * weights[1]; ]=] }
