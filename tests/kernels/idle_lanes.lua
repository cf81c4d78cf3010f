-- Loop bounds that a step turns into conditions. The schedule beside this file puts those conditions in vector lanes.
array "Vec" { type = "f64", rank = 1 }

kernel "across_tiles" {
  args = "Vec y, const Vec x",
  body = [=[ forall (i in y tile 3) y[i] = 2 * x[i]; ]=],
}

kernel "sunk_triangle" {
  args = "Vec y, const Vec x",
  body = [=[
    forall (i in y) {
      f64 most = 0;
      for (j in 0..i + 1) most = max(most, x[y.extent(0) - 1 - i + j]);
      y[i] = most;
    }
  ]=],
}
