array "Values" { type = "f64", rank = 1 }

kernel "add" {
  args = "Values c, const Values a, const Values b",
  body = [=[ forall (i in c) c[i] = a[i] + b[i]; ]=],
}
