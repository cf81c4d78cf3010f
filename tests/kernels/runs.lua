-- Lists of indices with runs in them, which count up or stay the same.
array "Vec" { type = "f64", rank = 1 }
array "Keys" { type = "i32", rank = 1 }

kernel "by_key" {
  args = "Vec total, Keys last, const Keys key, const Vec x",
  body = [=[
    forall (i in key) {
      const i64 k = key[i];
      atomic_add(total[k], 2 * x[i]);
      atomic_max(last[k], i32(i));
    }
  ]=],
}

kernel "by_few_keys" {
  args = "Vec total, const Keys key, const Vec x",
  body = [=[
    f64 h[18] = 0;
    forall (i in key) reduce(+: h) { h[key[i]] -= x[i] * x[i]; h[key[i] + 1] += 1; }
    forall (b in 0..18) total[b] = h[b];
  ]=],
}

kernel "around" {
  args = "Vec y, const Keys at, const Vec x",
  body = [=[ forall (i in at) { const i64 c = at[i]; y[i] = x[c] + 2 * x[c + 1] + 4 * x[c + 2]; } ]=],
}
