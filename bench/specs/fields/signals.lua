-- Images, rays, spectra, sequences and prices.
use "../suite/types.lua"

kernel "back_projection" {
  doc = "Tomography: each pixel adds up what the rays through it saw, at every angle.",
  args = "Mat32 image, const Mat32 seen, const Vec32 cosine, const Vec32 sine",
  body = [=[
    const f32 middle = 0.5 * image.extent(0), centre = 0.5 * seen.extent(1);
    forall (i, j in image) {
      f32 total = 0;
      for (a in cosine) {
        const f32 s = centre + (f32(j) - middle) * cosine[a] + (f32(i) - middle) * sine[a];
        const i32 k = i32(s);
        total += seen[a, k] + (s - f32(k)) * (seen[a, k + 1] - seen[a, k]);
      }
      image[i, j] = total;
    }
  ]=],
}

kernel "median_filter" {
  doc = "The median of each 3 x 3 box, by a sort that stops half way.",
  args = "Mat32 o, const Mat32 a",
  body = [=[
    forall (i, j in a.interior(1)) {
      f32 v[9];
      for (r in 0..3, c in 0..3) v[3 * r + c] = a[i + r - 1, j + c - 1];
      for (p in 0..5, q in p + 1..9) {
        const f32 least = min(v[p], v[q]);
        v[q] = max(v[p], v[q]);
        v[p] = least;
      }
      o[i, j] = v[4];
    }
  ]=],
}

record "Ball" [=[ f32 x, y, z, radius; ]=]
array "Balls" { type = "Ball", rank = 1 }

kernel "ray_cast" {
  doc = "The distance from the origin to the nearest ball, along the ray through each pixel.",
  args = "Mat32 depth, const Balls balls, f32 pitch",
  body = [=[
    forall (i, j in depth) {
      const f32 u = f32(j) * pitch - 1, v = f32(i) * pitch - 1, w = 1 / sqrt(u * u + v * v + 1);
      f32 nearest = 1000;
      for (k in balls) {
        const Ball b = balls[k];
        const f32 along = (b.x * u + b.y * v + b.z) * w;
        const f32 inside = b.radius * b.radius + along * along - (b.x * b.x + b.y * b.y + b.z * b.z);
        if (inside > 0) nearest = min(nearest, along - sqrt(inside));
      }
      depth[i, j] = nearest;
    }
  ]=],
}

array "Waves" { type = "cf64", rank = 2 }
array "Twiddles" { type = "cf64", rank = 1 }

func "butterflies" {
  args = "Waves to, const Waves from, const Twiddles w, i64 span",
  body = [=[
    const i64 half = w.size;
    forall (b in to.axis(0), j in 0..half) {
      const i64 k = j % span;
      const cf64 even = from[b, j], odd = from[b, j + half] * w[k * (half / span)];
      to[b, 2 * (j - k) + k] = even + odd;
      to[b, 2 * (j - k) + k + span] = even - odd;
    }
  ]=],
}

kernel "stockham" {
  doc = "The Fourier transform of each row, whose length is a power of four.",
  args = "Waves a, Waves work, const Twiddles w",
  body = [=[
    for (i64 span = 1; span < a.extent(1); span *= 4) {
      butterflies(work, a, w, span);
      butterflies(a, work, w, 2 * span);
    }
  ]=],
}

array "Words" { type = "i32", shape = { "*", 48 } }

kernel "edit_distance" {
  doc = "The Levenshtein distance of each word from one query.",
  args = "Ints distance, const Words words, const Ints query",
  body = [=[
    forall (p in distance) {
      i32 row[49];
      for (j in 0..49) row[j] = i32(j);
      for (i in query) {
        i32 diagonal = row[0];
        row[0] = i32(i + 1);
        for (j in 0..48) {
          const i32 best = min(row[j] + 1, row[j + 1] + 1, diagonal + (words[p, j] != query[i] ? 1 : 0));
          diagonal = row[j + 1];
          row[j + 1] = best;
        }
      }
      distance[p] = row[48];
    }
  ]=],
}

func "normal_cdf" { args = "f64 x", returns = "f64", body = "return 0.5 * erfc(-x / sqrt(2));" }

kernel "black_scholes" {
  doc = "The prices of European calls and puts.",
  args = "Vec call, Vec put, const Vec spot, const Vec strike, const Vec years, f64 rate, f64 sigma",
  body = [=[
    forall (i in call) {
      const f64 spread = sigma * sqrt(years[i]), owed = strike[i] * exp(-rate * years[i]);
      const f64 d = (log(spot[i] / strike[i]) + (rate + 0.5 * sigma * sigma) * years[i]) / spread;
      call[i] = spot[i] * normal_cdf(d) - owed * normal_cdf(d - spread);
      put[i] = call[i] - spot[i] + owed;
    }
  ]=],
}
