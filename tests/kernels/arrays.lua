-- Array types for the typed API, and kernels with known read and write sets.
array "Vec" { type = "f64", rank = 1 }
array "Field" { type = "f64", rank = 2, offset = true }
array "Left" { type = "f64", rank = 2, layout = "left" }
array "Strided" { type = "f64", rank = 2, layout = "strided" }
array "Left5" { type = "i16", rank = 5, layout = "left" }
array "Right5" { type = "i16", rank = 5 }
array "Cube" { type = "f32", rank = 3 }
array "Small" { type = "u8", rank = 2, index = "u32" }
array "Blocks" { type = "i32", shape = { "*", 4, 3 } }

kernel "double_into" { args = "Vec y, const Vec x", body = [=[ forall (i in y) y[i] = 2 * x[i]; ]=] }
kernel "increment" { args = "Vec y", body = [=[ forall (i in y) y[i] += 1; ]=] }
kernel "set_prefix" { args = "Vec y, i64 n", body = [=[ forall (i in 0..n) y[i] = -1; ]=] }
kernel "set_some" { args = "Vec y", body = [=[ forall (i in y) if (i % 2 == 0) y[i] = -1; ]=] }
kernel "set_even" { args = "Vec y", body = [=[ forall (i in 0..y.size step 2) y[i] = -1; ]=] }
kernel "set_if" { args = "Vec y, bool wanted", body = [=[ if (wanted) forall (i in y) y[i] = -1; ]=] }
kernel "set_diagonal" { args = "Left m", body = [=[ forall (i in m.axis(0)) m[i, i] = -1; ]=] }
kernel "set_strided" { args = "Strided m", body = [=[ forall (i, j in m) m[i, j] = 10 * i + j; ]=] }

kernel "sum_then_clear" {
  args = "Vec y, out f64 total",
  body = [=[ total = sum(y[i] for i); forall (i in y) y[i] = 0; ]=],
}
