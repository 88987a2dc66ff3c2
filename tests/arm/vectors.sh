#!/usr/bin/env bash
# In a build for aarch64: hem leaves its NEON code to the compiler, and a small change to a formula
# can make a loop scalar without changing any result.
source "${srcdir:?}/tests/lib.sh"

# functions_with FILE REGEX: those of src/mem/FILE.c in which an instruction matches.
functions_with() {
    aarch64-linux-gnu-objdump --disassemble --no-show-raw-insn "src/mem/.libs/libinternal_la-$1.o" |
        awk -v wanted="$2" '/>:$/ { name = $2 } /^ / && $0 ~ wanted { print name }' |
        tr -d '<>:' | sort -u
}

stores_vector='st[rp].q|st[12].[{]'
scalar=$(comm -23 <(functions_with loops .) <(functions_with loops "$stores_vector"))
# NEON cannot multiply 64-bit integers.
assert_equal "$(grep _plain <<<"$scalar")" product_u64_plain

assert_contains "$(functions_with tiles 'zip1.*4s')" transpose
assert_contains "$(functions_with move 'ldp.q')" walk_whole
echo "Reductions, transposes and packing use NEON"
