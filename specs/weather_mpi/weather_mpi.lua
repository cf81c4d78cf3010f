-- A wind carries vapour round the globe and mixes it in each column, and what the air cannot hold falls as rain.
-- The arrays are Fortran's: (i, j) is a column, k its level, and all three count from 1.
array "Surface" { type = "f64", rank = 2, layout = "left", offset = true }
array "Air" { type = "f64", rank = 3, layout = "left", offset = true }

kernel "carry" {
  doc = "Upwind transport from old into new by an eastward and northward wind, given in cells a step.",
  args = "Air new, const Air old, const Surface east, const Surface north, const Surface rain",
  body = [=[
    forall (i, j in rain, k in old.axis(2))
      new[i, j, k] = old[i, j, k] - east[i, j] * old[i, j, k] + east[i - 1, j] * old[i - 1, j, k]
                                  - north[i, j] * old[i, j, k] + north[i, j - 1] * old[i, j - 1, k];
  ]=],
}

kernel "condense" {
  doc = "Lifts some vapour from each level to the next, and moves what is over that level's limit to the rain.",
  args = "Air vapour, Surface rain, f64 lift",
  body = [=[
    const i64 levels = vapour.extent(2);
    forall (i, j in rain) {
      f64 rising = 0;
      for (k in 1..levels + 1) {
        const f64 held = vapour[i, j, k] + rising;
        rising = k < levels ? lift * held : 0;
        const f64 kept = min(held - rising, 1.0 / (k * k));
        rain[i, j] += held - rising - kept;
        vapour[i, j, k] = kept;
      }
    }
  ]=],
}
