"""A plain ALE client, and the specs and tags that tests give it."""
from concurrent.futures import Future
from threading import Thread
from xml.sax.saxutils import escape

from lxml import etree

PATH = "/services/ALEService"
WSDL = "urn:epcglobal:ale:wsdl:1"


class Fault(Exception):
    """Its text is the exception's name, a colon and the reason."""


def envelope(operation, content):
    return ('<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/"><e:Body>'
            f'<w:{operation} xmlns:w="{WSDL}">{content}</w:{operation}></e:Body></e:Envelope>')


def call(node, operation, name=None, url=None, spec=""):
    """Gives the element in the reply's Body."""
    content = "".join(f"<{key}>{escape(value)}</{key}>" for key, value in
                      [("specName", name), ("notificationURI", url)] if value is not None)
    reply = node.request("POST", PATH, envelope(operation, content + spec),
                         {"Content-Type": "text/xml", "SOAPAction": '""'})
    [result] = etree.fromstring(reply.body).find("{*}Body")
    if reply.status == 200:
        return result
    [detail] = result.find("detail")
    assert (reply.status, etree.QName(detail).namespace) == (500, WSDL)
    raise Fault(f"{etree.QName(detail).localname}: {detail.findtext('reason')}")


def in_background(function, *args, **more):
    future = Future()

    def run():
        try:
            future.set_result(function(*args, **more))
        except Exception as failure:
            future.set_exception(failure)

    Thread(target=run, daemon=True).start()
    return future


def duration(ms):
    return f'<duration unit="MS">{ms}</duration>'


ON_DATA = "<extension><whenDataAvailable>true</whenDataAvailable></extension>"
ON_STOP = "<stopTrigger>urn:ebbtide:trigger:topic:stop</stopTrigger>"


def report(name="CURRENT", options="", output='includeEPC="true"'):
    """A report spec that is named for its set."""
    return (f'<reportSpec reportName="{name}" {options}><reportSet set="{name}"/>'
            f'<output {output}/></reportSpec>')


def spec(boundary, reports=report(), readers=("dock",)):
    names = "".join(f"<logicalReader>{escape(name)}</logicalReader>" for name in readers)
    return (f"<spec><logicalReaders>{names}</logicalReaders><boundarySpec>{boundary}</boundarySpec>"
            f"<reportSpecs>{reports}</reportSpecs></spec>")


def tag(serial):
    """The hex of urn:epc:tag:sgtin-96:3.0614141.812345.SERIAL."""
    return f"{0x3074257BF7194E4000000000 + serial:024X}"


def reads(*serials, topic="rfid/dock"):
    return [{"topic": topic, "epc": tag(serial)} for serial in serials]


def serials(reports):
    """For each report's name, the serials in its members' `epc`."""
    return {one.get("reportName"): [int(epc.text.rpartition(".")[2]) for epc in one.iter("epc")]
            for one in reports.iter("report")}


def received(receiver):
    return [etree.fromstring(request.body) for request in list(receiver.accepted)]
