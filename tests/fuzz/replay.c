/* Runs the targets without libFuzzer, on the files given or on all seeds and findings. A file's
 * folder names its target. */
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "core/memory.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

static bool replay(const char *path)
{
    char *copy = ebb_strdup(path);
    fuzz_fn *run = target_named(basename(dirname(copy)));
    FILE *file = fopen(path, "rb");
    struct stat facts;
    fprintf(stderr, "%s\n", path);
    REQUIRE(run != NULL && file != NULL && fstat(fileno(file), &facts) == 0);
    size_t length = (size_t)facts.st_size;
    char *bytes = ebb_alloc(length); /* With nothing after it, so that ASan sees a read too far. */
    REQUIRE(fread(bytes, 1, length, file) == length);
    bool made_sense = run((struct ebb_text){bytes, length});
    fclose(file);
    free(bytes);
    free(copy);
    return made_sense;
}

static void replay_all(const char *kind, bool must_make_sense)
{
    const char *top = getenv("srcdir"); /* As `make check` sets it. */
    struct ebb_buffer pattern = {0};
    glob_t found;
    ebb_buffer_printf(&pattern, "%s/tests/fuzz/%s/*/*", top != NULL ? top : ".", kind);
    REQUIRE(glob(pattern.bytes, 0, NULL, &found) == 0);
    ebb_buffer_free(&pattern);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (!replay(found.gl_pathv[i]) && must_make_sense)
            violated("this seed is refused, so it leads the fuzzer nowhere");
    }
    globfree(&found);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        fputs(replay(argv[i]) ? "accepted\n" : "refused\n", stderr);
    if (argc == 1) {
        replay_all("seeds", true);
        replay_all("findings", false);
    }
    return EXIT_SUCCESS;
}
