-- Networks, genomes, journeys, lines in images and regression.
use "../suite/types.lua"

kernel "triangles" {
  doc = "The triangles at each node of a network, by merging sorted lists of neighbours.",
  args = "Ints count, const Ints start, const Ints next",
  body = [=[
    forall (u in count) {
      i32 found = 0;
      for (k in start[u]..start[u + 1]) {
        const i32 v = next[k];
        i32 a = start[u], b = start[v];
        while (a < start[u + 1] && b < start[v + 1]) {
          if (next[a] < next[b]) a++;
          else if (next[a] > next[b]) b++;
          else { found++; a++; b++; }
        }
      }
      count[u] = found;
    }
  ]=],
}

array "Reads" { type = "u8", rank = 2 }

kernel "kmer_counts" {
  doc = "How often each word of k bases occurs in the reads of a genome.",
  args = "Ints count, const Reads base, i32 k",
  body = [=[
    forall (r in base.axis(0)) {
      i32 word = 0;
      for (p in base.axis(1)) {
        word = (word << 2 | base[r, p]) & (1 << 2 * k) - 1;
        if (p >= k - 1) count[word] += 1;
      }
    }
  ]=],
}

kernel "track_lengths" {
  doc = "The length of each journey, from its list of positions.",
  args = "Vec length, const Vecs east, const Vecs north",
  body = [=[
    forall (k in length) {
      auto x = east[k];
      auto y = north[k];
      length[k] = sum(sqrt(pow(x[i] - x[i - 1], 2) + pow(y[i] - y[i - 1], 2)) for i in 1..x.size);
    }
  ]=],
}

kernel "hough" {
  doc = "Each point of an edge votes for the lines through it.",
  args = "IntMat votes, const Vec32 x, const Vec32 y, const Vec32 cosine, const Vec32 sine",
  body = [=[
    const f32 middle = 0.5 * votes.extent(1);
    forall (p in x, a in cosine) votes[a, i32(middle + x[p] * cosine[a] + y[p] * sine[a])] += 1;
  ]=],
}

kernel "normal_equations" {
  doc = "The matrix of a weighted regression, of many observations and few variables.",
  args = "Mat g, const Mat x, const Vec weight",
  body = [=[ forall (a, b in g) g[a, b] = sum(weight[i] * x[i, a] * x[i, b] for i); ]=],
}
