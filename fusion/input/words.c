#include "fusion/input/words.h"

bool ebb_words_take(struct ebb_text *rest, struct ebb_text *word)
{
    size_t start = 0;
    while (start < rest->length && !ebb_is_letter(rest->bytes[start]))
        start++;
    if (start == rest->length)
        return false;
    size_t end = start + 1;
    while (end < rest->length && ebb_is_letter(rest->bytes[end]) &&
           !(rest->bytes[end - 1] >= 'a' && rest->bytes[end] <= 'Z'))
        end++;
    *word = (struct ebb_text){rest->bytes + start, end - start};
    *rest = ebb_text_after(*rest, end);
    return true;
}

bool ebb_word_is_among(struct ebb_text word, const char *list)
{
    for (const char *end; (end = strchr(list, ' ')) != NULL; list = end + 1) {
        if (ebb_text_equal_any_case(word, (struct ebb_text){list, (size_t)(end - list)}))
            return true;
    }
    return false;
}

bool ebb_words_include(struct ebb_text text, const char *list)
{
    for (struct ebb_text word; ebb_words_take(&text, &word);) {
        if (ebb_word_is_among(word, list))
            return true;
    }
    return false;
}

bool ebb_words_name_a_time(struct ebb_text name)
{
    return ebb_words_include(name, "time date datetime timestamp ts epoch unixtime utc yyyy "
                                   "zeit uhrzeit zeitstempel datum tijd tid heure horodatage "
                                   "fecha hora ora ");
}

bool ebb_words_name_a_unit(struct ebb_text text)
{
    return (text.length > 0 && strspn((char[]){text.bytes[0], 0}, "([%-\xC2") > 0) ||
           ebb_word_is_among(text, "C F K V mV A mA W kW kWh Hz Pa hPa kPa bar mbar ppm lux m mm s "
                                   "ms m/s dBm degC UTC ");
}

size_t ebb_comment_mark(struct ebb_text cell)
{
    return ebb_text_starts_with(cell, "//") ? 2 : ebb_text_starts_with(cell, "#") ? 1 : 0;
}
