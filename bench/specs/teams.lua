-- Team kernels as they are written for a GPU, to be timed beside the plain loops for the same jobs.
array "Samples" { type = "f64", rank = 1 }
array "Grid" { type = "f64", rank = 2 }
array "Keys" { type = "i32", rank = 1 }

team "Crew" { size = 256 }
team "Patch" { size = { 8, 32 } }
constants { BINS = 256, CHUNK = 16384, EDGE = 32 }

kernel "row_norms" {
  args = "Samples norms, const Grid a",
  body = [=[
    league (Crew, a.extent(0)) {
      const i64 r = league_rank();
      norms[r] = sqrt(sum(a[r, j] * a[r, j] for j in a.axis(1) by threads_in_team));
    }
  ]=],
}

kernel "row_prefixes" {
  args = "Grid p, const Grid a",
  body = [=[
    league (Crew, a.extent(0)) {
      const i64 r = league_rank();
      f64 before = 0;
      forall (j in a.axis(1)) scan(+: before) {
        p[r, j] = before;
        before += a[r, j];
      }
    }
  ]=],
}

kernel "histogram" {
  args = "Keys counts, const Keys keys",
  body = [=[
    league (Crew, (keys.size + CHUNK - 1) / CHUNK) {
      scratch i32 bins[BINS];
      const i64 first = league_rank() * CHUNK;
      forall (b in bins) bins[b] = 0;
      forall (i in first..min(first + CHUNK, keys.size)) atomic_add(bins[keys[i]], 1);
      forall (b in bins) atomic_add(counts[b], bins[b]);
    }
  ]=],
}

kernel "patch_transpose" {
  doc = "Through scratch. The extents are multiples of EDGE.",
  args = "Grid t, const Grid a",
  body = [=[
    league (Patch, a.extent(0) / EDGE, a.extent(1) / EDGE) {
      scratch f64 patch[EDGE, EDGE + 1];
      const i64 top = league_rank(0) * EDGE, left = league_rank(1) * EDGE;
      forall (i in 0..EDGE, j in 0..EDGE) patch[i, j] = a[top + i, left + j];
      forall (j in 0..EDGE, i in 0..EDGE) t[left + j, top + i] = patch[i, j];
    }
  ]=],
}

kernel "smooth" {
  doc = "Averages three neighbours through scratch. x is two longer than y, whose size is a multiple of the team's.",
  args = "Samples y, const Samples x",
  body = [=[
    league (Crew, y.size / team_size()) {
      scratch f64 near[team_size() + 2];
      const i64 me = team_rank(), i = league_rank() * team_size() + me;
      near[me] = x[i];
      if (me < 2) near[team_size() + me] = x[i + team_size()];
      team_barrier();
      y[i] = 0.25 * near[me] + 0.5 * near[me + 1] + 0.25 * near[me + 2];
    }
  ]=],
}

kernel "tree_sums" {
  doc = "Sums each run of 256 values by halving, with a barrier a round.",
  args = "Samples sums, const Samples x",
  body = [=[
    league (Crew, sums.size) {
      scratch f64 part[team_size()];
      const i64 me = team_rank();
      part[me] = x[league_rank() * team_size() + me];
      team_barrier();
      for (i64 gap = team_size() / 2; gap > 0; gap /= 2) {
        if (me < gap) part[me] += part[me + gap];
        team_barrier();
      }
      if (me == 0) sums[league_rank()] = part[0];
    }
  ]=],
}
