#include "node/cluster/feeder.h"

#include "core/bounds.h"
#include "core/clock.h"
#include "core/memory.h"
#include "core/report.h"
#include "fusion/spread.h"
#include "node/cluster/errand.h"
#include "node/cluster/packer.h"
#include "node/cluster/plans.h"
#include "node/cluster/subjects.h"
#include "node/store/marks.h"

enum {
    IDLE_MS = 50,
    KEEP_SPACING_MS = 1000,
    REPUBLISH_SPACING_MS = 1000,
    WORDS_PER_TURN = 256,
    VACANCY_TICKS = 5,
};

struct feeder {
    struct ebb_shift shift;
    struct ebb_enrolment self;
    struct ebb_db *db;
    struct ebb_packer *packer;

    struct ebb_outlook outlook; /* These two are under the thread's lock. */
    bool has_news;

    uint64_t bell;
    uint64_t awaiting; /* The partitions that have taken a promise of this node's. */
    int64_t kept[EBB_MAX_PARTITIONS];
    int64_t to_keep, next_keep;
    int64_t vacant_ticks; /* Of KEEP_SPACING_MS. */
    int64_t published_plan, published_at;
};

void ebb_feeder_take_outlook(struct ebb_shift *feeder, const struct ebb_outlook *outlook)
{
    pthread_mutex_lock(&feeder->thread.lock);
    ((struct feeder *)feeder)->outlook = *outlook;
    ((struct feeder *)feeder)->has_news = true;
    pthread_cond_broadcast(&feeder->thread.changed);
    pthread_mutex_unlock(&feeder->thread.lock);
}

static void wait_for_news(struct feeder *feeder, int64_t due)
{
    struct ebb_thread *thread = &feeder->shift.thread;
    int64_t deadline = ebb_min(due, ebb_monotonic_time() + IDLE_MS);
    struct timespec until = {.tv_sec = deadline / 1000, .tv_nsec = deadline % 1000 * 1000000};
    pthread_mutex_lock(&thread->lock);
    while (!feeder->has_news && !thread->stopping &&
           pthread_cond_clockwait(&thread->changed, &thread->lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&thread->lock);
}

static struct ebb_outlook take_news(struct feeder *feeder)
{
    pthread_mutex_lock(&feeder->shift.thread.lock);
    struct ebb_outlook outlook = feeder->outlook;
    feeder->has_news = false;
    pthread_mutex_unlock(&feeder->shift.thread.lock);
    return outlook;
}

static enum ebb_status read_and_publish(struct feeder *feeder, int64_t version,
                                        struct ebb_buffer *plan, struct ebb_error *error)
{
    struct ebb_plan_head next;
    EBB_TRY(ebb_plans_read(feeder->db, version, plan, error));
    EBB_TRY(ebb_plans_next(feeder->db, version, &next, error));
    EBB_TRY(ebb_plan_publish(feeder->shift.bus, version, ebb_buffer_text(plan), next.version == 0,
                             error));
    feeder->published_plan = version;
    feeder->published_at = ebb_monotonic_time();
    return EBB_OK;
}

static enum ebb_status read_plan(void *context, int64_t version, struct ebb_buffer *plan,
                                 struct ebb_error *error)
{
    struct feeder *feeder = context;
    return feeder->self.part == EBB_CLUSTER_CENTRE
               ? read_and_publish(feeder, version, plan, error)
               : ebb_plan_fetch(feeder->shift.bus, version, plan, error);
}

static enum ebb_status send_bundle(void *context, unsigned partition, struct ebb_text bundle,
                                   int64_t events, struct ebb_error *error)
{
    struct feeder *feeder = context;
    EBB_TRY(ebb_bus_append(feeder->shift.bus, EBB_STREAM_FEED,
                           ebb_subject_of("partition", partition).text, bundle, NULL, error));
    feeder->bell |= UINT64_C(1) << partition;
    ebb_cluster_view_count(feeder->shift.setup.view, EBB_CLUSTER_FED, events);
    return EBB_OK;
}

static void hear_word(struct feeder *feeder, struct ebb_text word)
{
    struct ebb_reader in = {word};
    struct ebb_word_head head;
    ebb_cluster_view_hear(feeder->shift.setup.view, word);
    ebb_get_word_head(&in, &head);
    for (struct ebb_word_line line; ebb_get_word_line(&in, &line);) {
        if (strcmp(line.feeder, feeder->self.feeder.name) != 0)
            continue;
        feeder->kept[line.partition] = line.kept;
        feeder->awaiting |= (uint64_t)(line.clock != 0) << line.partition;
        ebb_packer_hear(feeder->packer, &line);
        ebb_cluster_view_count(feeder->shift.setup.view, EBB_CLUSTER_REFILLS,
                               line.want == EBB_WANT_REFILL);
    }
}

/* Every partition asks, and one answer serves them all. */
static enum ebb_status hear_plan_wanted(struct feeder *feeder, struct ebb_text message,
                                        struct ebb_error *error)
{
    int64_t version = ebb_get_time(&(struct ebb_reader){message});
    struct ebb_buffer plan = {0};
    if (feeder->self.part != EBB_CLUSTER_CENTRE ||
        (version == feeder->published_plan &&
         ebb_monotonic_time() - feeder->published_at < REPUBLISH_SPACING_MS))
        return EBB_OK;
    enum ebb_status status = read_and_publish(feeder, version, &plan, error);
    ebb_buffer_free(&plan);
    return status == EBB_NOT_FOUND ? EBB_OK : status;
}

static enum ebb_status hear_all(struct feeder *feeder, struct ebb_error *error)
{
    for (int i = 0; i < WORDS_PER_TURN; i++) {
        const char *subject;
        struct ebb_text message;
        enum ebb_status status = ebb_bus_hear(feeder->shift.bus, 0, &subject, &message, error);
        if (status != EBB_OK)
            return status == EBB_NOT_FOUND ? EBB_OK : status;
        if (strcmp(subject, "word") == 0)
            hear_word(feeder, message);
        else if (strcmp(subject, "plan") == 0)
            EBB_TRY(hear_plan_wanted(feeder, message, error));
    }
    return EBB_OK;
}

static enum ebb_status write_kept(struct ebb_job *job, struct ebb_db *db, struct ebb_error *error)
{
    const struct feeder *feeder = (struct feeder *)job;
    EBB_TRY(ebb_enrolment_keep(db, feeder->to_keep, error));
    return ebb_marks_forget(db, feeder->to_keep, error);
}

/* Nothing else would say why some rules are silent. */
static void warn_of_vacancies(struct feeder *feeder, bool has_work)
{
    struct ebb_cluster_totals totals = ebb_cluster_view_totals(feeder->shift.setup.view, 0, 0);
    int64_t idle = has_work ? totals.partitions - totals.running_partitions : 0;
    if (idle == 0 && feeder->vacant_ticks >= VACANCY_TICKS)
        ebb_report(EBB_INFO, "workers run all partitions");
    feeder->vacant_ticks = idle > 0 ? feeder->vacant_ticks + 1 : 0;
    if (feeder->vacant_ticks == VACANCY_TICKS)
        ebb_report(EBB_WARNING,
                   "%" PRId64 " of %" PRId64 " partitions are not running, so their rules wait; "
                   "they need a node with --role worker and the same --cluster",
                   idle, totals.partitions);
}

static enum ebb_status let_go(struct feeder *feeder, int64_t head, struct ebb_error *error)
{
    bool is_needed = true;
    if (ebb_monotonic_time() < feeder->next_keep)
        return EBB_OK;
    feeder->next_keep = ebb_monotonic_time() + KEEP_SPACING_MS;
    if (feeder->self.part == EBB_CLUSTER_CENTRE) {
        EBB_TRY(ebb_plans_any_spreads(feeder->db, &is_needed, error));
        warn_of_vacancies(feeder, is_needed);
    }
    feeder->to_keep = head;
    for (size_t i = 0; i < feeder->self.partitions && is_needed; i++)
        feeder->to_keep = ebb_min(feeder->to_keep, feeder->kept[i]);
    if (feeder->to_keep <= feeder->self.kept)
        return EBB_OK;
    EBB_TRY(ebb_shift_write(&feeder->shift, write_kept, EBB_WRITE_PROGRESS, error));
    feeder->self.kept = feeder->to_keep;
    return EBB_OK;
}

static enum ebb_status write_beginning(struct ebb_job *job, struct ebb_db *db,
                                       struct ebb_error *error)
{
    (void)job;
    return ebb_enrolment_begin_feeding(db, error);
}

/* Any sooner, a partition could take this node's events on their way for silence. */
static enum ebb_status begin_once_awaited(struct feeder *feeder, struct ebb_error *error)
{
    struct ebb_enrolment stored;
    if (feeder->self.fed_after != EBB_FOREVER ||
        (unsigned)__builtin_popcountll(feeder->awaiting) < feeder->self.partitions)
        return EBB_OK;
    EBB_TRY(ebb_shift_write(&feeder->shift, write_beginning, EBB_WRITE_TABLES, error));
    EBB_TRY(ebb_enrolment_read(feeder->db, &stored, error));
    ebb_packer_feed_after(feeder->packer, feeder->self.fed_after = stored.fed_after);
    ebb_report(EBB_INFO, "the cluster now takes this node's events directly");
    return EBB_OK;
}

static enum ebb_status ring_bell(struct feeder *feeder, struct ebb_error *error)
{
    struct ebb_buffer bell = {0};
    if (feeder->bell == 0)
        return EBB_OK;
    ebb_put_count(&bell, feeder->bell);
    feeder->bell = 0;
    enum ebb_status status =
        ebb_bus_tell(feeder->shift.bus, EBB_BELL_SUBJECT, ebb_buffer_text(&bell), error);
    ebb_buffer_free(&bell);
    return status;
}

static enum ebb_status turn(struct ebb_shift *shift, struct ebb_error *error)
{
    struct feeder *feeder = (struct feeder *)shift;
    struct ebb_outlook outlook = take_news(feeder);
    int64_t due;
    EBB_TRY(hear_all(feeder, error));
    if (!outlook.clock_is_set) /* Its stamps may yet be corrected. */
        return ebb_fail(error, EBB_BUSY, "the node's clock is not set yet");
    EBB_TRY(begin_once_awaited(feeder, error));
    EBB_TRY(ebb_packer_turn(feeder->packer, &outlook, ebb_monotonic_time(), &due, error));
    EBB_TRY(ring_bell(feeder, error));
    EBB_TRY(let_go(feeder, outlook.head, error));
    wait_for_news(feeder, due);
    return EBB_OK;
}

static enum ebb_status begin(struct ebb_shift *shift, struct ebb_error *error)
{
    struct feeder *feeder = (struct feeder *)shift;
    struct ebb_errand_answer answer = {0};
    EBB_TRY(ebb_errand_run(shift->bus, &(struct ebb_errand){EBB_ERRAND_GREET}, &answer, error));
    if (feeder->self.part == EBB_CLUSTER_CENTRE &&
        !ebb_cluster_view_is_well(shift->setup.view, EBB_DUTY_REGISTER))
        return ebb_fail(error, EBB_BUSY, "this node is not taking the cluster's results");
    if (feeder->db == NULL)
        EBB_TRY(ebb_db_open(shift->setup.database, EBB_DB_READ, &feeder->db, error));
    if (feeder->packer == NULL || answer.partitions != feeder->self.partitions) {
        feeder->self.partitions = answer.partitions;
        ebb_packer_free(&feeder->packer);
        feeder->packer = ebb_packer_new(&(struct ebb_packer_setup){
            feeder->db, feeder->self, answer.partitions, shift->setup.settings->forward, read_plan,
            send_bundle, feeder});
    }
    ebb_cluster_view_set_partitions(shift->setup.view, answer.partitions, feeder->self.kept);
    return ebb_bus_listen(shift->bus, EBB_FEEDERS_SUBJECTS, error);
}

static void end(struct ebb_shift *shift)
{
    ebb_packer_free(&((struct feeder *)shift)->packer);
    ebb_db_close(&((struct feeder *)shift)->db);
}

struct ebb_shift *ebb_feeder_new(const struct ebb_shift_setup *setup,
                                 const struct ebb_enrolment *self)
{
    struct feeder *made = ebb_alloc(sizeof *made);
    made->shift = (struct ebb_shift){
        .setup = *setup, .duty = EBB_DUTY_FEED, .begin = begin, .turn = turn, .end = end};
    made->self = *self;
    return &made->shift;
}
