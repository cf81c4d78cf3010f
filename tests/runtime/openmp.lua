array "Reals" { type = "f64", rank = 1 }

kernel "total" { args = "const Reals x, out f64 s", body = [=[ s = sum(x[i] for i); ]=] }
kernel "scale" { args = "Reals x, f64 by", body = [=[ forall (i in x) x[i] *= by; ]=] }

-- The loops differ in cost, so they are worth different numbers of threads.
kernel "two_loops" { args = "Reals y, const Reals x", body = [=[
  forall (i in y) y[i] = 2 * x[i];
  forall (i in y) y[i] = sqrt(y[i] * x[i] + 1) / (x[i] * x[i] + 3) + y[i] * (x[i] - 4);
]=] }
