/* Parses delimited text with libcsv and counts its rows. usage: csv_yardstick SEPARATOR FILE */
#include <csv.h>
#include <stdbool.h>
#include <stdio.h>

static void count_row(int terminator __attribute__((unused)), void *rows)
{
    ++*(size_t *)rows;
}

int main(int argc, char **argv)
{
    struct csv_parser parser;
    FILE *file = argc == 3 && csv_init(&parser, 0) == 0 ? fopen(argv[2], "rbe") : NULL;
    if (file == NULL) {
        fputs("usage: csv_yardstick SEPARATOR FILE\n", stderr);
        return 2;
    }
    csv_set_delim(&parser, (unsigned char)argv[1][0]);
    char bytes[64 * 1024];
    size_t rows = 0;
    bool whole = true;
    for (size_t length; whole && (length = fread(bytes, 1, sizeof bytes, file)) > 0;)
        whole = csv_parse(&parser, bytes, length, NULL, count_row, &rows) == length;
    whole = whole && !ferror(file) && csv_fini(&parser, NULL, count_row, &rows) == 0;
    csv_free(&parser);
    fclose(file);
    printf("%zu\n", rows);
    return whole ? 0 : 1;
}
