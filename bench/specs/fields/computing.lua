-- Quantum circuits, ciphers, decision trees, maps and compression.
use "../suite/types.lua"
array "State" { type = "cf64", rank = 1 }

kernel "quantum_gates" {
  doc = "Turns each qubit of a state vector about the x axis.",
  args = "State psi, i64 qubits, f64 c, f64 s",
  body = [=[
    for (q in 0..qubits) {
      const i64 bit = 1 << q;
      forall (k in 0..psi.size / 2) {
        const i64 low = (k >> q << q + 1) | (k & bit - 1);
        const cf64 a = psi[low], b = psi[low + bit];
        psi[low] = c * a - 1i * s * b;
        psi[low + bit] = c * b - 1i * s * a;
      }
    }
  ]=],
}

array "Blocks" { type = "u32", shape = { "*", 16 } }
array "Key" { type = "u32", shape = { 16 } }

func "mix" {
  args = "u32 x[16], i64 a, i64 b, i64 c, i32 by",
  body = [=[ x[a] += x[b]; x[c] ^= x[a]; x[c] = x[c] << by | x[c] >> 32 - by; ]=],
}

func "quarter_round" {
  args = "u32 x[16], i64 a, i64 b, i64 c, i64 d",
  body = [=[ mix(x, a, b, d, 16); mix(x, c, d, b, 12); mix(x, a, b, d, 8); mix(x, c, d, b, 7); ]=],
}

kernel "chacha" {
  doc = "The key stream of ChaCha20.",
  args = "Blocks stream, const Key key",
  body = [=[
    forall (n in stream.axis(0)) {
      u32 x[16];
      for (w in 0..16) x[w] = key[w];
      x[12] += u32(n);
      for (turn in 0..10) {
        for (k in 0..4) quarter_round(x, k, 4 + k, 8 + k, 12 + k);
        for (k in 0..4) quarter_round(x, k, 4 + (k + 1) % 4, 8 + (k + 2) % 4, 12 + (k + 3) % 4);
      }
      x[12] += u32(n);
      for (w in 0..16) stream[n, w] = x[w] + key[w];
    }
  ]=],
}

kernel "forest" {
  doc = "The sum of the leaves that each sample reaches in full trees of depth 8, stored as heaps.",
  args = "Vec32 score, const Mat32 sample, const IntMat feature, const Mat32 value",
  body = [=[
    forall (i in score) {
      f32 total = 0;
      for (t in feature.axis(0)) {
        i32 node = 1;
        for (level in 0..8) node = 2 * node + i32(sample[i, feature[t, node]] > value[t, node]);
        total += value[t, node];
      }
      score[i] = total;
    }
  ]=],
}

kernel "great_circles" {
  doc = "The distance from each place to each station, by the haversine formula.",
  args = "Mat km, const Vec lat, const Vec lon, const Vec station_lat, const Vec station_lon",
  body = [=[
    forall (i, j in km) {
      const f64 h = pow(sin((lat[i] - station_lat[j]) / 2), 2)
                  + cos(lat[i]) * cos(station_lat[j]) * pow(sin((lon[i] - station_lon[j]) / 2), 2);
      km[i, j] = 12742 * asin(sqrt(h));
    }
  ]=],
}

array "Cosines" { type = "f32", shape = { 8, 8 } }

kernel "block_dct" {
  doc = "The cosine transform of each 8 x 8 block of an image.",
  args = "Mat32 o, const Mat32 a, const Cosines c",
  body = [=[
    forall (i in 0..a.extent(0) step 8, j in 0..a.extent(1) step 8) {
      f32 half[8, 8];
      for (u in 0..8, y in 0..8) half[u, y] = sum(c[u, x] * a[i + x, j + y] for x in 0..8);
      for (u in 0..8, v in 0..8) o[i + u, j + v] = sum(half[u, y] * c[v, y] for y in 0..8);
    }
  ]=],
}
