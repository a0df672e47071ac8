/* The operations on subscriptions. */
#include "core/url.h"
#include "eventmgr/policy/ownership.h"
#include "eventmgr/soap/dialect.h"
#include "eventmgr/soap/operations.h"
#include "wsdl/hid.h"
#include "wsdl/values.h"

struct subscriber {
    enum ebb_subscriber kind;
    struct ebb_text target;
    char hid[EBB_HID_SIZE];
};

static enum ebb_status answer(const struct ebb_em_job *job, bool value)
{
    ebb_dialect_reply_bool(job->reply, job->call, value);
    return EBB_OK;
}

/* False if `text` cannot name a subscriber of this kind. */
static bool read_subscriber(enum ebb_subscriber kind, struct ebb_text text, struct subscriber *who)
{
    struct ebb_error malformed;
    struct ebb_hid hid;
    who->kind = kind;
    who->target = kind == EBB_TO_SOAP ? ebb_text_trim(text) : text;
    if (kind == EBB_TO_SOAP)
        return ebb_url_check(who->target, &malformed) == EBB_OK;
    if (kind == EBB_TO_DESCRIPTION)
        return text.length > 0;
    if (!ebb_hid_parse(text, &hid))
        return false;
    who->target = ebb_hid_format(&hid, who->hid);
    return true;
}

/* Some of Hydra's client libraries pass a HID where the operation takes a URL. */
static bool read_leaver(enum ebb_subscriber kind, struct ebb_text text, struct subscriber *who)
{
    return read_subscriber(kind, text, who) ||
           (kind == EBB_TO_SOAP && read_subscriber(EBB_TO_HID, text, who));
}

static enum ebb_status subscribe(const struct ebb_em_job *job, struct ebb_subscription subscription,
                                 struct ebb_text target, int64_t priority)
{
    struct subscriber who;
    if (!read_subscriber(job->kind, target, &who) ||
        (who.kind == EBB_TO_SOAP &&
         ebb_outbound_check_url(job->outbound, who.target, job->denial) != EBB_OK))
        return answer(job, false);
    subscription.kind = who.kind;
    subscription.target = who.target;
    subscription.soap_namespace = ebb_text_of(ebb_soap_operation(job->call)->namespace_uri);
    subscription.created = job->now;
    if (priority > 0)
        subscription.priority = priority;
    bool created;
    EBB_TRY(ebb_ownership_subscribe(job->db, job->caller, &subscription, &created, job->error));
    return answer(job, true);
}

enum ebb_status ebb_em_subscribe(const struct ebb_em_job *job)
{
    struct ebb_subscription subscription = EBB_NEW_SUBSCRIPTION;
    struct ebb_text target;
    int64_t priority = 0;
    EBB_TRY(
        ebb_soap_arguments(job->call, job->error, "SSi", &subscription.topic, &target, &priority));
    return subscribe(job, subscription, target, priority);
}

/* The class is left as the client wrote it. */
static enum ebb_status read_class_subscription(const struct ebb_em_job *job,
                                               struct ebb_subscription *subscription)
{
    enum { CLASS, ENDPOINT, FILTER, FIELDS };
    static const char *const names[FIELDS] = {"eventClass", "endpoint", "topic"};
    const struct ebb_xml *fields[FIELDS];
    *subscription = EBB_NEW_SUBSCRIPTION;
    subscription->kind = job->kind;
    EBB_TRY(ebb_xml_fields(ebb_soap_operation(job->call), names, FIELDS, fields, job->error));
    EBB_TRY(ebb_xml_string(fields[CLASS], &subscription->class_name, job->error));
    EBB_TRY(ebb_xml_string(fields[ENDPOINT], &subscription->target, job->error));
    EBB_TRY(ebb_xml_string(fields[FILTER], &subscription->topic, job->error));
    if (subscription->class_name.length == 0 || subscription->target.length == 0)
        return ebb_fail(job->error, EBB_INVALID, "give an <eventClass> and an <endpoint>");
    subscription->target = ebb_text_trim(subscription->target);
    if (subscription->topic.length == 0)
        subscription->topic = EBB_TEXT(".*");
    return EBB_OK;
}

enum ebb_status ebb_em_subscribe_to_class(const struct ebb_em_job *job)
{
    struct ebb_subscription subscription;
    EBB_TRY(read_class_subscription(job, &subscription));
    EBB_TRY(job->select_class(job->context, &subscription.class_name, job->error));
    return subscribe(job, subscription, subscription.target, 0);
}

/* The whole IRI still names a subscription whose class has left the ontology. */
enum ebb_status ebb_em_unsubscribe_from_class(const struct ebb_em_job *job)
{
    struct ebb_subscription subscription;
    EBB_TRY(read_class_subscription(job, &subscription));
    EBB_TRY(ebb_subscriptions_find(job->db, &subscription, job->error));
    if (subscription.id == 0) {
        EBB_TRY(job->select_class(job->context, &subscription.class_name, job->error));
        EBB_TRY(ebb_subscriptions_find(job->db, &subscription, job->error));
    }
    if (subscription.id == 0)
        return answer(job, false);
    EBB_TRY(ebb_ownership_require(job->db, job->caller, subscription.id, job->error));
    EBB_TRY(ebb_subscriptions_delete(job->db, subscription.id, job->error));
    return answer(job, true);
}

enum ebb_status ebb_em_unsubscribe(const struct ebb_em_job *job)
{
    struct ebb_text topic, target;
    struct subscriber who;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "SS", &topic, &target));
    if (!read_leaver(job->kind, target, &who))
        return answer(job, false);
    int64_t removed;
    EBB_TRY(ebb_ownership_require_each(job->db, job->caller, who.kind, &who.target, &topic,
                                       job->error));
    EBB_TRY(ebb_subscriptions_remove(job->db, who.kind, who.target, &topic, &removed, job->error));
    return answer(job, removed > 0 || job->kind != EBB_TO_HID);
}

enum ebb_status ebb_em_clear(const struct ebb_em_job *job)
{
    struct ebb_text target;
    struct subscriber who;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "S", &target));
    if (!read_leaver(job->kind, target, &who))
        return answer(job, job->kind != EBB_TO_SOAP);
    EBB_TRY(
        ebb_ownership_require_each(job->db, job->caller, who.kind, &who.target, NULL, job->error));
    EBB_TRY(ebb_subscriptions_remove(job->db, who.kind, who.target, NULL, NULL, job->error));
    return answer(job, true);
}

enum ebb_status ebb_em_set_priority(const struct ebb_em_job *job)
{
    struct ebb_text topic;
    int64_t priority, changed = 0;
    EBB_TRY(ebb_soap_arguments(job->call, job->error, "SI", &topic, &priority));
    const char *owner = ebb_caller_has(job->caller, EBB_RIGHT_ADMIN) ? NULL : job->caller->name;
    if (priority > 0)
        EBB_TRY(
            ebb_subscriptions_set_priority(job->db, owner, topic, priority, &changed, job->error));
    return answer(job, changed > 0);
}

enum field { TOPIC, HID, URL, DESCRIPTION, PRIORITY, RETRIES, DATE };

struct column {
    const char *name; /* NULL ends the list. */
    enum field field;
};

/* Java throws on a field that it does not know. C# drops one, so its 1.3 and 1.2 fields are both
 * sent: the two requests are the same. */
static const struct column *columns_of(enum ebb_dialect dialect)
{
    static const struct column own[] = {
        {"topic", TOPIC},       {"endpoint", URL},  {"HID", HID}, {"description", DESCRIPTION},
        {"priority", PRIORITY}, {"dateTime", DATE}, {NULL}};
    static const struct column first[] = {
        {"date", DATE}, {"topic", TOPIC}, {"URL", URL}, {"HID", HID}, {NULL}};
    static const struct column java[] = {{"topic", TOPIC},
                                         {"HID", HID},
                                         {"endpoint", URL},
                                         {"priority", PRIORITY},
                                         {"numberOfRetries", RETRIES},
                                         {"dateTime", DATE},
                                         {NULL}};
    static const struct column dotnet[] = {{"Topic", TOPIC},
                                           {"HID", HID},
                                           {"Endpoint", URL},
                                           {"Description", DESCRIPTION},
                                           {"Priority", PRIORITY},
                                           {"NumberOfRetries", RETRIES},
                                           {"DateTime", DATE},
                                           {"date", DATE},
                                           {"topic", TOPIC},
                                           {"URL", URL},
                                           {NULL}};
    static const struct column *const by_dialect[] = {[EBB_DIALECT_OWN] = own,
                                                      [EBB_DIALECT_JAVA_1_0] = first,
                                                      [EBB_DIALECT_DEVICE_PROXY] = first,
                                                      [EBB_DIALECT_JAVA_1_2] = java,
                                                      [EBB_DIALECT_DOTNET] = dotnet};
    return by_dialect[dialect];
}

static void write_column(struct ebb_buffer *out, const struct column *column,
                         const struct ebb_subscription *subscription)
{
    static const enum field target_fields[] = {
        [EBB_TO_SOAP] = URL, [EBB_TO_HID] = HID, [EBB_TO_DESCRIPTION] = DESCRIPTION};
    switch (column->field) {
    case TOPIC:
        ebb_xml_write(out, column->name, subscription->topic);
        break;
    case PRIORITY: /* Clients read an xsd:int. */
        ebb_xml_write_integer(out, column->name,
                              subscription->priority < INT32_MAX ? subscription->priority
                                                                 : INT32_MAX);
        break;
    case RETRIES: /* Hydra's count towards giving up, which a node never does. */
        ebb_xml_write_integer(out, column->name, 0);
        break;
    case DATE:
        ebb_xml_write_time(out, column->name, subscription->created);
        break;
    default:
        ebb_xml_write(out, column->name,
                      column->field == target_fields[subscription->kind] ? subscription->target
                                                                         : (struct ebb_text){0});
    }
}

struct listing {
    struct ebb_buffer *out;
    const char *item;
    const struct column *columns;
    const struct ebb_caller *caller;
};

static enum ebb_status write_subscription(void *context,
                                          const struct ebb_subscription *subscription,
                                          struct ebb_error *error)
{
    (void)error;
    const struct listing *listing = context;
    if (!ebb_subscriber_is_hydra(subscription->kind) ||
        !ebb_ownership_may_see(listing->caller, subscription))
        return EBB_OK;
    struct ebb_subscription shown = *subscription;
    struct ebb_buffer target = {0};
    ebb_url_redact(&target, subscription->target);
    shown.target = ebb_buffer_text(&target);
    ebb_xml_open(listing->out, listing->item);
    for (const struct column *column = listing->columns; column->name != NULL; column++)
        write_column(listing->out, column, &shown);
    ebb_xml_close(listing->out, listing->item);
    ebb_buffer_free(&target);
    return EBB_OK;
}

enum ebb_status ebb_em_list_subscriptions(const struct ebb_em_job *job)
{
    enum ebb_dialect dialect = ebb_dialect_of(job->call);
    bool proxy = dialect == EBB_DIALECT_DEVICE_PROXY;
    const char *list = proxy ? "result" : "getSubscriptionsReturn";
    struct listing listing = {job->reply, proxy ? "subscriptions" : "item", columns_of(dialect),
                              job->caller};
    struct ebb_soap_wrapper wrapper = ebb_dialect_response(job->call);
    ebb_soap_open(job->reply, &wrapper);
    ebb_xml_open(job->reply, list);
    EBB_TRY(ebb_subscriptions_each(job->db, write_subscription, &listing, job->error));
    ebb_xml_close(job->reply, list);
    ebb_soap_close(job->reply, &wrapper);
    return EBB_OK;
}
