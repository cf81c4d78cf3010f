-- The types whose generated views and tile references wrappers.c tests.
array "Box" { type = "i32", shape = { "*", 3, 4 }, layout = "left", offset = true }
array "Sheet" { type = "i32", rank = 2 }
tile "Wide" { type = "f64", shape = { 2, 3 } }
tile "Tall" { type = "f64", shape = { 2, 3 }, layout = "left" }
tile "Line" { type = "f64", shape = { 4 } }
