-- Catalogues, photographs, speech and search.
use "../suite/types.lua"

kernel "pair_counts" {
  doc = "Astronomy: counts the pairs of galaxies by their distance.",
  args = "Ints count, const Vec32 x, const Vec32 y, const Vec32 z, f32 scale",
  body = [=[
    forall (i in x) for (j in 0..i) {
      const f32 dx = x[i] - x[j], dy = y[i] - y[j], dz = z[i] - z[j];
      const i32 bin = i32(scale * sqrt(dx * dx + dy * dy + dz * dz));
      if (bin < count.size) atomic_add(count[bin], 1);
    }
  ]=],
}

kernel "bilateral" {
  doc = "Smooths an image, but not across its edges.",
  args = "Mat32 o, const Mat32 a, i64 radius, f32 near, f32 alike",
  body = [=[
    forall (i, j in a.interior(radius)) {
      f32 total = 0, weights = 0;
      for (r in -radius..radius + 1, c in -radius..radius + 1) {
        const f32 gap = a[i + r, j + c] - a[i, j], w = exp(-near * f32(r * r + c * c) - alike * gap * gap);
        total += w * a[i + r, j + c];
        weights += w;
      }
      o[i, j] = total / weights;
    }
  ]=],
}

array "Transitions" { type = "f32", shape = { 16, 16 } }
array "Emissions" { type = "f32", shape = { "*", 16 } }

kernel "viterbi" {
  doc = "The score of the best path through a hidden Markov model, for each sequence.",
  args = "Vec32 score, const IntMat heard, const Transitions move, const Emissions emit",
  body = [=[
    forall (p in score) {
      f32 best[16] = 0;
      for (t in heard.axis(1)) {
        f32 next[16];
        for (s in 0..16) next[s] = max(best[r] + move[r, s] for r in 0..16) + emit[heard[p, t], s];
        for (s in 0..16) best[s] = next[s];
      }
      score[p] = max(best[s] for s in 0..16);
    }
  ]=],
}

array "Descriptors" { type = "u64", shape = { "*", 4 } }

kernel "hamming_match" {
  doc = "For each descriptor of 256 bits, the nearest one in a list.",
  args = "Ints match, const Descriptors wanted, const Descriptors known",
  body = [=[
    forall (i in match) match[i] = i32(argmin(sum(popcount(wanted[i, w] ^ known[j, w]) for w) for j));
  ]=],
}

kernel "embedding_bag" {
  doc = "For each bag, the mean of its items' rows in a table.",
  args = "Mat32 o, const Mat32 table, const Ints start, const Ints item",
  body = [=[
    forall (b, d in o)
      o[b, d] = sum(table[item[k], d] for k in start[b]..start[b + 1]) / f32(start[b + 1] - start[b]);
  ]=],
}
