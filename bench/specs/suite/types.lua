-- The array types that the suite shares.
array "Vec" { type = "f64", rank = 1 }
array "Mat" { type = "f64", rank = 2 }
array "Cube" { type = "f64", rank = 3 }
array "Ints" { type = "i32", rank = 1 }
array "IntMat" { type = "i32", rank = 2 }
array "Vec32" { type = "f32", rank = 1 }
array "Mat32" { type = "f32", rank = 2 }
array "Vecs" { type = "Vec", rank = 1 }
array "Lists" { type = "Ints", rank = 1 }
