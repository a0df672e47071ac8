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

fuzz() {
    time FUZZ_TARGET=$1 UBSAN_OPTIONS=print_stacktrace=1 nice tests/fuzz/fuzzer \
        -max_total_time="$seconds" -max_len=4096 -timeout=30 -rss_limit_mb=2048 \
        -dict="logs/$1.dict" -artifact_prefix="found/$1/" -print_final_stats=1 \
        "corpus/$1" "$here/seeds/$1"
}

status=0
TIMEFORMAT='processor seconds: %0U'
printf '%-12s %11s %7s %12s\n' Target Executions Edges 'CPU seconds'
for target; do
    log=logs/$target.log
    mkdir -p "corpus/$target" "found/$target" logs
    cat "$here/words/common.dict" "$here/words/$target.dict" >"logs/$target.dict"
    outcome=
    fuzz "$target" >"$log" 2>&1 || {
        outcome="  FAILED: see $PWD/$log"
        status=1
    }
    printf '%-12s %11s %7s %12s%s\n' "$target" \
        "$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")" \
        "$(sed -n 's/^#.* cov: \([0-9]*\).*/\1/p' "$log" | tail -n 1)" \
        "$(sed -n 's/^processor seconds: //p' "$log")" "$outcome"
done
exit "$status"
