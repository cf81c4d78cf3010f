-- Gravity, sprays, brains, flames and emulators.
use "../suite/types.lua"

kernel "geoid" {
  doc = "A series of spherical harmonics at each place. a and b hold the factors of the recurrence.",
  args = "Vec height, const Vec lat, const Vec lon, const Mat c, const Mat s, const Mat a, const Mat b",
  body = [=[
    forall (p in height) {
      f64 total = 0, sectoral = 1;
      for (m in c.axis(0)) {
        f64 now = sectoral, before = 0, even = 0, odd = 0;
        for (n in m..c.extent(1)) {
          even += c[m, n] * now;
          odd += s[m, n] * now;
          const f64 next = a[m, n] * sin(lat[p]) * now - b[m, n] * before;
          before = now;
          now = next;
        }
        total += even * cos(m * lon[p]) + odd * sin(m * lon[p]);
        sectoral *= cos(lat[p]);
      }
      height[p] = total;
    }
  ]=],
}

kernel "sph_density" {
  doc = "The density at each particle, from those in the nine cells round it. They are sorted by cell.",
  args = "Vec32 density, const Vec32 x, const Vec32 y, const Ints start, i32 width",
  body = [=[
    forall (i in density) {
      const i32 cell = i32(y[i]) * width + i32(x[i]);
      f32 total = 0;
      for (row in -1..2, j in start[cell + row * width - 1]..start[cell + row * width + 2]) {
        const f32 r2 = pow(x[i] - x[j], 2) + pow(y[i] - y[j], 2);
        if (r2 < 1) total += pow(1 - r2, 3);
      }
      density[i] = 4 / pi * total;
    }
  ]=],
}

kernel "spikes" {
  doc = "Each neuron that has fired sends its weight to those on its list.",
  args = "Vec32 current, const Vec32 voltage, const Vec32 weight, const Lists targets",
  body = [=[
    forall (n in voltage) if (voltage[n] > 1)
      for (k in targets[n]) current[targets[n][k]] += weight[n];
  ]=],
}

constants { SPECIES = 12 }
record "Reaction" [=[ f64 factor, exponent, activation; i32 from[2], to[2]; ]=]
array "Reactions" { type = "Reaction", rank = 1 }

kernel "reaction_rates" {
  doc = "How fast each species is made in each cell of a flame, by Arrhenius's law.",
  args = "Mat made, const Mat amount, const Vec temperature, const Reactions reactions",
  body = [=[
    forall (i in temperature) {
      f64 change[SPECIES];
      for (k in reactions) {
        const Reaction r = reactions[k];
        const f64 rate = r.factor * exp(r.exponent * log(temperature[i]) - r.activation / temperature[i])
                       * amount[r.from[0], i] * amount[r.from[1], i];
        for (side in 0..2) {
          change[r.from[side]] -= rate;
          change[r.to[side]] += rate;
        }
      }
      for (s in 0..SPECIES) made[s, i] = change[s];
    }
  ]=],
}

kernel "dense_layer" {
  doc = "One narrow layer of a neural network, for each column of a climate model.",
  args = "Mat32 y, const Mat32 x, const Mat32 w, const Vec32 bias",
  body = [=[ forall (i, j in y) y[i, j] = tanh(bias[j] + sum(x[i, k] * w[k, j] for k)); ]=],
}
