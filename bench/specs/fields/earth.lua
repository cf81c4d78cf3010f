-- Rivers, crystals, earthquakes and rock.
use "../suite/types.lua"

kernel "runoff" {
  doc = "Each catchment's daily flow, through stores of snow, soil and ground water.",
  args = "Mat32 flow, const Mat32 rain, const Mat32 warmth, const Vec32 capacity, const Vec32 shape",
  body = [=[
    forall (c in capacity) {
      f32 snow = 0, soil = 0.5 * capacity[c], ground = 0;
      for (day in flow.axis(0)) {
        f32 water = 0;
        if (warmth[day, c] < 0) snow += rain[day, c];
        else {
          const f32 melt = min(snow, 3 * warmth[day, c]);
          snow -= melt;
          water = rain[day, c] + melt;
        }
        const f32 wet = soil / capacity[c], recharge = water * pow(wet, shape[c]);
        soil += water - recharge - 2 * wet;
        ground += recharge;
        flow[day, c] = 0.05 * ground;
        ground *= 0.95;
      }
    }
  ]=],
}

record "Atom" [=[ f32 x, y, z, electrons, blur; ]=]
array "Atoms" { type = "Atom", rank = 1 }
array "Reflections" { type = "i32", shape = { "*", 3 } }

kernel "structure_factor" {
  doc = "The intensity of each reflection of X-rays from a crystal.",
  args = "Vec32 intensity, const Reflections miller, const Atoms atoms",
  body = [=[
    forall (r in intensity) {
      const f32 h = miller[r, 0], k = miller[r, 1], l = miller[r, 2];
      f32 re = 0, im = 0;
      for (n in atoms) {
        const Atom a = atoms[n];
        const f32 phase = 2 * pi * (h * a.x + k * a.y + l * a.z);
        const f32 strength = a.electrons * exp(-a.blur * (h * h + k * k + l * l));
        re += strength * cos(phase);
        im += strength * sin(phase);
      }
      intensity[r] = re * re + im * im;
    }
  ]=],
}

kernel "autocorrelation" {
  doc = "Each station's record against itself, at each lag.",
  args = "Mat32 c, const Mat32 a",
  body = [=[ forall (s, lag in c) c[s, lag] = sum(a[s, t] * a[s, t + lag] for t in 0..a.extent(1) - lag); ]=],
}

record "Stress" [=[ f64 xx, yy, zz, xy, yz, zx; ]=]
array "Stresses" { type = "Stress", rank = 1 }
array "Triples" { type = "f64", shape = { "*", 3 } }

kernel "principal_stresses" {
  doc = "The eigenvalues of each symmetric tensor, by the trigonometric formula.",
  args = "Triples principal, const Stresses stress",
  body = [=[
    forall (i in stress) {
      const Stress s = stress[i];
      const f64 mean = (s.xx + s.yy + s.zz) / 3, a = s.xx - mean, b = s.yy - mean, c = s.zz - mean;
      const f64 size = sqrt((a * a + b * b + c * c + 2 * (s.xy * s.xy + s.yz * s.yz + s.zx * s.zx)) / 6);
      const f64 det = a * b * c + 2 * s.xy * s.yz * s.zx - a * s.yz * s.yz - b * s.zx * s.zx - c * s.xy * s.xy;
      const f64 angle = acos(clamp(det / (2 * pow(size, 3)), -1, 1)) / 3;
      for (k in 0..3) principal[i, k] = mean + 2 * size * cos(angle + 2 * pi * k / 3);
    }
  ]=],
}
