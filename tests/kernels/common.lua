-- Declarations that driver.lua brings in with `use`.
array "Vec" { type = "f64", rank = 1 }
constants { GAIN = 3 }
func "amplify" { args = "f64 x", returns = "f64", body = [=[ return GAIN * x; ]=] }
kernel "count_up" { args = "Vec x", body = [=[ forall (i in x) x[i] = i; ]=] }
