-- transfers.c works on the types and kernels of arrays.lua.
use "arrays.lua"
