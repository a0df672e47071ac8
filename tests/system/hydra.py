"""A small Hydra client and subscriber, which share no code with the node."""
from dataclasses import dataclass
from xml.sax.saxutils import escape, quoteattr

from lxml import etree

SOAP = "http://schemas.xmlsoap.org/soap/envelope/"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
EM_NAMESPACE = "http://eventmanager.linksmart.eu"
NM_NAMESPACE = "http://network.linksmart.eu"
EM_PATH = "/axis/services/EventManagerPort"
NM_PATH = "/axis/services/NetworkManagerApplication"


class Fault(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def local_name(element):
    return etree.QName(element).localname


def is_nil(element):
    return element.get(f"{{{XSI}}}nil") == "true"


def text_of(element):
    return None if is_nil(element) else element.text or ""


def envelope(body):
    return (f'<?xml version="1.0" encoding="UTF-8"?><e:Envelope xmlns:e="{SOAP}" '
            f'xmlns:xsi="{XSI}"><e:Body>{body}</e:Body></e:Envelope>').encode()


def body_of(message):
    """The first child of a message's Body."""
    return etree.fromstring(message).find(f"{{{SOAP}}}Body")[0]


def element(name, value):
    """None is nil. A dict, or a list of pairs, is a list of parts."""
    if value is None:
        return f'<{name} xsi:nil="true"/>'
    if isinstance(value, (dict, list)):
        pairs = value.items() if isinstance(value, dict) else value
        content = "".join(f"<item>{element('key', k)}{element('value', v)}</item>"
                          for k, v in pairs)
    else:
        content = escape(str(value), {"\r": "&#13;"})
    return f"<{name}>{content}</{name}>"


def request(operation, *args, namespace=EM_NAMESPACE, **named):
    """An envelope as Hydra's Java clients write it."""
    fields = {f"in{number}": value for number, value in enumerate(args)} | named
    content = "".join(element(name, value) for name, value in fields.items())
    return envelope(f'<n:{operation} xmlns:n="{namespace}">{content}</n:{operation}>')


def response_of(reply):
    """The response element of an HTTP reply. Raises its Fault."""
    response = body_of(reply.body)
    if response.tag == f"{{{SOAP}}}Fault":
        assert reply.status == 500
        raise Fault(response.findtext("faultcode").split(":")[1], response.findtext("faultstring"))
    assert reply.status == 200
    return response


def post(node, path, body, action="", agent="Axis/1.4"):
    return response_of(node.request("POST", path, body, {
        "Content-Type": "text/xml; charset=utf-8", "SOAPAction": f'"{action}"',
        "User-Agent": agent}))


def value_of(result):
    """None, text, a list (of `item`s) or a dict. An empty list comes as empty text."""
    if len(result) == 0:
        return text_of(result)
    if local_name(result[0]) == "item":
        return [value_of(item) for item in result]
    return {local_name(field): value_of(field) for field in result}


def call(node, path, operation, *args, **options):
    """Returns the result as `value_of` does, but "true" and "false" as booleans."""
    response = post(node, path, request(operation, *args, **options))
    assert local_name(response) == f"{operation}Response"
    value = value_of(response[0]) if len(response) else None
    return value == "true" if value in ("true", "false") else value


def em(node, operation, *args, **options):
    return call(node, EM_PATH, operation, *args, **options)


def nm(node, operation, *args):
    return call(node, NM_PATH, operation, *args, namespace=NM_NAMESPACE)


def properties(**attributes):
    """The attributesXml of a crypto HID."""
    entries = "".join(f"<entry key={quoteattr(key)}>{escape(value)}</entry>\n"
                      for key, value in attributes.items())
    return ('<?xml version="1.0" encoding="UTF-8"?>\n'
            '<!DOCTYPE properties SYSTEM "http://java.sun.com/dtd/properties.dtd">\n'
            f"<properties>\n{entries}</properties>\n")


NOTIFIED = 200, envelope(f'<notifyResponse xmlns="{EM_NAMESPACE}">'
                         "<notifyResult>true</notifyResult></notifyResponse>")


def fault(reason):
    return 500, envelope(f"<e:Fault><faultcode>e:Client</faultcode>"
                         f"{element('faultstring', reason)}</e:Fault>")


def subscriber(request):
    """An `answer` for a Receiver that takes every form of notify, as Axis does."""
    return NOTIFIED


@dataclass
class Notification:
    topic: str
    pairs: list

    @property
    def parts(self):
        return dict(self.pairs)

    @property
    def id(self):
        return self.parts["ebbtide.id"]


def notification(request):
    """Reads a notify request of any form."""
    notify = body_of(request.body)
    assert local_name(notify) == "notify"
    keys = notify.iterfind(".//{*}key")
    return Notification(notify[0].text, [(text_of(key), text_of(key.getnext())) for key in keys])


def notifications(receiver):
    """What a Receiver has accepted."""
    return [notification(request) for request in list(receiver.accepted)]
