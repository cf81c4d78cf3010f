#!/bin/bash
# Usage: lint.sh BUILD SPEC_FOLDER...
# Runs every linter, also after one has failed. Each SPEC_FOLDER is BUILD/generated/cpu/PATH, with PATH that of a spec.
build=$1
shift
export generated="$*" build
status=0

luacheck --quiet --no-color . || status=1

# Given a relative path, the language server does not find its definitions of Lua's own library.
work=$(realpath -m "$build/luals-work")
# It takes one core for minutes, so it runs beside the rest.
lua-language-server --check=gen --configpath="$PWD/.luarc.json" --checklevel=Warning --logpath="$work/log" \
  --metapath="$work/meta" >"$work.txt" &
language_server=$!

linters=$build/linters/bin
"$linters/ruff" check --quiet --no-cache . || status=1
"$linters/ruff" format --quiet --no-cache --diff templates tests bench specs || status=1
lua5.4 gen/heddle.lua gen tests/projects/python/sample.lua bench/python/calls.lua -o "$build/stubs" --python || status=1
MYPYPATH=$build/stubs/python "$linters/mypy" --strict --no-error-summary --cache-dir="$build/mypy" \
  templates/python/*.py bench/python/*.py bench/frameworks/*.py tests/projects/python/typed.py || status=1

sources() { find runtime templates tests specs bench -regextype egrep -regex ".*\.($1)" -print0; }

sources 'c|h|cpp|cu|cuh' | xargs -0 clang-format --dry-run --Werror || status=1

# Specs in different places may share a name, so a file sees the generated headers of its own area first.
tidy() {
  local file=$1 flags=(-std=c11) area folder
  area=$(dirname "${file#tests/}")
  [[ $file == *.cpp ]] && flags=(-std=c++17 -isystem /usr/include/trilinos)
  [[ $file == tests/runtime/*.cpp ]] && flags+=(-Itests/emulator)
  [[ $file == *bench/* ]] && flags+=(-D_GNU_SOURCE -DFAMILY=stream -Ibench/harness -Ibench/peers -Ibench/suite)
  [[ $file == templates/python/* ]] && flags+=($(pkg-config --cflags python3))
  grep -qE 'mpi\.h|HD_MPI' "$file" && flags+=(-DHD_MPI $(pkg-config --cflags mpich))
  # The analyser would spend minutes on the loops of tests and benchmarks.
  [[ $file =~ ^(tests|bench|specs)/ ]] && flags+=(-Xclang -analyzer-config -Xclang max-nodes=10000)
  for folder in $(for prefix in "$area" "${area%%/*}" specs; do
    printf '%s\n' $generated | grep -F "$build/generated/cpu/$prefix"
  done); do
    flags+=(-isystem "$folder")
  done
  clang-tidy --quiet "$file" -- "${flags[@]}" -fopenmp $(printf -- '-I%s ' runtime/*/) -isystem "$build/runtime" \
    -Itests/support 2>&1 | grep -v ' generated\.$'
  return "${PIPESTATUS[0]}"
}
export -f tidy
sources 'c|cpp' | xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$0"' || status=1

wait $language_server || status=1
tr '\r' '\n' <"$work.txt" | grep -vE '^( *$|>|=|Initializing)'

exit $status
