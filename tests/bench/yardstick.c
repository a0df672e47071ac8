/* Parses a file of JSON with yajl and does nothing else. usage: yardstick FILE */
#include <stdio.h>
#include <yajl/yajl_parse.h>

int main(int argc, char **argv)
{
    FILE *file = argc == 2 ? fopen(argv[1], "rbe") : NULL;
    if (file == NULL) {
        fputs("usage: yardstick FILE\n", stderr);
        return 2;
    }
    yajl_handle parser = yajl_alloc(NULL, NULL, NULL);
    yajl_config(parser, yajl_allow_multiple_values, 1);
    unsigned char bytes[64 * 1024];
    yajl_status status = yajl_status_ok;
    for (size_t length; status == yajl_status_ok && (length = fread(bytes, 1, sizeof bytes, file));)
        status = yajl_parse(parser, bytes, length);
    if (status == yajl_status_ok)
        status = yajl_complete_parse(parser);
    yajl_free(parser);
    fclose(file);
    return status == yajl_status_ok ? 0 : 1;
}
