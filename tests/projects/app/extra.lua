-- A second library, which shares the first one's runtime.
array "Values" { type = "f64", rank = 1 }

kernel "total" { args = "const Values x, out f64 result", body = [=[ result = sum(x[i] for i); ]=] }
