-- Recommendations, video, maps, pensions and censuses.
use "../suite/types.lua"
array "Factors" { type = "f32", shape = { "*", 8 } }

kernel "user_factors" {
  doc = "Fits each user's tastes to the items that they rated, by least squares.",
  args = "Factors user, const Factors item, const Ints start, const Ints rated, const Vec32 rating, f32 ridge",
  body = [=[
    forall (u in user.axis(0)) {
      f32 g[8, 8], b[8];
      for (k in start[u]..start[u + 1], i in 0..8) {
        b[i] += rating[k] * item[rated[k], i];
        for (j in 0..8) g[i, j] += item[rated[k], i] * item[rated[k], j];
      }
      for (i in 0..8) g[i, i] += ridge;
      for (p in 0..8, i in p + 1..8) {
        const f32 ratio = g[i, p] / g[p, p];
        for (j in p..8) g[i, j] -= ratio * g[p, j];
        b[i] -= ratio * b[p];
      }
      for (i in reverse(0..8)) b[i] = (b[i] - sum(g[i, j] * b[j] for j in i + 1..8)) / g[i, i];
      for (i in 0..8) user[u, i] = b[i];
    }
  ]=],
}

array "Frame" { type = "u8", rank = 2 }

kernel "block_match" {
  doc = "For each block of 16 x 16 pixels, which of 8 x 8 shifts of the frame before is most like it.",
  args = "IntMat motion, const Frame now, const Frame before",
  body = [=[
    forall (r, c in motion) {
      i32 least = 1 << 30;
      for (down in 0..8, right in 0..8) {
        i32 apart = 0;
        for (i in 16 * r..16 * r + 16, j in 16 * c..16 * c + 16) apart += abs(now[i, j] - before[i + down, j + right]);
        if (apart < least) { least = apart; motion[r, c] = i32(8 * down + right); }
      }
    }
  ]=],
}

kernel "in_polygon" {
  doc = "Whether each point lies in a closed polygon, by the edges that a ray from it crosses.",
  args = "Ints inside, const Vec px, const Vec py, const Vec x, const Vec y",
  body = [=[
    forall (p in inside) {
      bool odd = false;
      for (k in 1..x.size)
        if ((y[k] > py[p]) != (y[k - 1] > py[p])
            && px[p] < x[k] + (py[p] - y[k]) * (x[k - 1] - x[k]) / (y[k - 1] - y[k])) odd = !odd;
      inside[p] = odd;
    }
  ]=],
}

kernel "annuities" {
  doc = "The present value of each pension, from a table of mortality.",
  args = "Vec value, const Ints age, const Ints term, const Vec rate, const Vec dying",
  body = [=[
    forall (p in value) {
      f64 alive = 1, discount = 1, total = 0;
      for (year in 0..term[p]) {
        alive *= 1 - dying[age[p] + year];
        discount /= 1 + rate[p];
        total += alive * discount;
      }
      value[p] = total;
    }
  ]=],
}

kernel "group_moments" {
  doc = "The count, sum and sum of squares of each group of a survey's answers.",
  args = "Ints count, Vec total, Vec squares, const Ints group, const Vec answer",
  body = [=[
    forall (i in group) {
      count[group[i]] += 1;
      total[group[i]] += answer[i];
      squares[group[i]] += answer[i] * answer[i];
    }
  ]=],
}
