-- Searches and counted loops inside a loop that runs in lanes, each of which has its own outcome.
array "Points" { type = "f32", rank = 2 }
array "Labels" { type = "i64", rank = 1 }
array "Squares" { type = "f64", shape = { "*", 4, 4 } }

kernel "nearest" {
  args = "Labels label, const Points x, const Points centre",
  body = [=[ forall (i in label) label[i] = argmin(sum(abs(x[i, d] - centre[c, d]) for d) for c in centre.axis(0)); ]=],
}

kernel "pivoted" {
  doc = "Exchanges rows as a factorisation does.",
  args = "Squares a",
  body = [=[
    forall (b in a.axis(0)) {
      f64 m[4, 4];
      for (i, j in m) m[i, j] = a[b, i, j];
      for (k in 0..4) {
        const i64 p = argmax(m[i, k] for i in k..4);
        for (j in 0..4) { const f64 t = m[k, j]; m[k, j] = m[p, j]; m[p, j] = t; }
        for (i in k + 1..4, j in k + 1..4) m[i, j] -= m[i, k] * m[k, j];
      }
      for (i, j in m) a[b, i, j] = m[i, j];
    }
  ]=],
}

array "Vec" { type = "f64", rank = 1 }

kernel "own_steps" {
  args = "Vec y, const Labels steps",
  body = [=[
    forall (i in y) {
      f64 v = y[i], w = 0;
      for (s in 0..steps[i]) { v = 3 - v * (s % 2); w += v; }
      y[i] = v + w;
    }
  ]=],
}
