-- Every kind of type, some with names that are awkward in Fortran.
record "Point" [=[ f64 x[3]; i32 id; i8 m[2, 3]; ]=]
tile "Pair" { type = "f32", shape = { 2 } }
array "Points" { type = "Point", rank = 1 }
array "Left" { type = "f64", rank = 2, layout = "left", offset = true }
array "Rows" { type = "i32", shape = { "*", 3 } }
array "Any" { type = "f64", rank = 2, layout = "strided" }
array "Line" { type = "f64", rank = 1, layout = "strided" }
array "A" { type = "cf64", shape = { 2 } }
array "Ragged" { type = "Rows", rank = 1 }
