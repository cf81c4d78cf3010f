#!/bin/bash
# A few mutated specs.
lua5.4 tests/fuzz/mutants.lua --count 300
