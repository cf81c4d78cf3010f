#!/bin/bash
# Usage: lint.sh BUILD
# Runs every linter, also after one has failed. The specs' headers must have been generated into BUILD/generated/cpu.
build=$1
status=0

luacheck --quiet --no-color . || status=1

server=$(command -v lua-language-server || echo "$build/luals/bin/lua-language-server")
[ -x "$server" ] || micromamba create -q -y -p "$(realpath -m "$build/luals")" -c conda-forge lua-language-server
"$server" --check=gen --configpath="$PWD/.luarc.json" --checklevel=Warning --logpath="$build/luals-log" \
  --metapath="$build/luals-meta" | tr '\r' '\n' | grep -vE '^( *$|>|=|Initializing)'
[ "${PIPESTATUS[0]}" -eq 0 ] || status=1

find runtime tests specs bench -regextype egrep -regex '.*\.(c|h|cpp|cu|cuh)' -print0 |
  xargs -0 clang-format --dry-run --Werror || status=1

# clang-tidy sees each file with the headers of the spec of its own name, or else of the specs in its folder.
tidy() {
  local file=$1 folder name spec flags=(-std=c11)
  folder=$(dirname "$file") name=$(basename "${file%.*}")
  [[ $file == *.cpp ]] && flags=(-std=c++17 -isystem /usr/include/trilinos)
  for spec in $([ -f "$folder/$name.lua" ] && echo "$folder/$name.lua" || find "$folder" -name '*.lua' ! -name '*_spec.lua'); do
    flags+=(-isystem "$build/lint/${spec%.lua}")
  done
  [[ $file == *mpi* ]] && flags+=(-DHD_MPI $(pkg-config --cflags mpich))
  clang-tidy --quiet "$file" -- "${flags[@]}" -fopenmp -Iruntime -Itests/support 2>&1 | grep -v ' generated\.$'
  return "${PIPESTATUS[0]}"
}
export -f tidy
export build
find runtime tests specs bench \( -name '*.c' -o -name '*.cpp' \) -print0 |
  xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$0"' || status=1

exit $status
