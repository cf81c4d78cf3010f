#!/bin/bash
# The rules of the language on the reference and the CPU.
lua5.4 tests/contract/run.lua "$TMPDIR" --way generic
