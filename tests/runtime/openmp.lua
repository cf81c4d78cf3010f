array "Reals" { type = "f64", rank = 1 }

kernel "total" { args = "const Reals x, out f64 s", body = [=[ s = sum(x[i] for i); ]=] }
kernel "scale" { args = "Reals x, f64 by", body = [=[ forall (i in x) x[i] *= by; ]=] }

-- The loops differ in cost, so they are worth different numbers of threads.
kernel "two_loops" { args = "Reals y, const Reals x", body = [=[
  forall (i in y) y[i] = 2 * x[i];
  forall (i in y) y[i] = sqrt(y[i] * x[i] + 1) / (x[i] * x[i] + 3) + y[i] * (x[i] - 4);
]=] }

-- Its loops share a region, and it has a scan, whose barriers are the region's too.
func "observe" { args = "i64 step", returns = "f64", extern = "observe_step", include = "observer.h" }
kernel "steps" { args = "Reals y, Reals x, i64 count, i64 limit, f64 by", body = [=[
  for (t in 0..count) {
    require(t < limit);
    const f64 one = observe(t);
    f64 s = 0;
    forall (i in y) scan(+: s) { s += x[i]; y[i] = s * by; }
    forall (i in y) x[i] = y[y.size - 1 - i] / (y.size - i) * one;
  }
]=] }

-- The sums are too small for threads by themselves, and the loop between them is not.
kernel "two_sums" { args = "Reals x, out f64 before, out f64 after", body = [=[
  before = sum(x[i] for i);
  forall (i in x) x[i] = exp(sin(x[i] * i + before));
  x[0] = x[1];
  after = sum(x[i] for i);
]=] }
