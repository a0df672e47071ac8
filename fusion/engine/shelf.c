#include "fusion/engine/shelf.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "fusion/language/hot.h"

enum { BOARD_BYTES = 64 * 1024 };

/* Aligned to its usual size, so that a block's address leads here. Its last user frees it. */
struct ebb_board {
    _Alignas(EBB_CACHE_LINE) size_t used;
    size_t users;
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

static void leave(struct ebb_board *board)
{
    if (board != NULL && --board->users == 0)
        free(board);
}

void *ebb_shelf_take(struct ebb_shelf *shelf, size_t size)
{
    size = round_up(size > 0 ? size : 1, EBB_CACHE_LINE);
    struct ebb_board *board = shelf->board;
    if (board == NULL || board->used + size > BOARD_BYTES) {
        leave(board);
        board = shelf->board =
            ebb_must(aligned_alloc(BOARD_BYTES, round_up(sizeof *board + size, BOARD_BYTES)));
        *board = (struct ebb_board){.used = sizeof *board, .users = 1};
    }
    char *block = (char *)board + board->used;
    board->used += size;
    board->users++;
    return memset(block, 0, size);
}

void ebb_shelf_give(void *block)
{
    if (block != NULL)
        leave((void *)((char *)block - (uintptr_t)block % BOARD_BYTES));
}

void ebb_shelf_free(struct ebb_shelf *shelf)
{
    leave(shelf->board);
    shelf->board = NULL;
}
