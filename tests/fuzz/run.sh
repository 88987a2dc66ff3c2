#!/usr/bin/env bash
# Builds the libFuzzer targets with clang into build-fuzz/ and runs each. An input that fails is
# left there. Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/../.."

declare -A parts=(
    [parse]='tools/common/parse.c'
    [pmi_client]='src/boot/pmi1.c src/boot/pmi_line.c src/boot/launcher.c src/base/error.c'
    [pmi_line]='src/boot/pmi_line.c'
    [pmi_server]='tools/run/server.c tools/run/blame.c src/boot/pmi_line.c -ljansson'
    [settings]='src/base/settings.c src/base/error.c'
)
seconds=${1:-10} targets=("${@:2}")
((${#targets[@]})) || targets=("${!parts[@]}")

for target in "${targets[@]}"; do
    program=build-fuzz/$target
    mkdir -p "$program.corpus"
    read -ra sources <<<"${parts[$target]}"
    clang -std=c11 -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        -D_GNU_SOURCE -DPACKAGE_VERSION='"0"' -Iinclude -Isrc -Itools/common -Itools/run \
        "tests/fuzz/$target.c" "${sources[@]}" -lm -o "$program"
    if ! "$program" -max_total_time="$seconds" -timeout=10 -max_len=2500 -len_control=10 \
        -dict=tests/fuzz/words -artifact_prefix="$program." "$program.corpus" 2>"$program.log"; then
        tail -40 "$program.log"
        exit 1
    fi
    echo "$target: $(tail -1 "$program.log")"
done
