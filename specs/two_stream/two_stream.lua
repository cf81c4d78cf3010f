-- Electrostatic particle-in-cell in one periodic dimension, in units where the plasma frequency is 1.
exports { CELLS = 64 }

record "Electron" [=[ f64 x, v; ]=]
array "Electrons" { type = "Electron", rank = 1 }
array "Line" { type = "f64", rank = 1 }

-- field[j] lies midway between the nodes j and j + 1.
bundle "Plasma" [=[ Electrons electrons; Line field; f64 length; ]=]

kernel "load_beams" {
  doc = "Two opposite beams. Each electron gets a random place within its own share of the line, and a thermal speed.",
  args = "Plasma p, f64 drift, f64 thermal, u64 seed",
  body = [=[
    const f64 share = p.length / p.electrons.size;
    forall (i in p.electrons) {
      const f64 v = (i % 2 ? drift : -drift) + thermal * random_normal(seed, i, 1);
      p.electrons[i] = Electron((i + random_uniform(seed, i)) * share, v);
    }
  ]=],
}

func "solve_field" {
  args = "Plasma p",
  body = [=[
    const f64 dx = p.length / CELLS, weight = f64(CELLS) / p.electrons.size;
    f64 charge[p.field] = 1; // the ions

    // Cloud in cell. Electrons meet at the nodes, so these updates are atomic.
    forall (i in p.electrons) {
      const f64 place = p.electrons[i].x / dx, right = place - floor(place);
      charge[mod(i64(place), CELLS)] -= weight * (1 - right);
      charge[mod(i64(place) + 1, CELLS)] -= weight * right;
    }

    // Gauss's law is a running sum.
    f64 enclosed = 0;
    forall (j in charge) scan(+: enclosed) {
      enclosed += charge[j] * dx;
      p.field[j] = enclosed;
    }
    const f64 mean = sum(p.field[j] for j) / CELLS;
    forall (j in p.field) p.field[j] -= mean;
  ]=],
}

kernel "advance" {
  doc = "Sorts the electrons by cell, which keeps neighbours together in memory, and takes leapfrog steps.",
  args = "Plasma p, f64 dt, i64 steps",
  body = [=[
    require(p.field.size == CELLS);
    const f64 dx = p.length / CELLS;
    i32 cell[p.electrons];
    forall (i in cell) cell[i] = i32(p.electrons[i].x / dx);
    sort(cell, p.electrons);

    for (step in 0..steps) {
      solve_field(p);
      forall (i in p.electrons) {
        Electron e = p.electrons[i];
        const f64 place = e.x / dx - 0.5, right = place - floor(place);
        const i64 j = i64(floor(place));
        e.v -= dt * ((1 - right) * p.field[mod(j, CELLS)] + right * p.field[mod(j + 1, CELLS)]);
        e.x = mod(e.x + dt * e.v, p.length);
        p.electrons[i] = e;
      }
    }
  ]=],
}

kernel "longest_wave" {
  doc = "The amplitude of the field's first Fourier mode. The electrons stay where they are.",
  args = "const Plasma p, out f64 amplitude",
  body = [=[ amplitude = 2 * abs(sum(p.field[j] * exp(2i * pi * j / CELLS) for j)) / CELLS; ]=],
}
