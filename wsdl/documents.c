#include "wsdl/documents.h"

#include "core/memory.h"
#include "wsdl/reply.h"

/* The build makes these from the .wsdl files. */
extern const char ebb_wsdl_EventManager[], ebb_wsdl_NetworkManager[], ebb_wsdl_EventSubscriber[];
extern const char ebb_wsdl_ALEService[], ebb_wsdl_OntologyService[], ebb_wsdl_RuleRepository[];

#define BEFORE_ADDRESS "<soap:address location=\""

bool ebb_wsdl_write(struct ebb_buffer *out, struct ebb_text name, struct ebb_text service_url)
{
    static const struct {
        const char *name;
        const char *text;
    } documents[] = {{"EventManager", ebb_wsdl_EventManager},
                     {"NetworkManager", ebb_wsdl_NetworkManager},
                     {"EventSubscriber", ebb_wsdl_EventSubscriber},
                     {"OntologyService", ebb_wsdl_OntologyService},
                     {"RuleRepository", ebb_wsdl_RuleRepository},
                     {"ALEService", ebb_wsdl_ALEService}};
    for (size_t i = 0; i < EBB_COUNT(documents); i++) {
        if (!ebb_text_is(name, documents[i].name))
            continue;
        const char *text = documents[i].text;
        const char *address = strstr(text, BEFORE_ADDRESS) + strlen(BEFORE_ADDRESS);
        ebb_buffer_add(out, text, (size_t)(address - text));
        ebb_xml_escape_attribute(out, service_url);
        ebb_buffer_add_string(out, strchr(address, '"'));
        return true;
    }
    return false;
}
