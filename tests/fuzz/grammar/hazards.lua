-- Near misses: loops that could be joined or tiled in time, but for one thing. Each tries a legality test.
local values = require("tests.fuzz.grammar.values")

-- Capitals stand for names. A, B and C are arrays over 0..N, where N is at least 8, and X holds numbers under 8. P, Q
-- and Y are like them, over 0..N and 0..H. R has records of an `a` and a `b`. All are of type T, and so is the variable
-- S. K is a small argument, G is a team, and the other capitals are free. A is sometimes passed for B too.
local BOUNDS, ARGUMENT = "HD_ERR_BOUNDS", "HD_ERR_ARGUMENT"

local BETWEEN = {
  [[for (U in 0..4) { forall (I in 0..N) A[I] += X[I] + 1; if (U == abs(K) % 4) break;
    forall (I in 0..N) B[I] += A[I]; }]],
  [[forall (I in 0..N) A[I] += X[I] + S; S += 2; forall (I in 0..N) B[I] += A[I] * S;]],
  [[forall (I in 0..N) A[I] += X[I] + 1; A[3] *= 5; forall (I in 0..N) B[I] += A[I];]],
  [[forall (I in 0..N) A[I] += C[I] + 1; C[3] += 5; forall (I in 0..N) B[I] += A[I];]],
  [[forall (I in 0..N) C[I] += A[I] + 1; B[3] += 5; forall (I in 0..N) C[I] *= 3;]],
  [[forall (I in 0..N) reduce(+: S) { A[I] += 1; S += A[I]; } const T V = 3 * S; forall (I in 0..N) B[I] = A[I] + V;]],
  [[forall (I in 0..N) reduce(+: S) { A[I] += 1; S += A[I]; } T M[2, 8 + i64(S % 2)];
    forall (I in 0..N) B[I] = A[I] + M[1, I % 8];]],
  [[if (K > 0) forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N) B[I] += A[I];]],
  [[forall (I in 0..N) A[I] += S; S += 2; forall (I in 0..N) C[I] += S; forall (I in 0..N) B[I] += S;]],
  { [[forall (I in 0..N) A[I] += 1; forall (I in 0..N) B[I] *= 3; forall (I in 0..N) A[I] ^= 5;]], twins = true },
  [[forall (I in 0..N) A[I] += X[I]; if (K > 0) forall (I in 0..N) B[I] += A[I];]],
  { [[forall (I in 0..N) reduce(+: S) { A[I] += 1; S += 2; } require(S % 2 == 0 || K < 1);
    forall (I in 0..N) B[I] = A[I] + X[i64(X[I]) + (K < 1 ? 0 : N)];]], ARGUMENT },
}

local FUSED = {
  [[forall (I in 0..N) reduce(+: S) { A[I] += 1; S += A[I]; } forall (I in 0..N) B[I] = A[I] + S;]],
  [[forall (I in 0..N) A[I] += S; forall (I in 0..N) reduce(+: S) S += A[I];]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N) B[I] += A[N - 1 - I];]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N) B[I] += A[I] + A[3];]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 1..N - 1) B[I] += A[I - 1] + 3 * A[I + 1];]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N - 8) { const i64 D = i64(X[I]); B[I] += A[I + D]; }]],
  [[forall (I in 0..N - 8) { const i64 D = 7 - I % 2; A[I + 7] += X[I + D]; }
    forall (I in 0..N - 8) { const i64 D = i64(X[I]); B[I] += A[I + D]; }]],
  [[forall (I in 0..N) P[I, 1] += X[I] + 1; forall (I in 0..N) Q[I, 1] += P[N - 1 - I, 1] + P[I, 2];]],
  [[forall (I in 0..N step 2) A[I] += X[I] + 1; forall (I in 0..N) B[I] += 3 * A[I] + 1;]],
  [[forall (I in 0..N step 2) A[I] += X[I] + 1; forall (I in 1..N step 2) B[I] += 3 * A[I] + 1;]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N - abs(K)) B[I] += A[I] + 1;]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 0..N, J in 0..H) P[I, J] += A[I];]],
  [[forall (I in 0..N) R[I].a += X[I] + 1; forall (I in 0..N) B[I] += R[N - 1 - I].a + R[I].b;]],
  [[forall (I in 0..N) scan(+: S) { S += X[I]; A[I] = S; } forall (I in 0..N) B[I] += A[I];]],
  [[forall (I in 0..N) { A[I] = X[I] + 1; A[I] += B[I]; }
    forall (I in 0..N) { if (I % 3 == 0) A[I] *= 3; C[I] = A[I]; }]],
  [[forall (I in 0..N) P[I, 0] = X[I] + 9; forall (I in 0..N) { P[I, i64(X[I] % 2)] = 20; B[I] = P[I, 0]; }]],
  [[forall (I in 0..N) { i64 D = 0; P[I, D] = 9; D += 1; A[I] = P[I, D]; } forall (I in 0..N) B[I] += A[I];]],
  [[forall (I in 0..N) P[I, 0] = 1; forall (I in 0..N) for (J in 0..3) { B[I] += P[I, 0]; P[I, 0] = B[I] + 2; }]],
  [[T M[N]; for (U in 0..4) { forall (I in 0..N - U % 2 * 3) M[I] = X[I] + T(U) + 1;
    forall (I in 0..N) B[I] += M[I]; }]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 0..N) B[I] += M[I]; C[0] = M[2];]],
  { [[forall (I in 0..N) { A[I] += 1; require(I < N - 1 || K < 1); }
    forall (I in 0..N) B[I] = A[I] + X[i64(X[I]) + (K < 1 ? 0 : N)];]], ARGUMENT },
  [[forall (I in 0..N step abs(K) + 1) A[I] += X[I] + 1; forall (I in 0..N step abs(K) % 2 + 1) B[I] += A[I] + 1;]],
  { [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1;
    forall (I in 0..N) { const T V = X[i64(X[I]) + (K < 1 ? 0 : N)]; M[I] += V; }]], BOUNDS },
}

local PRODUCED = {
  [[T M[N]; forall (I in 0..N) M[I] = atomic_add(C[I], 1); forall (I in 1..N) B[I] = M[I - 1] + M[I];]],
  { [[T M[N]; forall (I in 0..N) M[I] = X[I == 0 ? i64(X[I]) + N - 4 : I]; forall (I in 2..N) B[I] = M[I - 1] + M[I];
    ]], BOUNDS },
  [[T M[N]; forall (I in 0..N step 2) M[I] = X[I] + 1; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 1..N step 2) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N] = 2; forall (I in 0..N) if (X[I] > 3) M[I] = X[I]; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N] = 2; forall (I in 0..N) for (J in 0..i64(X[I])) M[I] = T(J); forall (I in 1..N) B[I] = M[I - 1] + M[I];]],
  [[T M[N + 5]; forall (I in 0..N) M[I + abs(K)] = X[I] + 1; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N, N]; forall (I in 0..N) M[I, I] = X[I] + 1; forall (I in 1..N) B[I] = M[I - 1, I] + 3 * M[I, I];]],
  [[T M[N + 8] = 2; forall (I in 0..4) { M[I] = 1; M[I + 4] = X[I] + 9; } forall (I in 0..N) B[I] = M[I];]],
  [[T M[N] = 2; for (U in 0..3) {
    forall (I in 0..N - 1 - U) M[I] = T(I + U) + 5; forall (I in 0..N) B[I] += M[I]; }]],
  [[T M[N, 2] = 5; forall (I in 0..N) M[I, 0] = X[I]; forall (I in 1..N) B[I] = M[I - 1, 0] + 3 * M[I, 1];]],
  [[forall (I in 0..N) A[I] += X[I] + 1; forall (I in 1..N) B[I] = A[I - 1] + 3 * A[I];]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 1..N) { B[I] = M[I]; M[I] = 2; } C[0] = M[3];]],
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = X[I]; S += X[I]; } forall (I in 1..N) B[I] = M[I - 1] + S;]],
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = X[I]; S += X[I]; } forall (I in 1..N) B[I] = M[I - 1] + M[I];]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + S; forall (I in 1..N) reduce(+: S) S += M[I - 1] + M[I];]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 1..N) B[I] = M[I - 1] + M[I]; C[0] = M[2];]],
  [[T M[N]; forall (I in 0..N) scan(+: S) { S += X[I]; M[I] = S; } forall (I in 1..N) B[I] = M[I - 1] + M[I];]],
  [[T M[N] = 2; forall (I in 0..N - 3) M[I] = X[I] + 9; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N] = 2; forall (I in 1..N) M[I] = X[I] + 1; forall (I in 0..N) for (J in 0..I) B[I] += M[J];]],
  [[T M[N] = 2; M[0] = 9; forall (I in 1..N) M[I] = X[I] + 1; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[T M[N] = 2; forall (I in 2..N - abs(K)) M[I] = X[I] + 9; forall (I in 1..N) B[I] = M[I - 1] + 3 * M[I];]],
  [[forall (I in 2..N) A[I] = X[I] + 9; forall (I in 0..N) B[I] = I > 0 ? A[I - 1] + A[I] : 1;]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 0..N) B[I] = I > 0 ? M[I - 1] + M[I] : 1;]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 0..N) B[I] = M[i64(X[I] % 8)] + M[I];]],
  [[T M[N]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 0..N) B[I] = M[N - 1 - I] + 3 * M[I];]],
  [[T M[N]; for (U in 0..3) { forall (I in U..N) M[I] = X[I] + T(U) + 1;
    forall (I in 1..N) B[I] += M[I - 1] + M[I]; }]],
  [[T M[N], W[2]; forall (I in 0..N) M[I] = X[I] + 1; forall (I in 1..N) reduce(+: W) W[I % 2] += M[I - 1] + M[I];
    S = W[0] + 3 * W[1];]],
  [[T M[N], W[N]; for (U in 0..4) {
    forall (I in 0..N) { T V = X[I]; for (J in 0..16) V = V * V + 3; M[I] = V; }
    forall (I in 0..N - U % 2 * 3) W[I] = X[I] + T(U) + 1;
    forall (I in 1..N) B[I] += M[I - 1] + M[I] + W[I - 1] + W[I]; }]],
  { [[T M[N] = 2; forall (I in 0..N - 1) M[I] = X[I] + 1;
    forall (I in 0..N) B[I] = M[I] + (X[I] > 0 ? M[I * I] : 0);]], BOUNDS },
}

local IN_PLACE = {
  [[T M[N]; forall (I in 0..N) M[I] = 3 * A[I] + 1; forall (I in 1..N - 1) A[I] = M[I - 1] + 5 * M[I + 1];]],
  [[T M[N]; forall (I in 0..N) M[I] = 3 * A[I] + 1; forall (I in 1..N - 1) B[I] = M[I - 1] + 5 * M[I + 1];]],
  [[T M[N]; forall (I in 0..N) M[I] = 3 * A[I] + 1; forall (I in 1..N - 1) if (X[I] > 3) A[I] = M[I - 1] + M[I + 1];]],
  [[T M[N]; forall (I in 0..N) M[I] = 3 * P[I, 0] + P[I, 1]; forall (I in 1..N - 1) {
    P[I, 0] = M[I - 1] + M[I + 1]; B[I] = P[I, i64(X[I] % 2)]; }]],
  [[T M[N]; forall (I in 0..N) M[I] = 3 * P[I, 0] + P[I, 1]; forall (I in 1..N - 1) {
    const i64 D = I % 2; P[I, D] = M[I - 1] + M[I + 1]; }]],
  [[T M[N]; for (U in 0..4) { forall (I in 0..N) M[I] = 3 * A[I] + 1;
    forall (I in 1..N - 1) A[I] = M[I - 1] + M[I + 1]; A[0] += 7; }]],
  [[T M[N]; for (U in 0..4) { forall (I in 0..N) M[I] = 3 * A[I] + 1;
    forall (I in 1 + U..N - 1) A[I] = M[I - 1] + M[I + 1]; }]],
  [[T M[N]; for (U in 0..3) { forall (I in 0..N) M[I] = 3 * R[I].a + R[I].b;
    forall (I in 1..N - 1) R[I].a = M[I - 1] + M[I + 1]; }]],
  { [[T M[N]; forall (I in 0..N) M[I] = 3 * A[I] + 1;
    forall (I in 1..N - 1) A[I] = M[I - 1] + M[I + 1] + X[i64(X[I]) + (K < 1 ? 0 : N)];]], BOUNDS },
  [[for (U in 0..3) { T M[N], W[N - U] = 2; forall (I in 0..N) M[I] = I < N - U ? W[I] + X[I] : 1;
    forall (I in 1..N - U) W[I] = M[I - 1] + M[I]; S += W[3]; }]],
}

local BY_ROWS = {
  [[T M[N, H]; forall (I in 0..N, J in 0..H) M[I, J] = Y[I, J] + 1;
    forall (I in 0..N) A[I] = sum(M[I, J] for J in 0..H);
    S = M[2, 3];]],
  [[T M[0..N + 1, H]; forall (I in 0..N, J in 0..H) M[I + 1, J] = Y[I, J] + 1;
    forall (I in 0..N) A[I] = sum(M[I + 1, J] * T(J) for J in 0..H);]],
  [[T M[H, N]; forall (I in 0..N) for (J in 0..H) M[J, I] = Y[I, J] + 1;
    forall (I in 0..N) A[I] = sum(M[J, I] * T(J) for J in 0..H);]],
  { [[T M[N, H]; forall (I in 0..N) { for (J in 0..H) M[I, J] = Y[I, J]; M[I, i64(Y[I, 0]) + H - 7 * abs(K)] = 9; }
    forall (I in 0..N) A[I] = sum(M[I, J] for J in 0..H);]], BOUNDS },
}

local STEPS = {
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B); if (U == 4 + K) break; }]],
  [[for (U in 0..18 step 2) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1] + T(U); swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) reduce(+: S) { B[I] = A[I - 1] + A[I + 1]; S += A[I]; } swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1] + S; swap(A, B); S = 3 * S + 1; }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1] + A[2]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[N - 1 - I]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 0..N) B[I] = A[mod(I - 1, N)] + 3 * A[(I + 1) % N]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[min(I + i64(X[I] % 8), N - 1)]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1 + U % 3..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + atomic_add(C[I], 1); swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) scan(+: S) { S += A[I - 1]; B[I] = S; } swap(A, B); }]],
  [[for (U in 0..9) { for (I in 1..N) B[I] = B[I - 1] + A[I]; forall (I in 1..N) A[I] += B[I - 1]; }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1]; forall (I in 0..N) A[I] += 3 * B[I]; }]],
  [[for (U in 0..9) { forall (I in 1..N) C[I] += A[I - 1] + 1; forall (I in 0..N - 1) B[I] += 3 * C[I + 1]; }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) R[I].a += R[I - 1].b; forall (I in 1..N - 1) R[I].b += R[I + 1].a; }]],
  [[for (U in 0..9) { forall (I in 1..N - 1, J in 1..H - 1) Q[I, J] = P[I - 1, J] + 3 * P[I, H - 1 - J];
    swap(P, Q); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1, J in 1..H - 1) Q[I, J] = P[I - 1, J] + 3 * P[I, J + 1]; swap(P, Q);
    forall (I in 0..8) P[I, I] += 5; }]],
  [[for (U in 0..9) { forall (I in 0..N) B[I] = A[I] + 3 * A[max(I - 6, 0)]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 0..N) B[I] = A[I] + 3 * A[min(I + 2, N - 1)]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1)
    B[I] = A[I - 1] + A[I + 1] + X[i64(X[I] % 8)]; swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1] + T(1000 / I); swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) { const T V = A[I - 1] + A[I + 1]; B[I] = V; C[I + 1] = 3 * V; }
    forall (I in 0..N) A[I] += B[I] + C[I]; }]],
  [[for (U in 0..9) { forall (I in 2..N - 2) B[I] = A[I - 1] + A[I + 1]; forall (I in 1..N - 1) A[I] += 3 * B[I];
    forall (I in 0..N) B[I] += 1; }]],
  [[for (U in 0..9) { forall (I in 0..min(N, H), J in 0..min(N, H)) Q[I, J] = P[I, J] + 3 * P[J, I]; swap(P, Q); }]],
  { [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1] + (I < 2 ? X[N - 9 + U + K % 2] : 0);
    swap(A, B); }]], BOUNDS },
  [[for (U in 0..9) { forall (I in 0..N) B[I] = A[(I + 1) % N] + 3 * A[(I + 1) % 5]; swap(A, B); }]],
  [[for (U in 0..9) {
    forall (I in 0..N, J in 0..H) Q[I, J] = P[I, J] + 3 * P[(J < 5 ? I + 1 : I + 2) % N, J]; swap(P, Q); }]],
  [[for (U in 0..9) { forall (I in 0..N, J in 0..H) Q[I, J] = P[I, J] + 3 * P[(I + 1) % N, J];
    forall (I in 0..N step 2, J in 0..H) Q[I, J] += 5; swap(P, Q); }]],
  { [[T M[N] = 1000000, W[N] = 1000000; for (U in 0..9) {
    forall (I in 1..N - 1) W[I] = 1000000 + X[i64(M[I - 1]) - 1000000]; swap(M, W); } S = M[5];]], unchecked = true },
  [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1]; league (G, 1) forall (I in 0..N) B[I] += 3;
    swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) { B[I] = A[I - 1] + A[I + 1]; atomic_add(C[I], B[I]); } swap(A, B); }]],
  [[for (U in 0..9) { forall (I in 0..N) B[I] = X[I] + T(U); swap(A, B);
    forall (I in 1..N) C[I] += A[I - 1] + A[N - I]; }]],
  [[bool M[N], W[N]; T Z[3] = 1; Z[2] = 2; forall (I in 0..N) M[I] = X[I] > 3; for (U in 0..9) {
    forall (I in 1..N - 1) W[I] = Z[i64(M[I - 1]) + i64(M[I + 1])] > T(M[I]); swap(M, W); }
    forall (I in 0..N) A[I] = T(M[I]);]],
  [[for (U in 0..9) { for (V in 0..2) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1]; if (V == 0 && U > K) break;
    forall (I in 0..N) A[I] += B[I]; } }]],
  [[T M[A] = A; for (U in 0..9) { forall (I in 1..N - 1) { M[I] = A[I - 1] + 3 * A[I + 1]; } swap(A, M);
    forall (I in 1..N - 1) { const T V = X[I]; A[I] += V; C[I] = V; } }]],
  [[for (U in 0..9) {
    forall (I in 1..N - 1) P[I, 0] += P[I - 1, 1]; forall (I in 1..N - 1) P[I, 1] += P[I + 1, 0]; }]],
  { [[for (U in 0..9) {
    forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1] + (A[I] > 3 ? X[I + U] : 0); swap(A, B); }]], BOUNDS },
  { [[for (U in 0..9) { forall (I in 1..N - 1) { const T V = A[I + 1] / T(U > 0 || I < N - 2 || K < 1);
    B[I] = A[I - 1] + V + X[I == 1 && U == 1 && K > 0 ? N + i64(X[0]) : I]; } swap(A, B); }]], ARGUMENT },
  [[T M[N + 9]; for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; M[U + 1] = B[N - 2];
    M[U + 1] = B[1]; swap(A, B); } S = M[2] + 3 * M[7];]],
  [[T M[N + 9]; for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; M[U] = B[2]; swap(A, B); }
    S = M[2] + 3 * M[7];]],
  [[T M[A] = A; A[0] += 5; for (U in 0..9) { forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M); }]],
  [[T M[A] = A; for (V in 0..5) {
    for (U in 0..9) { forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M); } A[0] += 5; }]],
  [[T M[A] = A; for (U in 0..8) { forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M); } S = M[3];]],
  [[T M[A] = A; for (U in 0..9) { forall (I in 1..N - 1) M[I] += A[I - 1] + 3 * A[I + 1]; swap(A, M); }]],
  [[T M[A] = A; for (U in 0..9) { forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; M[0] += 3; swap(A, M); }]],
  [[T M[A] = A; for (V in 0..5) for (U in 0..9) {
    forall (I in 1 + V..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M); }]],
  [[for (U in 0..9) { forall (I in 1..N - 1) C[I] = A[I - 1] + 3 * B[I + 1]; swap(A, B); swap(B, C); }]],
  { [[for (U in 0..9) { forall (I in 1..N - 1)
    B[I] = A[I - 1] + A[I + 1] + X[I == 3 && U == 5 ? N - 1 + abs(K) % 2 : I];
    swap(A, B); }]], BOUNDS },
  { [[for (U in 0..9) { forall (I in 1..N - 1) B[I] = A[I - 1] + A[I + 1]; swap(A, B);
    require(U < 7 + K); }]], ARGUMENT },
}

-- What a time loop does only in some steps.
local PAUSES = {
  [[for (U in 0..25) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1] + S; swap(A, B);
    if (U % 9 == 8) S += sum(A[I] for I in 0..N); }]],
  [[for (U in 0..25) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B); S += 3;
    if (T(U) % 13 == S % 13) forall (I in 0..N) A[I] += 5; }]],
  [[for (U in 0..25) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B);
    if (U % 9 == 8) S += sum(A[I] for I in 0..N); else forall (I in 0..N) A[I] += 1; }]],
  [[for (U in 0..25) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B);
    if (U == 20 || S % 4 == 1) S += sum(A[I] for I in 0..N); }]],
  [[const i64 D = K % 2 * 9; for (U in 0..25) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B);
    if (D > 0 && U % D == 8) S += sum(A[I] for I in 0..N); }]],
  { [[for (U in 0..24) { forall (I in 1..N - 1) B[I] = A[I - 1] + 3 * A[I + 1]; swap(A, B);
    if (24 / (U - 2 - abs(K) % 2) > 1 && U == 30) forall (I in 0..N) A[I] += 5; }]], ARGUMENT },
  [[T M[A] = A; for (U in 0..25) { forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M);
    if (U % 9 == 8) forall (I in 0..N) A[I] += 5; }]],
  [[T M[A] = A; for (U in 0..25) { if (U % 9 == 8) S += sum(M[I] for I in 0..N);
    forall (I in 1..N - 1) M[I] = A[I - 1] + 3 * A[I + 1]; swap(A, M); }]],
}

-- Within one loop: inner loops that only count, merges, updates of an index's own part, and long products.
local INSIDE = {
  [[forall (I in 0..N) { T V = 1; for (J in 0..H) if (Y[I, J] > 3) V += X[I] + 1; A[I] = V; }]],
  [[forall (I in 0..N) { T V = 1; for (J in 0..H) { V += Y[I, J]; P[I, J] = V; } }]],
  [[forall (I in 0..N) { i64 V = 3; for (J in 0..V + 9 * i64(X[I])) V += 2; A[I] = T(V); }]],
  [[forall (I in 0..N) { T V = 1; for (J in 1..H) { P[I, J] += P[I, J - 1]; V += Y[I, J]; } A[I] = V; }]],
  [[forall (I in 0..N) { const T V = X[I]; T D = 0, E = 0; while (E < 9 && D < 2 * V) { E++; D++; D += E * (V & 1); }
    A[I] = 16 * D + E; }]],
  [[forall (I in 1..N) { i64 D = 0, E = 0; while (D < H && E < H) { if (Y[I, D] < Y[I - 1, E]) D++;
    else if (Y[I, D] > Y[I - 1, E]) E++; else { A[I] = 3 * A[I] + T(D); D++; E += 2; } } }]],
  [[forall (I in 1..N) { i64 D = 0, E = 0; while (D < H && E < H) { if (Y[I, D] <= Y[I - 1, E]) D++;
    else if (Y[I, D] > X[I]) E++; else { D++; E++; } } A[I] = T(9 * D + E); }]],
  { [[forall (I in 0..N) { i64 D = 0; T V = 0; while (D < H + 1 && (V > 0 || D >= 0)) { V += Y[I, D]; D++; }
    A[I] = V; }]], BOUNDS },
  [[forall (I in 1..N, J in 0..H) P[I, i64(Y[I, J])] += X[I] + 1;]],
  [[forall (I in 0..N, J in 1..H) P[i64(Y[I, J]), J] += X[I] + 1;]],
  [[forall (I in 1..N, J in 0..H) { P[I, i64(Y[I, J])] += 3; P[I - 1, i64(Y[I, J])] += 5; }]],
  { [[forall (I in 0..N + 1, J in 0..H) if (Y[I % N, J] > 2) P[I, i64(Y[I % N, J])] += 1;]], BOUNDS },
  [[forall (I in 0..N) { T V = 1; for (D in 0..N) { const T E = T(sum(Y[I, J] * V for J in 0..H));
    if (E % 2 > 0) A[I] = E; V += E; } B[I] = V; }]],
  [[forall (I in 0..N) for (D in 0..N) { const T E = T(sum(Y[I, J] + A[I] for J in 0..H)); A[I] += E + 1; }]],
  [[forall (I in 0..N) { i64 D = 0; A[I] = 6; while (D < N && T(D) < A[I] && T(D) < X[I]) { D++; A[I] -= 1; } }]],
  [[forall (I in 1..8, J in 2..7) P[I, J] += T(sum(Y[D, I] * Y[D, J] for D in 0..N));]],
  [[forall (I in 0..N) { f32 V = 0; for (D in 0..N) { for (J in 2..D) V = V / 2 + exp2(f32(i32(X[I])));
    for (E in 2..D) V = V / 2 + exp2(f32(i32(X[I]) + i32(D % 3))); } A[I] = T(V > 90.1); }]],
  [[forall (I in 0..N) { T V = 1; for (D in 0..N) V += T(sum(Y[I, J] * V for J in 0..H)); A[I] = V; }]],
  [[forall (I in 0..N) reduce(+: S) for (D in 0..N) { S += T(sum(Y[I, J] + T(D) for J in 0..H)); }]],
  [[forall (I in 0..N) for (D in 0..N) { const T E = T(sum(Y[I, J] + T(D) for J in 0..H));
    A[I] = E + atomic_add(B[I], 1); }]],
  [[forall (I in 0..N) for (D in 0..N) { T V = 0; for (J in 0..H) P[I, J] = 9;
    forall (J in 0..H) reduce(+: V) { V += X[I] + T(J); P[I, J] = T(D); } for (J in 0..H) Q[I, J] = V; }]],
}

-- A consumer needs its producer's total.
local AFTER_TOTALS = {
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = 3 * A[I] + 1; S += M[I]; } forall (I in 0..N) B[I] += M[I] * S;]],
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = 3 * A[I] + 1; S += M[I]; } A[2] += S;
    forall (I in 0..N) C[I] += M[I] * S;]],
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = X[I] + 1; S += atomic_add(A[I], 1); }
    forall (I in 0..N) C[I] += M[I] * S;]],
  [[T M[N]; forall (I in 0..N) reduce(+: S) { M[I] = X[I] + 1; A[I] = X[I]; S += B[I]; }
    forall (I in 0..N) C[I] += M[I] * S;]],
}

-- Serial loops that need a total in each turn, which the host may run ahead of.
local WAITING = {
  [[i64 D = 0; for (U in 0..6) { forall (I in 0..N) A[I] += X[I] + S; S += sum(A[I] for I in 0..N);
    if (S % 3 == 0) break; D += 1; } A[0] += T(D);]],
  [[i64 D = 0; for (U in 0..6) { S += sum(A[I] for I in 0..N) * T(D); D += 3; forall (I in 0..N) A[I] += S; }]],
  [[T M[N]; for (U in 0..6) { forall (I in 0..N) C[I] += M[N - 1 - I] + X[I]; S += sum(C[I] for I in 0..N);
    if (S % 3 == 0) break; swap(C, M); }]],
  [[for (U in 0..6) { S += sum(A[I] for I in 0..N); if (U == 3 || S == 0) break;
    forall (I in 0..N) A[I] += X[U + N - 3]; }]],
  [[for (U in 0..6) { S += sum(A[I] for I in 0..N); if (S % 2 == 0) forall (I in 0..N) A[I] += X[I] + 1; }]],
  [[for (U in 0..6) { S += sum(A[I] for I in 0..N); if (S % 2 == 0) continue; forall (I in 0..N) A[I] += X[I] + 1; }]],
  [[for (U in 0..6) { S += sum(A[I] for I in 0..N); forall (I in 0..i64(S % 8)) A[I] += X[I] + 1; }]],
  [[i64 D = 0; while (D < 5 && S % 8 != 0) { const T V = S + 1; forall (I in 0..N) reduce(+: S) S += A[I] * V;
    S *= 3; forall (I in 0..N) A[I] += S + V; D += 1; } A[0] += T(D);]],
  [[for (U in 0..6) { forall (I in 0..N) P[I, 0] += P[I, 1] + S; forall (I in 0..N) Q[I, 0] += Q[I, 1] + S;
    S += sum(P[I, 0] ^ Q[I, 0] for I in 0..N); if (S % 3 == 0) break; }]],
  [[for (U in 0..6) forall (I in 0..N) scan(+: S) { S += X[I]; A[I] += S; }]],
  [[T M[2] = 1; for (U in 0..6) { S += sum(A[I] for I in 0..N); M[U % 2] += S; forall (I in 0..N) A[I] += M[1]; }]],
  [[for (U in 0..6) { forall (I in 0..N) A[I] += X[I] + S; { const T V = A[2]; A[2] = V + 1; S += V; } }]],
}

-- Updates through runs of one key, and searches whose winner differs from lane to lane.
local KEYS = "i32 M[N]; for (I in 0..N) M[I] = i32(I / (17 + abs(K)) % 4); "
local PICKED = {
  KEYS .. [=[forall (I in 0..N) { atomic_add(A[M[I]], X[I] + T(M[I])); atomic_xor(C[7 - M[I]], X[I]); }]=],
  KEYS .. [=[forall (I in 0..N) atomic_add(A[M[I] + I % 2], X[I]);]=],
  KEYS .. [=[T W[5]; forall (I in 0..N) reduce(+: W) { W[M[I]] += X[I]; W[M[I] + 1] -= 3; } S = W[1] + 3 * W[2];]=],
  KEYS .. [=[T W[4]; forall (I in 0..N) reduce(+: W, +: S) { W[M[I]] += X[I]; S += 1; } S += 3 * W[2];]=],
  { KEYS .. [=[forall (I in 0..N) atomic_add(A[M[I] + (K < 1 ? 0 : N)], X[I] / 8);]=], BOUNDS },
  [[forall (I in 0..N) A[I] = T(argmin(sum(Y[I, J] ^ Q[U, J] for J in 0..Y.extent(1)) for U in 0..N));]],
  [[forall (I in 0..N) { T M[4, 4]; for (U, J in M) M[U, J] = Y[I, U + J] + T(J); for (U in 0..4) {
    const i64 D = argmax(M[U, J] for J in U..4);
    for (J in 0..4) { const T V = M[J, U]; M[J, U] = M[J, D]; M[J, D] = V; } }
    A[I] = sum(M[U, J] * T(3 * U + J) for U, J); }]],
}

-- Loops that are rewritten for their vectors: listed turns, periods of bits, fission, and updates by idle lanes.
local CROSSING = [[forall (I in 0..N) { const f64 L = X[I]; f64 V = 0; for (U in 1..N)
  if ((f64(X[U]) > L) != (f64(X[U - 1]) > L) && L < 8 * f64(X[%s]) / (f64(X[U]) - f64(X[U - 1]))) %s A[I] = T(V); }]]
local REWRITTEN = {
  CROSSING:format("N - U", "V = U;"),
  CROSSING:format("U", "{ V = U; break; }"),
  { CROSSING:format("U + (K < 1 ? 0 : N)", "V = U;"), BOUNDS },
  [[const i64 D = abs(K) % 5; forall (I in 0..N) A[I] += T(I >> D << D + 1 | I & (1 << D) - 1) + X[I & (1 << D) - 1];]],
  [[const i64 D = abs(K) % 5, E = N % 5; forall (I in 0..N) A[I] += T(I >> D << E | I & (1 << D) - 1);]],
  [[const i64 D = N % 9; forall (I in 0..N) A[I] += X[I & D] + T(I >> abs(K) % 5);]],
  [[forall (I in 0..N) { T M[4, 4], W[4]; for (U in 0..H, J in 0..4) { W[J] += Y[I, U] + Y[I, J];
    for (D in 0..4) M[J, D] += Y[I, D] * (K < 1 ? Y[I, J] : X[J]); } A[I] = W[I % 4] + M[1, I % 4]; }]],
  [[forall (I in 0..N) { T M[4, 4], W[4]; for (U in 0..H, J in 0..4) { W[J] += Y[I, U] + Y[I, J];
    for (D in 0..4) M[J, D] += Y[I, D] * W[D]; } A[I] = W[I % 4] + M[1, I % 4]; }]],
  [[forall (I in 0..N, J in 0..H) { const i32 D = i32(sqrt(f32(Y[I, J] * Y[I, J]))); if (D < 5) A[D] += X[I]; }]],
}

local TEMPLATES = {}
for _, list in ipairs {
  BETWEEN, FUSED, PRODUCED, IN_PLACE, BY_ROWS, STEPS, PAUSES, AFTER_TOTALS, WAITING, INSIDE, PICKED, REWRITTEN,
} do
  table.move(list, 1, #list, #TEMPLATES + 1, TEMPLATES)
end

local WORDS = { values.types.u32, values.types.u64 }
local LEAST_EXTENT = 8

local function as_twins(first, second)
  first.is_scattered, second.is_scattered = true, true
  second.twin, second.type, first.is_doubled = first, first.type, true
end

return function(scope)
  local dice, case = scope.dice, scope.case
  local entry = dice:pick(TEMPLATES)
  if type(entry) == "string" then entry = { entry } end
  local template, failure = table.unpack(entry)
  if failure and (case.failure or case.prints) or not scope:spend() then return nil end
  case.failure, case.is_unchecked = case.failure or failure, entry.unchecked

  local word, bases = dice:pick(WORDS), { case:open_axis(true), case:open_axis(true) }
  local axes = { case:scaled(bases[1], 1, LEAST_EXTENT), case:scaled(bases[2], 1, LEAST_EXTENT) }
  table.insert(case.nests, bases)
  table.insert(case.nests, { bases[1], bases[1] })
  local names, arrays = { T = word.name }, {}
  local function array(letter, element, rank, written)
    if letter ~= "X" and not template:find("%f[%w]" .. letter .. "%f[%W]") then return end
    arrays[letter] = case:array(element, { table.unpack(axes, 1, rank) }, written)
    arrays[letter].is_whole, names[letter] = true, arrays[letter].name
    if written then arrays[letter].bound = 2 ^ word.bits end
  end
  local pair = { name = case:declare("Pair", 'record "%s" "%s a, b;"', word.name), scalars = word.scalars:rep(2) }
  for letter in ("ABC"):gmatch(".") do array(letter, word, 1, true) end
  for letter in ("PQ"):gmatch(".") do array(letter, word, 2, true) end
  array("R", pair, 1, true)
  array("X", word, 1, false)
  array("Y", word, 2, false)
  if arrays.A and arrays.B and not failure and (entry.twins or dice:chance(25)) then
    as_twins(arrays.A, arrays.B)
  end
  -- What follows in the kernel knows nothing of these.
  for _, each in pairs(arrays) do each.private = true end

  local matrix = arrays.P or arrays.Y
  names.N, names.H = names.X .. ".extent(0)", matrix and matrix.name .. ".extent(1)"
  names.K, names.S = case:scalar(values.types.i64).name, case:fresh "s"
  names.G = template:find("G") and case:declare("Team", 'team "%s" { size = 8 }')
  local body = template:gsub("%u", function(letter)
    names[letter] = names[letter] or case:fresh "z"
    return names[letter]
  end)
  return ("{\n%s %s = 1;\n%s\n%s = %s;\n}\n"):format(word.name, names.S, body, case:scalar(word, true).name, names.S)
end
