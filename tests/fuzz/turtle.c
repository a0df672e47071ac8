/* What we make of Turtle once serd has split it: inference, questions and the export. */
#include "ontology/query.h"
#include "ontology/sosa.h"
#include "tests/fuzz/checks.h"
#include "tests/fuzz/targets.h"

static void ask(const struct ebb_ontology *ontology, const char *name, struct ebb_text subject)
{
    const struct ebb_question *question;
    struct ebb_buffer out = {0};
    struct ebb_error error;
    REQUIRE_OK(ebb_question_named(ebb_text_of(name), &question, &error), &error);
    if (accepted(ebb_ontology_ask(ontology, question, subject, &out, &error), &error))
        require_json(ebb_buffer_text(&out));
    ebb_buffer_free(&out);
}

static void check_class(const struct ebb_ontology *ontology, const struct ebb_class *class)
{
    static const char *const questions[] = {"show",       "ancestors", "descendants",
                                            "properties", "results",   "services"};
    REQUIRE(ebb_ontology_class(ontology, class->iri) == class && ebb_class_is(class, class));
    for (size_t i = 0; i < class->ancestors.count; i++) {
        const struct ebb_class *above = class->ancestors.all[i];
        for (size_t j = 0; j < above->ancestors.count; j++)
            REQUIRE(ebb_class_is(class, above->ancestors.all[j]));
    }
    for (size_t i = 0; i < sizeof questions / sizeof *questions; i++)
        ask(ontology, questions[i], class->iri);
}

static enum ebb_status export(void *context, struct ebb_event *given, struct ebb_error *error) {
    const struct ebb_ontology *ontology = context; EBB_TRY(ebb_event_complete(given, error));
    struct ebb_event event = *given;
    const struct ebb_class *class = ebb_ontology_classify(ontology, event.topic);
    struct ebb_part value; event.id = EBB_TEXT("node.start.1");
    event.time = event.end = event.stored = NOW;
    event.class_name = class != NULL ? class->iri : event.class_name;
    event.device = ebb_ontology_device_at(ontology, event.topic);
    if (event.device.length == 0) event.device = ebb_ontology_device(ontology, event.source);
    for (size_t i = 0; i < event.part_count;
         i++){accepted(ebb_ontology_check_path(ontology, event.parts[i].key, error), error);
              if (ebb_ontology_describe(ontology, event.device, event.parts[i].key, &value))(
                  value.kind == EBB_STRING ? require_clean : require_json)(value.value);}
ask(ontology, "classify", event.topic);
struct ebb_buffer out = {0};
struct ebb_ontology *read;
ebb_sosa_write_prefixes(&out);
ebb_sosa_write(&out, ontology, &event);
require_clean(ebb_buffer_text(&out));
if (ebb_ontology_new(&(struct ebb_turtle){"export.ttl", ebb_buffer_text(&out)}, 1, &read,
                     &(struct ebb_turtle_place){0}, error) != EBB_OK)
    violated("the export cannot be read: %s\n%s", error->message, out.bytes);
ebb_ontology_release(&read);
ebb_buffer_free(&out);
return EBB_OK;
}

/* A file, and an event. */
bool fuzz_turtle(struct ebb_text input)
{
    struct ebb_turtle file = {"things.ttl", take_section(&input)};
    struct ebb_ontology *ontology;
    struct ebb_turtle_place place;
    struct ebb_error error;
    if (ebb_text_clean_length(file.text) != file.text.length) /* The loader has refused it. */
        return false;
    if (!accepted(ebb_ontology_new(&file, 1, &ontology, &place, &error), &error)) {
        REQUIRE(place.file == 0 && place.at <= file.text.length);
        return false;
    }
    struct ebb_classes classes = ebb_ontology_classes(ontology);
    for (size_t i = 0; i < classes.count; i++) {
        if (!ebb_text_starts_with(classes.all[i]->iri, EBB_CORE_NAMESPACE))
            check_class(ontology, classes.all[i]);
    }
    ask(ontology, "classes", EBB_TEXT(""));
    ask(ontology, "devices", EBB_TEXT(""));
    bool good =
        accepted(decode_events(take_line(&input), SIZE_MAX, export, ontology, &error), &error);
    ebb_ontology_release(&ontology);
    return good;
}
