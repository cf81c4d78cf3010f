-- C's operators and conversions, untyped constants, locals and names.
constants {
  TINY = -8.1210806288895422e-09,
  THIRD = 1 / 3,
  BIG = math.maxinteger,
  ON = true,
  OFF = false,
  w = { 1, -2, 1 },
  m = { { 1.5, 2, 3 }, { 4, 5, 6 } },
}

array "Vec" { type = "f64", rank = 1 }
array "Floats" { type = "f32", rank = 1 }
array "Longs" { type = "i64", rank = 1 }
array "Rows" { type = "i64", rank = 2 }
array "Reals" { type = "f64", rank = 2 }

for _, type in ipairs { "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64" } do
  kernel("operators_" .. type) {
    with = { T = type, List = array("List_" .. type) { type = type, rank = 1 } },
    args = "Rows r, const List x, const List y",
    body = [=[
      forall (i in x) {
        const T a = x[i], b = y[i];
        T c = a;
        c >>= 1; c -= b >> 2; c ^= 5;
        r[0, i] = (a >> 1) + (b >> 1) - (a & 15) * (b & 7);
        r[1, i] = a / (b | 1) + a % (b | 1) / 2;
        r[2, i] = ~a ^ b & a | 9;
        r[3, i] = (a < b) + 2 * (a > 0) + 4 * !(a & 1) + 8 * (a == b || b > 100);
        r[4, i] = a >> (b & 7);
        r[5, i] = c;
        r[6, i] = max(a, b) / 2 - min(a, b) / 2;
        r[7, i] = i64(f64(a >> 2) / 8);
      }
    ]=],
  }
end

kernel "divide_constants" {
  args = "Longs r",
  body = [=[ r[0] = -7 / 2; r[1] = floordiv(-7, 2); r[2] = -5 % 3; r[3] = mod(-5, 3); r[4] = mod(5, -3); ]=],
}

kernel "divide_arguments" {
  args = "i64 a, i64 b, out i64 quotient, out i64 floored, out i64 rest, out i64 modulus",
  body = [=[ quotient = a / b; floored = floordiv(a, b); rest = a % b; modulus = mod(a, b); ]=],
}

kernel "divide_indices" {
  args = "Rows r, i64 b",
  body = [=[
    forall (j in r.axis(1)) {
      const i64 a = j - 20;
      r[0, j] = a / b; r[1, j] = floordiv(a, b); r[2, j] = a % b; r[3, j] = mod(a, b);
      r[4, j] = a / 4; r[5, j] = floordiv(a, 4); r[6, j] = a % 4; r[7, j] = mod(a, 4);
    }
  ]=],
}

kernel "exact_constants" {
  with = { LEAST = math.mininteger, SUBNORMAL = 5e-324, HUGE = math.huge },
  args = "Vec r, Longs n",
  body = [=[
    r[0] = -8.1210806288895422e-09; r[1] = TINY; r[2] = THIRD; r[3] = SUBNORMAL; r[4] = -0.0; r[5] = pi;
    r[6] = -inf; r[7] = HUGE; r[8] = 0.1f; r[9] = 1 / 2; r[10] = 1 / 2.0; r[11] = 1e308; r[12] = .5 + 2.; r[13] = nan;
    n[0] = BIG; n[1] = LEAST; n[2] = 0xff; n[3] = 1 << 40; n[4] = 2 + 3 * 4 - 10 / 5 << 1; n[5] = 3 - 2 - 1;
    n[6] = - -4; n[7] = 1 ? 2 : 0 ? 3 : 4; n[8] = (5 & 3 == 3) + ON + true;
  ]=],
}

kernel "untyped_constants" {
  args = "Reals r, const Floats x",
  body = [=[
    forall (i in x) {
      r[0, i] = 0.1 * x[i];
      r[1, i] = THIRD * x[i];
      r[2, i] = f64(0.1) * x[i];
      r[3, i] = i32(i) * 0.5;
      r[4, i] = i32(i) + 5000000000;
      auto third = x[i] / 3;
      r[5, i] = third;
    }
  ]=],
}

kernel "conversions" {
  args = "Longs r, i32 minus, u32 one, f64 x, u8 byte",
  body = [=[
    forall (once in 0..1) {
      r[0] = minus < one;
      r[1] = minus + one - one;
      r[2] = i64(minus) < one;
      r[3] = i64(x); r[4] = i32(-x); r[5] = u8(minus); r[6] = i8(byte); r[7] = byte + byte; r[8] = -byte;
      r[9] = bool(x); r[10] = bool(256 * one); r[11] = byte << 4;
      int small = 7; float half = small / 2; double exact = small / 2.0;
      r[12] = i64(half * 10); r[13] = i64(exact * 10);
    }
  ]=],
}

kernel "ordered_arithmetic" {
  args = "Reals r, const Vec x, f64 big",
  body = [=[
    forall (i in x) {
      r[0, i] = (x[i] + big) - big;
      r[1, i] = x[i] / 3;
      r[2, i] = x[i] * 0;
      r[3, i] = x[i] - x[i];
      r[4, i] = x[i] + 0;
      r[5, i] = x[i] == x[i];
      r[6, i] = !(x[i] < 1);
      r[7, i] = 0 - x[i];
    }
  ]=],
}

kernel "dead_branch" {
  args = "Vec x",
  body = [=[
    if (OFF) x[1000000] = 1; else x[0] = 2;
    forall (i in 1..x.size) if (ON && w[1] < 0) x[i] = 3; else x[i] = x[i - 1];
  ]=],
}

kernel "tables_and_locals" {
  args = "Vec y, const Longs pick",
  body = [=[
    forall (i in y) {
      f64 s = 0, t = 1;
      f64 v[3] = {1, 2, i};
      f64 square[3, 3] = 0;
      for (k in 0..3) square[k, k] = w[k] * v[k];
      square[0, pick[i]] += 100;
      for (a in 0..3, b in 0..3) s += square[a, b] * (b + 1);
      { f64 s = 1000; t = s; }
      y[i] = s + t + m[i % 2, pick[i]] + w[u8(pick[i])] + v[pick[i]];
    }
  ]=],
}

kernel "awkward_names" {
  args = "Vec class, const Vec q, f64 threadIdx, f64 errno, i64 call, out f64 new",
  body = [=[
    forall (I in class) {
      f64 in = q[I], by = 2, step = 3, tile = 4, exp = 5, pi = 6, hd_call = 7, args = 8, blockDim = 9, NULL = 10;
      f64 int64_t = 11, this = 12, Vec_at = 13, fault = 14, linux = 15;
      class[I] = in + by + step + tile + exp + pi + hd_call + args + blockDim + NULL + int64_t + this + Vec_at + fault
               + linux + threadIdx + errno + call; /* a comment */ // and another, ending in a backslash \ .
    }
    f64 status = 1, operands = 2;
    new = sum(class[template] for template in 0..1 + 1) + status + operands;
  ]=],
}
