/* Numbers as tables spell them: with a decimal comma, or with marks between the thousands. */
#ifndef EBB_FUSION_INPUT_NUMBERS_H
#define EBB_FUSION_INPUT_NUMBERS_H

#include "core/event.h"

/* Bits, so that a set of them is what a column or a file has shown. */
enum ebb_number_form {
    EBB_NOT_A_NUMBER = 0,
    EBB_WHOLE = 1,
    EBB_DECIMAL_POINT = 2,  /* 4.5 or 1,234.5 */
    EBB_DECIMAL_COMMA = 4,  /* 4,5 or 1.234,5 */
    EBB_UNCLEAR_POINT = 8,  /* 1.234 */
    EBB_UNCLEAR_COMMA = 16, /* 1,234 */
    EBB_MANY_POINTS = 32,   /* 1.234.567 */
    EBB_MANY_COMMAS = 64,   /* 1,234,567 */
};

enum { EBB_NUMBER_SIZE = 64 };

enum ebb_number_form ebb_number_form_of(struct ebb_text cell);

/* A shortcut for most cells: the form of one that is a short JSON number, or would be if its one
 * comma were a point. EBB_NOT_A_NUMBER for any other. */
enum ebb_number_form ebb_number_simple_form(struct ebb_text cell);

/* The decimal mark by which to read a cell of this form, given the forms that its column and its
 * file have shown. 0 if they do not say. */
char ebb_decimal_mark(enum ebb_number_form form, unsigned column, unsigned file);

/* Writes a cell that has a form as JSON would, into `out`. If the cell makes no such number with
 * that decimal mark, as 007 does not, the result is the cell itself. */
struct ebb_text ebb_number_respell(struct ebb_text cell, char mark, char out[EBB_NUMBER_SIZE]);

/* EBB_NUMBER, unless readers of JSON would damage it as one: a long id, a code like 12E45678. */
enum ebb_kind ebb_number_kind(struct ebb_text text);

#endif
