#!/usr/bin/env bash
# races.sh [PYTEST_ARGUMENT...]: runs the system tests of the threaded parts on the program in this
# folder, which `make check-races` has built with ThreadSanitizer.
set -euo pipefail
here=$(dirname "$0")
read -ra parts <<<"${RACE_PARTS:-ale backtest_state backup bookmarks busy_workers calls cluster \
    configuration delivery enrichment epc fanout flows forwarding history https joining kafka \
    live_rules metrics mqtt mqtt_slow_links node overlay_hids postgres publish relaying repository \
    rollout soap_subscribe space store streams tunnel}"
tests=()
for part in "${parts[@]}"; do
    tests+=("$here/../system/test_$part.py")
done

# Of two files, only some tests have threads.
threaded='(not test_epc.py or count) and (not test_configuration.py or reload or quota)'

# Reports go to files, so that one from a process that a test kills or ignores counts too.
# A stop leaves a thread behind on purpose if a library holds it up, so that is no fault.
rm -rf reports
mkdir reports
status=0
TSAN_OPTIONS="log_path=$PWD/reports/race suppressions=$here/races.supp report_thread_leaks=0" \
    EBBTIDE=$PWD/ebbtide PYTHONDONTWRITEBYTECODE=1 "${PYTHON:-python3}" -m pytest -q -rsf -n 2 \
    --dist loadgroup -p no:cacheprovider -W 'ignore::DeprecationWarning:zeep.utils' \
    -k "$threaded" "${tests[@]}" "$@" || status=$?
if [ -n "$(ls reports)" ]; then
    echo "ThreadSanitizer has left reports in $PWD/reports:"
    grep -h '^SUMMARY' reports/* | sort | uniq -c
    status=1
fi
exit "$status"
