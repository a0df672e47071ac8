"""The ALE service against the standard's schema and WSDL, and other products' samples."""
import pytest
import zeep
from lxml import etree

from ale_client import (ON_STOP, PATH, WSDL, Fault, call, duration, in_background, reads, received,
                        report, spec)
from harness import shared, wait_until

SPEC_NAMESPACE = "urn:epcglobal:ale:xsd:1"


@pytest.fixture
def validate():
    """validate(element, NAME) takes it for the schema's element of that name."""
    schema = etree.XMLSchema(file=str(shared("data/ale/schema/EPCglobal-ale-1_1-ale.xsd")))

    def check(element, name):
        copy = etree.fromstring(etree.tostring(element))
        copy.tag = f"{{{SPEC_NAMESPACE}}}{name}"
        schema.assertValid(copy)

    return check


def sample_spec(path):
    root = etree.parse(str(path)).getroot()
    root.tag = "spec"
    return etree.tostring(root, encoding="unicode")


def test_every_sample_is_accepted_and_comes_back_valid(node, validate):
    paths = sorted(shared("data/ale/ecspec").glob("*.xml"))
    assert len(paths) >= 10
    for path in paths:
        call(node, "Define", path.stem, spec=sample_spec(path))
    node.stop()
    node.start()
    for path in paths:
        stored = call(node, "GetECSpec", path.stem)
        validate(stored, "ECSpec")
        assert "".join("".join(stored.itertext()).split()) == "".join(
            "".join(etree.parse(str(path)).getroot().itertext()).split())


@pytest.mark.parametrize("number, reason", [
    ("007", "period must be from 1"), ("009", "offset must be less than the period"),
    ("012", "time unit"), ("013", "negative"), ("014", "no stop condition"),
    ("020", r"overlap"), ("021", "overlap"), ("022", "overlap")])
def test_each_invalid_sample_is_refused_for_its_reason(node, number, reason):
    invalid = sample_spec(shared(f"data/ale/ecspec-invalid/havis-{number}.xml"))
    with pytest.raises(Fault, match=f"^ECSpecValidationException: .*{reason}"):
        call(node, "Define", "s", spec=invalid)


def test_the_worked_case_gives_its_report(node, new_receiver, validate):
    folder = shared("data/ale")
    banks = etree.parse(str(folder / "havis-reader-tags.xml")).iterfind(".//bank[@id='1']")
    receiver = new_receiver().start()
    call(node, "Define", "s", spec=sample_spec(folder / "ecspec/havis-010.xml"))
    call(node, "Subscribe", "s", receiver.url)
    node.publish([{"topic": "rfid/002", "epc": bank.text[8:]} for bank in banks])
    [reports] = wait_until(lambda: [one for one in received(receiver)
                                    if one.find(".//group") is not None])
    validate(reports, "ECReports")
    expected = etree.parse(str(folder / "ecreports/havis-010.xml"),
                           etree.XMLParser(remove_blank_text=True)).getroot()
    assert reports.tag == expected.tag
    assert etree.tostring(reports.find("reports")) == etree.tostring(expected.find("reports"))
    for name in ("totalMilliseconds", "terminationCondition"):
        assert reports.get(name) == expected.get(name)


def test_reports_with_every_option_are_valid(node, new_receiver, validate):
    everything = """<reportSpec reportName="a&lt;"><reportSet set="CURRENT"/>
        <extension><statProfileNames><statProfileName>TagTimestamps</statProfileName>
        </statProfileNames><extension/></extension>
        <output includeEPC="1" includeTag="1" includeRawHex="1" includeRawDecimal="1"
            includeCount="1"><extension><fieldList>
          <field><fieldspec><fieldname>epc</fieldname></fieldspec>
            <includeFieldSpecInReport>true</includeFieldSpecInReport></field>
          <field><fieldspec><fieldname>tidBank</fieldname></fieldspec></field>
        </fieldList></extension></output></reportSpec>"""
    receiver = new_receiver().start()
    call(node, "Define", "s", spec=spec(ON_STOP, everything + report(output='includeCount="1"'))
         .replace("<spec>", '<spec includeSpecInReports="true" creationDate="yesterday">'))
    call(node, "Subscribe", "s", receiver.url)
    node.stop()
    node.start()
    node.publish(reads(*range(1500)) + [{"topic": "dock", "epc": "E2" * 16}, {"topic": "stop"}])
    wait_until(lambda: len(receiver.accepted) == 2)
    for reports in received(receiver):
        validate(reports, "ECReports")
        assert reports.find("ECSpec") is not None
    validate(call(node, "Immediate", spec=spec(duration(1))), "ECReports")


def test_a_client_of_the_standards_wsdl_works(node, new_receiver):
    transport = zeep.Transport()
    transport.session.trust_env = False
    client = zeep.Client(str(shared("data/ale/schema/EPCglobal-ale-1_1-ale.wsdl")),
                         transport=transport)
    service = client.create_service(f"{{{WSDL}}}ALEServiceBinding", node.url + PATH)
    definition = {
        "schemaVersion": "1.1", "creationDate": "2026-03-01T10:00:00",
        "logicalReaders": {"logicalReader": ["dock"]},
        "boundarySpec": {"duration": {"_value_1": 600_000, "unit": "MS"},
                         "extension": {"whenDataAvailable": True}},
        "reportSpecs": {"reportSpec": [{"reportName": "r", "reportSet": {"set": "CURRENT"},
                                        "output": {"includeEPC": True}}]}}
    url = new_receiver().url
    assert service.getStandardVersion() == "1.1"
    assert service.getVendorVersion().startswith("urn:")
    service.define("s", definition)
    service.define("t", service.getECSpec("s"))
    assert service.getECSpecNames() == ["s", "t"]
    service.subscribe("s", url)
    assert service.getSubscribers("s") == [url]
    service.unsubscribe("s", url)
    for future in in_background(service.poll, "t"), in_background(service.immediate, definition):
        wait_until(lambda: node.publish(reads(7)) and future.done())
        [member] = future.result().reports.report[0].group[0].groupList.member
        assert member.epc._value_1 == "urn:epc:id:sgtin:0614141.812345.7"
    service.undefine("s")
    with pytest.raises(zeep.exceptions.Fault) as refusal:
        service.undefine("s")
    assert refusal.value.detail[0].tag == f"{{{WSDL}}}NoSuchNameException"
