/* libFuzzer's way in. The environment's FUZZ_TARGET names the target. */
#include <stdlib.h>

#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    const char *name = getenv("FUZZ_TARGET");
    fuzz_fn *run = name != NULL ? target_named(name) : NULL;
    if (run == NULL)
        violated("FUZZ_TARGET names no target");
    run((struct ebb_text){(const char *)bytes, length});
    return 0;
}
