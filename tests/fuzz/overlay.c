/* A whole node, with its store, that has a parent and a child. Its wires lead nowhere. */
#include "core/report.h"
#include "eventmgr/history.h"
#include "node/network/network_state.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/database.h"
#include "tests/fuzz/notation.h"
#include "tests/fuzz/targets.h"
#include "tests/sim/chance.h"

/* A party's channel has its number. Only the parent's was dialled by the node. */
enum party { SELF, PARENT, CHILD, OTHER, GUEST, PARTIES };

enum { MOST_LINES = 32, MOST_TICKS = 8, DAY_MS = 86400000 };

#define RULES                                                                                      \
    "rule busy per source when w: \"a/#\" every 1s then emit \"busy\" (n = count(w)) end\n"        \
    "rule quiet when not \"a/#\" for 1s then emit \"quiet\" () end\n"

struct node {
    struct ebb_key_pair keys[PARTIES];
    struct ebb_db *db;
    struct ebb_settings settings;
    struct ebb_timekeeper *timekeeper;
    struct ebb_queue *finished;
    struct ebb_writer *writer;
    struct ebb_network *network;
    int64_t elapsed; /* In microseconds. */
    int64_t stream;  /* Of its last batch. */
};

/* The log is the fuzzer's own. */
void ebb_report(enum ebb_level level, const char *format, ...)
{
    (void)level, (void)format;
}

static int64_t monotonic(void *node)
{
    return ((struct node *)node)->elapsed;
}

static int64_t system_time(void *node)
{
    return NOW * 1000 + monotonic(node);
}

static uint64_t dial(void *node, const char *address, const struct ebb_key *link_key,
                     const struct ebb_key_pair *as)
{
    (void)as;
    struct ebb_error error;
    REQUIRE_OK(ebb_address_check_dialable(ebb_text_of(address), &error), &error);
    return ebb_key_equal(link_key, &((struct node *)node)->keys[PARENT].link_key) ? PARENT : 0;
}

static void hang_up(void *node, uint64_t channel)
{
    (void)node, (void)channel;
}

static bool send_message(void *node, uint64_t channel, struct ebb_text message)
{
    struct ebb_reader in = {message};
    struct ebb_batch_head head;
    unsigned version, type = ebb_frame_open(&in, &version);
    REQUIRE(channel < PARTIES && type != 0 && message.length <= EBB_MAX_MESSAGE_BYTES);
    if (type == EBB_FRAME_RECEIPT)
        REQUIRE(ebb_get_batch_receipt(&in, &(struct ebb_batch_receipt){0}));
    if (type == EBB_FRAME_VERDICT)
        REQUIRE(ebb_get_verdict(&in, &(struct ebb_verdict){0}));
    if (type == EBB_FRAME_BATCH) { /* What a child sent must not make its parent's unreadable. */
        REQUIRE(ebb_get_batch_head(&in, &head));
        ((struct node *)node)->stream = head.stream;
    }
    return true;
}

static void ignore(void *node)
{
    (void)node;
}

static void ignore_commit(void *node, const struct ebb_notice *notice)
{
    (void)node, (void)notice;
}

static void ignore_refusal(void *node, const struct ebb_error *why)
{
    (void)node, (void)why;
}

static void take_outlook(void *node, const struct ebb_outlook *outlook)
{
    ebb_network_take_outlook(((struct node *)node)->network, outlook);
}

static void echo(void *node, const struct ebb_overlay_caller *caller, struct ebb_text request)
{
    ebb_overlay_answer(ebb_network_overlay(((struct node *)node)->network), caller, request);
}

static struct ebb_directory directory_of(void *node, struct ebb_db *db)
{
    return (struct ebb_directory){db, system_time(node) / 1000, EBB_TEXT("127.0.0.1:8082")};
}

static enum ebb_status install(struct node *node, struct ebb_error *error)
{
    const struct ebb_key_pair *keys = node->keys;
    struct ebb_parent parent = {true, keys[PARENT].key, "parent", "tcp://127.0.0.1:8083"};
    struct ebb_tie child = {keys[CHILD].key, "child", EBB_CHILD};
    node->db = database_new();
    EBB_TRY(ebb_self_claim(node->db, &keys[SELF].key, "self", error));
    EBB_TRY(ebb_ties_set_parent(node->db, EBB_PARENT, &parent, error));
    EBB_TRY(ebb_ties_set_standing(node->db, &child, &(bool){false}, error));
    return ebb_ties_invite(node->db, &keys[GUEST].link_key, NOW, NOW + DAY_MS, error);
}

static enum ebb_status start(struct node *node, struct ebb_error *error)
{
    node->settings = (struct ebb_settings){.name = "self",
                                           .role = "fusion",
                                           .overlay = "tcp://127.0.0.1:8084",
                                           .forward = EBB_TEXT("#"),
                                           .link_timeout = 5000,
                                           .failover = DAY_MS,
                                           .quota = INT32_MAX,
                                           .retention_bytes = INT32_MAX,
                                           .retention_age = EBB_FOREVER,
                                           .id_window = DAY_MS,
                                           .max_ahead = EBB_MAX_AHEAD_MS,
                                           .engine = EBB_ENGINE_DEFAULTS};
    node->timekeeper = ebb_timekeeper_new((struct ebb_host_clocks){monotonic, system_time, node},
                                          &(struct ebb_clock_setup){true, DAY_MS});
    node->finished = ebb_queue_new();
    struct ebb_rule_source rules = {"rules.ebb", EBB_TEXT(RULES)};
    EBB_TRY(
        ebb_writer_start(&(struct ebb_writer_setup){.db = node->db,
                                                    .settings = &node->settings,
                                                    .rules = &(struct ebb_rule_files){&rules, 1},
                                                    .timekeeper = node->timekeeper,
                                                    .finished = node->finished,
                                                    .has_no_thread = true,
                                                    .on_commit = ignore_commit,
                                                    .on_outlook = take_outlook,
                                                    .context = node},
                         &node->writer, error));
    EBB_TRY(
        ebb_network_start(&(struct ebb_network_setup){.settings = &node->settings,
                                                      .keys = &node->keys[SELF],
                                                      .timekeeper = node->timekeeper,
                                                      .db = node->db,
                                                      .writer = node->writer,
                                                      .wires = {dial, hang_up, send_message, node},
                                                      .http_address = "127.0.0.1:8082",
                                                      .address = node->settings.overlay,
                                                      .directory = directory_of,
                                                      .on_directory_changed = ignore,
                                                      .on_refused = ignore_refusal,
                                                      .context = node},
                          &node->network, error));
    ebb_overlay_serve(ebb_network_overlay(node->network), echo, node);
    return EBB_OK;
}

static void finish_jobs(struct node *node)
{
    for (struct ebb_job *job = ebb_queue_take(node->finished, SIZE_MAX, 0), *next; job != NULL;
         job = next) {
        next = job->next;
        job->done(job);
    }
}

static void stop(struct node *node)
{
    ebb_network_stop(node->network);
    ebb_writer_stop(&node->writer);
    finish_jobs(node);
    ebb_network_free(&node->network);
    ebb_queue_free(&node->finished);
    ebb_timekeeper_free(&node->timekeeper);
}

static void work(struct node *node)
{
    ebb_writer_turn(node->writer);
    finish_jobs(node);
    struct ebb_writer_state state = ebb_writer_state(node->writer);
    if (state.failed_commits > 0 || state.refusal.status != EBB_OK)
        violated("a peer has stopped the writer: %s", state.refusal.message);
}

static void tick(struct node *node, uint64_t count)
{
    for (count = count < MOST_TICKS ? count : MOST_TICKS; count > 0; count--) {
        node->elapsed += EBB_OVERLAY_TICK_MS * 1000;
        ebb_network_tick(node->network);
        work(node);
    }
}

static void receive(struct node *node, enum party sender, struct ebb_text line)
{
    const struct ebb_map_entry *ticket =
        ebb_map_find(&node->network->orders.tickets, ebb_key_text(&node->keys[sender].key));
    struct notation notation = {node->keys,
                                PARTIES,
                                sender,
                                {2 * (uint64_t)monotonic(node), 2 * (uint64_t)system_time(node),
                                 (uint64_t)node->stream, ticket ? (uint64_t)ticket->number : 0}};
    struct ebb_buffer frame = {0};
    struct ebb_arena arena = {0};
    notation_write(&notation, line, &frame);
    ebb_overlay_receive(
        ebb_network_overlay(node->network), sender,
        sender != PARENT ? &node->keys[sender].link_key : NULL,
        (struct ebb_text){ebb_arena_copy(&arena, frame.bytes, frame.length), frame.length});
    ebb_arena_free(&arena);
    ebb_buffer_free(&frame);
    work(node);
}

static void tell(struct node *node, struct ebb_text lines)
{
    for (int i = 0; i < MOST_LINES && lines.length > 0; i++) {
        struct ebb_text line = take_line(&lines);
        char letter = take_letter(&line);
        if (letter == 'T')
            tick(node, take_number(&line));
        else
            receive(node,
                    letter == 'P'   ? PARENT
                    : letter == 'C' ? CHILD
                    : letter == 'G' ? GUEST
                                    : OTHER,
                    line);
    }
}

static bool check_record(void *unused, const struct ebb_record *record)
{
    (void)unused;
    struct ebb_buffer out = {0};
    ebb_encode_record(&out, record);
    require_json(ebb_buffer_text(&out));
    ebb_buffer_free(&out);
    return true;
}

static bool check_hid(void *unused, const struct ebb_hid_entry *entry)
{
    (void)unused;
    require_clean(entry->description);
    require_clean(entry->endpoint);
    return true;
}

static enum ebb_status inspect(struct node *node, struct ebb_error *error)
{
    struct ebb_directory directory = directory_of(node, node->db);
    struct ebb_span span = {0, ebb_writer_state(node->writer).head};
    struct ebb_buffer peers = {0};
    while (!ebb_span_is_empty(span))
        EBB_TRY(ebb_history_scan(node->db, &EBB_QUERY_ALL, &span, check_record, NULL, error));
    EBB_TRY(ebb_directory_find(&directory, EBB_FIND_ALL, EBB_TEXT(""), check_hid, NULL, error));
    EBB_TRY(ebb_network_write_peers(node->network, true, &peers, error));
    require_json(ebb_buffer_text(&peers));
    ebb_buffer_free(&peers);
    return EBB_OK;
}

/* A line is T and a number of ticks, or a frame in notation from P, C, G (who has an invitation) or
 * any other. $0 is the monotonic time, $1 the time, $2 the node's stream and $3 the sender's
 * ticket. Whatever comes, the node goes on storing, and starts again from what it has stored. */
bool fuzz_overlay(struct ebb_text input)
{
    struct node node = {.elapsed = 1000000};
    struct ebb_error error;
    chance_rule_libsodium(1);
    for (int party = 0; party < PARTIES; party++)
        ebb_key_pair_from_seed(&node.keys[party], &(struct ebb_key){{(unsigned char)party}});
    REQUIRE_OK(install(&node, &error), &error);
    REQUIRE_OK(start(&node, &error), &error);
    tell(&node, EBB_TEXT("P 1 2 $0 $1 $1 2 +0 +0\nC 1 2 $0 $1 $1 2 +0 +0"));
    tell(&node, input);
    tick(&node, 2);
    REQUIRE_OK(inspect(&node, &error), &error);
    struct ebb_network_totals totals = ebb_network_totals(node.network);
    stop(&node);
    REQUIRE_OK(start(&node, &error), &error);
    tick(&node, 1);
    stop(&node);
    ebb_db_close(&node.db);
    return totals.frames.unreadable == 0 && totals.declined == 0;
}
