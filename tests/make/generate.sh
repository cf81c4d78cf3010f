#!/bin/bash
# In a copy of the checkout whose path has a space: `make` finds a dropped spec, regenerates only what is out of date,
# and writes a folder that builds elsewhere; `make setup` installs only what is missing and needed.
set -euo pipefail
trap 'echo "failed at line $LINENO: $BASH_COMMAND"' ERR

copy="$TMPDIR/my checkout"
mkdir -p "$copy/specs/deep" "$copy/tests" "$TMPDIR/bin"
cp -R Makefile gen templates runtime "$copy"
cp tests/*.mk "$copy/tests"
cd "$copy"

generated() { make -j2 | sed -n 's|.* gen specs/\([a-z/]*\)\.lua .*|\1|p' | sort | xargs; }

echo 'array "Vec" { type = "f64", rank = 1 }' >specs/types.lua
echo 'use "../types.lua" kernel "set_ones" { args = "Vec x", body = "forall (i in x) x[i] = 1;" }' >specs/deep/ones.lua
echo 'constants { N = 1 }' >specs/apart.lua
[ "$(generated)" = "apart deep/ones types" ]
[ "$(generated)" = "" ]
echo '-- changed' >>specs/types.lua
[ "$(generated)" = "deep/ones types" ]
rm -r build/gen/apart
[ "$(generated)" = "apart" ]

cp -R build/gen/ones "$TMPDIR/vendored"
cc -std=c11 -Wall -Wextra -Werror -fsyntax-only "$TMPDIR"/vendored/*.c

rm specs/types.lua
echo 'constants { M = 2 }' >specs/deep/ones.lua
[ "$(generated)" = "deep/ones" ]

echo 'kernel "broken" { args = "", body = "x = ;" }' >specs/apart.lua
for _ in first again; do
  if make >log 2>&1; then false; fi
  grep -q 'apart.lua:1:[0-9]*: error' log
done

# Stand-ins for the package tools, on a machine that lacks two packages.
cat >"$TMPDIR/bin/dpkg-query" <<'END'
#!/bin/sh
case " $LACKS " in *" $4 "*) exit 1 ;; *) echo "install ok installed" ;; esac
END
printf '#!/bin/sh\necho "apt-get $*" >>"$TMPDIR/calls"\n' >"$TMPDIR/bin/apt-get"
printf '#!/bin/sh\nexec "$@"\n' >"$TMPDIR/bin/sudo"
chmod +x "$TMPDIR"/bin/*
calls() {
  : >"$TMPDIR/calls"
  PATH="$TMPDIR/bin:$PATH" LACKS=$1 make setup "${@:2}" >/dev/null
  sed 's/ -[-a-z]*//g' "$TMPDIR/calls" | xargs
}
[ "$(calls "")" = "" ]
[ "$(calls "check mpich")" = "apt-get update apt-get install check" ]
[ "$(calls "check lua-lpeg" clean)" = "apt-get update apt-get install lua-lpeg" ]
