-- Types for the hand-written C, C++ and CUDA of users.c, users.cpp and users.cu.
array "Z" { type = "cf64", rank = 1 }
array "Field" { type = "f64", rank = 2, layout = "left", offset = true }
tile "Acc" { type = "f64", shape = { 3, 4 } }
tile "Column" { type = "f32", shape = { 4, 2 }, layout = "left" }
record "Sample" [=[ cf32 value; i16 tag; ]=]

kernel "scale_and_sum" {
  args = "Z z, cf64 factor, Sample extra, out cf64 total",
  body = [=[
    forall (i in z) z[i] *= factor;
    total = sum(z[i] for i) + extra.value + extra.tag;
  ]=],
}

kernel "double_field" { args = "Field f", body = [=[ forall (i, j in f) f[i, j] *= 2; ]=] }
