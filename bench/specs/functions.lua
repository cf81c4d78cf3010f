-- Random numbers and math functions, on arrays small enough that arithmetic is the limit.
array "Numbers" { type = "f64", rank = 1 }

kernel "uniform_numbers" {
  args = "Numbers y, u64 key",
  body = [=[ forall (i in y) y[i] = random_uniform(key, i); ]=],
}

kernel "normal_numbers" {
  args = "Numbers y, u64 key",
  body = [=[ forall (i in y) y[i] = random_normal(key, i); ]=],
}

for name in ("rsqrt exp log cbrt log10 tan asin atan sinh erf erfc"):gmatch("%S+") do
  kernel("map_" .. name) {
    args = "Numbers y, const Numbers x",
    body = ("forall (i in y) y[i] = %s(x[i]);"):format(name),
  }
end
