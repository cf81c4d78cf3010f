#!/bin/bash
# No flag of the compiler changes a result's bits, on any instruction set. A build may stop, if it says what to add.
# Usage: flags.sh [COMPILER]
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND, with ${flags:-}"' ERR
compiler=${1:-cc}
root=$PWD
cd "$TMPDIR"

cat >mixed.lua <<'END'
array "Vec" { type = "f64", rank = 1 }
kernel "mix" {
  args = "Vec y, const Vec x, f64 c, out f64 serial",
  body = [=[
    forall (i in y) {
      const f64 a = x[i], p = a * c;
      y[i] = isnan(a) ? 1 : (p + 1e9) - 1e9 + a * a + exp(a) / c + f32(a) - (p - 0.1);
    }
    const f64 square = c * c;
    serial = square - 2.89;
  ]=],
}
END
# In a file of its own, since hd_float.h treats one that rounds differently.
cat >whole.lua <<'END'
array "Row" { type = "f64", rank = 1 }
kernel "whole" {
  args = "Row y, f64 c, out f64 serial",
  body = [=[
    forall (i in y) y[i] = floor(y[i]);
    serial = floor(c);
  ]=],
}
END
cat >main.c <<'END'
#include "mixed.h"
#include "whole.h"
#include <fenv.h>
#include <math.h>
#include <stdio.h>
int main(void) {
  Vec x, y;
  double serial = 0;
  if (Vec_create(&x, 67) || Vec_create(&y, 67)) return 1;
  for (int i = 0; i < 67; i++) *Vec_at(Vec_host_view(&x, HD_READ_WRITE), i) = i % 9 ? i / 9.0 - 3 : NAN;
  if (mix(NULL, &y, &x, 1.7, &serial)) return 1;
  for (int i = 0; i < 67; i++) printf("%a\n", *Vec_at(Vec_host_view(&y, HD_READ), i));
  printf("%a\n", serial);

  Row row;
  if (Row_create(&row, 67)) return 1;
  for (int i = 0; i < 67; i++) *Row_at(Row_host_view(&row, HD_READ_WRITE), i) = i / 9.0 - 3;
  fesetround(FE_DOWNWARD);
  if (whole(NULL, &row, 0.25, &serial)) return 1;
  for (int i = 0; i < 67; i++) printf("%a\n", *Row_at(Row_host_view(&row, HD_READ), i));
  printf("%a\n", serial);
}
END
lua5.4 "$root/gen/heddle.lua" gen mixed.lua whole.lua -o gen --for avx2
$compiler -std=c11 -I gen -c main.c gen/hd_*.c

for flags in "-std=c11 -O0" "-std=gnu17 -O3 -march=native" "-Ofast -march=native" \
  "-O2 -funsafe-math-optimizations -ffp-contract=fast -march=native" \
  "-std=c11 -O2 -march=native" "-std=c11 -O2" "-std=c11 -O2 -ffp-contract=fast -march=native"; do
  if ! $compiler $flags -c gen/mixed.c gen/whole.c 2>log; then
    grep -q 'error.*add -fno-fast-math' log
    $compiler $flags -fno-fast-math -c gen/mixed.c gen/whole.c
  fi
  $compiler ./*.o -pthread -lm -o program
  for isa in generic $(grep -m 1 -ow avx2 /proc/cpuinfo); do
    HEDDLE_ISA=$isa ./program >got
    [ -f "first-$isa" ] || cp got "first-$isa"
    cmp got "first-$isa"
  done
done
[ "$(head -n 1 got)" = 0x1p+0 ]
