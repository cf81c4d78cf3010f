-- The array types that the programs share.
array "Vec" { type = "f64", rank = 1 }
array "Grid" { type = "f64", rank = 2 }
array "Volume" { type = "f64", rank = 3 }
array "Image" { type = "f32", rank = 2 }
array "Cube" { type = "f32", rank = 3 }
