#!/usr/bin/env bash
# run.sh SECONDS [TARGET...]: fuzzes the targets in turn, in the folder that `make fuzz` has built.
# What a run learns stays in corpus/, its output in logs/, and each input that failed in found/.
set -euo pipefail
here=$(dirname "$0")
seconds=$1
shift
if [ $# -eq 0 ]; then
    set -- "$here"/seeds/*
    set -- "${@##*/}"
fi

status=0
printf '%-12s %11s %7s\n' Target Executions Edges
for target; do
    log=logs/$target.log
    mkdir -p "corpus/$target" "found/$target" logs
    cat "$here/words/common.dict" "$here/words/$target.dict" >words.dict
    outcome=
    FUZZ_TARGET=$target UBSAN_OPTIONS=print_stacktrace=1 nice tests/fuzz/fuzzer \
        -max_total_time="$seconds" -max_len=4096 -timeout=30 -rss_limit_mb=2048 \
        -dict=words.dict -artifact_prefix="found/$target/" -print_final_stats=1 \
        "corpus/$target" "$here/seeds/$target" >"$log" 2>&1 || {
        outcome="  FAILED: see $PWD/$log"
        status=1
    }
    printf '%-12s %11s %7s%s\n' "$target" \
        "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" \
        "$(sed -n 's/^#.* cov: \([0-9]*\).*/\1/p' "$log" | tail -n 1)" "$outcome"
done
exit "$status"
