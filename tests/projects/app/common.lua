array "Vec" { type = "f64", rank = 1 }
constants { FACTOR = 2 }
