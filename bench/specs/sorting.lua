array "Ints" { type = "i32", rank = 1 }
array "Singles" { type = "f32", rank = 1 }
array "Reals" { type = "f64", rank = 1 }

for _, keys in ipairs { { "i32", "Ints" }, { "f32", "Singles" }, { "f64", "Reals" } } do
  kernel("sort_" .. keys[1]) { args = keys[2] .. " keys, Ints values", body = "sort(keys, values);" }
end
