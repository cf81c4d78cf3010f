-- Gravity between all pairs of bodies, with records for the bodies and a reducer for what they conserve.
constants { SOFTENING = 0.01 }

record "Body" [=[ f64 x[3], v[3]; f64 mass; ]=]
record "Totals" [=[ f64 energy; f64 momentum[3]; f64 fastest; ]=]
array "Bodies" { type = "Body", rank = 1 }

func "inverse_distance" {
  args = "Body a, Body b",
  returns = "f64",
  body = [=[ return rsqrt(SOFTENING + sum((a.x[d] - b.x[d]) * (a.x[d] - b.x[d]) for d in 0..3)); ]=],
}

func "no_totals" {
  args = "",
  returns = "Totals",
  body = [=[
    Totals none;
    none.energy = 0;
    none.fastest = 0;
    for (d in 0..3) none.momentum[d] = 0;
    return none;
  ]=],
}

func "join_totals" {
  args = "Totals a, Totals b",
  returns = "Totals",
  body = [=[
    a.energy += b.energy;
    a.fastest = max(a.fastest, b.fastest);
    for (d in 0..3) a.momentum[d] += b.momentum[d];
    return a;
  ]=],
}

reducer "tally" { type = "Totals", identity = "no_totals()", join = "join_totals" }

kernel "nbody_step" {
  doc = "One leapfrog step: drift, kick, drift.",
  args = "Bodies bodies, f64 dt",
  body = [=[
    Body before[bodies];
    forall (i in bodies) {
      Body b = bodies[i];
      for (d in 0..3) b.x[d] += dt / 2 * b.v[d];
      before[i] = b;
    }
    forall (i in bodies) {
      Body b = before[i];
      for (j in before) {
        const f64 r = inverse_distance(b, before[j]);
        for (d in 0..3) b.v[d] += dt * before[j].mass * r * r * r * (before[j].x[d] - b.x[d]);
      }
      for (d in 0..3) b.x[d] += dt / 2 * b.v[d];
      bodies[i] = b;
    }
  ]=],
}

kernel "nbody_measure" {
  args = "const Bodies bodies, out Totals totals",
  body = [=[
    totals = no_totals();
    forall (i in bodies) reduce(tally: totals) {
      const Body b = bodies[i];
      const f64 speed2 = sum(b.v[d] * b.v[d] for d in 0..3);
      Totals own;
      own.energy = b.mass * (speed2 / 2 - sum(bodies[j].mass * inverse_distance(b, bodies[j]) for j in 0..i));
      own.fastest = sqrt(speed2);
      for (d in 0..3) own.momentum[d] = b.mass * b.v[d];
      totals = join_totals(totals, own);
    }
  ]=],
}
