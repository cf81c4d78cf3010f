use "common.lua"

kernel "scale" { args = "Vec x", body = [=[ forall (i in x) x[i] *= FACTOR; ]=] }
