"""The Network Manager's operations on HIDs."""
import re

import pytest
from lxml import etree

from hydra import EM_PATH, NM_PATH, Fault, nm, properties, request

URL = "http://device.invalid/Service"  # Only registered; nothing subscribes, so nothing calls it.


def found(node, query, most=0):
    return nm(node, "getHIDByAttributes", "0", None, query, 1000, most) or []


def attributes(node, hid):
    xml = nm(node, "getInformationAssociatedWithHID", "0", hid)
    return xml and {entry.get("key"): entry.text for entry in etree.fromstring(xml.encode())}


def test_a_hid_is_created_read_and_removed(node):
    hid, again = (nm(node, "createHIDwDesc", "Lamp <€>\r", URL) for _ in range(2))
    assert re.fullmatch(r"0\.0\.0\.[1-9]\d*", hid) and again != hid
    getters = "getDescriptionbyHID", "getEndpointbyHID", "getIPbyHID"
    assert [nm(node, getter, hid) for getter in getters] == [
        "Lamp <€>\r", URL, f"127.0.0.1:{node.port}"]
    assert attributes(node, hid) is None
    nm(node, "removeHID", hid)
    assert [nm(node, getter, hid) for getter in getters] == [None] * 3
    for gone, cause in (hid, "is not registered"), ("lamp", "is not a HID"):
        with pytest.raises(Fault, match=cause):
            nm(node, "removeHID", gone)
    assert nm(node, "getDescriptionbyHID", nm(node, "createHID")) == " "
    assert nm(node, "getDescriptionbyHID", nm(node, "createHIDwDesc", None, None)) == ""


def test_descriptions_are_searched_newest_first(node):
    hall = nm(node, "createHIDwDesc", "Lamp:hall", URL)
    shed = nm(node, "createCryptoHID", properties(Des="Lamp:shed"), URL)["HID"]
    assert nm(node, "getHIDsbyDescription", "Lamp*") == [shed, hall]
    assert nm(node, "getHostHIDsbyDescription", "hall*Lamp") == [hall]
    assert nm(node, "getHIDsbyDescription", "Lamp:shed") == [shed]
    assert nm(node, "getHIDsbyDescription", "*") == nm(node, "getHIDs")
    assert nm(node, "getHIDsbyDescriptionAsString", "Lamp*") == f"{shed} {hall} "
    assert nm(node, "getHostHIDsbyDescriptionAsString", "Lamp*") == f" {shed} {hall}"
    for pattern in "Lamp", "lamp*", "Lamp%", None:
        assert nm(node, "getHIDsbyDescriptionAsString", pattern) == ""
        assert nm(node, "getHostHIDsbyDescriptionAsString", pattern) == ""


def test_contexts(node):
    first = nm(node, "createHID", -5, 1)
    second = nm(node, "createHIDwDesc", 7, 2, "deep", URL)
    assert re.fullmatch(r"0\.0\.-5\.[1-9]\d*", first)
    assert re.fullmatch(r"0\.7\.[1-9]\d*\.[1-9]\d*", second)
    assert nm(node, "createHID", 7, 4) == nm(node, "renewHID", 7, 0, first) == "0.0.0.0"

    third = nm(node, "addContext", 9, second)
    assert third == "9" + second[1:] == nm(node, "addContext", 9, second)
    assert nm(node, "getHIDsbyDescription", "deep") == [third, second]
    assert nm(node, "getContextHIDs", "7", "2") == [third, second]
    assert nm(node, "getContextHIDsAsString", "7", "1") == ""
    with pytest.raises(Fault, match="level 3"):
        nm(node, "addContext", 1, third)
    with pytest.raises(Fault, match="registered already"):
        nm(node, "renewHID", 9, 3, second)

    renewed = nm(node, "renewHID", 6, 1, first)
    assert renewed == first.replace("-5", "6")
    assert (nm(node, "getEndpointbyHID", first), nm(node, "getEndpointbyHID", renewed)) == (
        None, " ")


def test_crypto_hids(node):
    given = {"PID": "a<€>", "SID": "Lamp", "a \"key\"": "two\nlines"}
    made = nm(node, "createCryptoHID", properties(**given), URL)
    other = nm(node, "createCryptoHID", "<properties><comment>c</comment><entry key='SID'>x</entry>"
               "<entry key='SID'>Lamp</entry></properties>", URL)["HID"]
    assert attributes(node, made["HID"]) == given
    assert found(node, "((PID==a<€>)&&(SID==Lamp))") == [made["HID"]]
    assert found(node, "(SID==La*)") == [other, made["HID"]]
    assert found(node, "(SID==La*)", most=1) == [other]
    assert nm(node, "getHIDByAttributesAsString", "0", "", "(SID==x)", 0, 0) == ""
    with pytest.raises(Fault, match="the attribute query: expected"):
        found(node, "((SID==Lamp)")

    nm(node, "removeHID", made["HID"])
    node.kill()
    again = nm(node.start(), "createCryptoHIDfromReference", made["certRef"], URL)
    assert again != made["HID"] and attributes(node, again) == given
    assert nm(node, "createCryptoHIDfromReference", "unknown", URL) is None
    for xml in "text", "<properties>", "<a/>", "<properties><entry/></properties>", None:
        assert nm(node, "createCryptoHID", xml, URL) is None


def test_secret_keys_are_distinct_and_out_of_reach(node):
    nm(node, "createCryptoHID", properties(PID="a"), URL)
    assert node.sql("SELECT count(DISTINCT secret_key), min(length(secret_key))"
                    " FROM hid_certificates") == [(3, 64)]
    refused = node.command("history", "--sql", "SELECT hex(secret_key) FROM hid_certificates",
                           status=1)
    assert refused.stdout == "" and "hid_certificates" in refused.stderr


def test_renewals(node):
    plain = nm(node, "createHIDwDesc", "old", URL)
    assert nm(node, "renewHIDInfo", "new", None, plain) == plain
    assert nm(node, "getEndpointbyHID", plain) == URL
    assert nm(node, "renewHIDEndpoint", "owner", plain, "moved")
    assert (nm(node, "getDescriptionbyHID", plain), nm(node, "getEndpointbyHID", plain)) == (
        "new", "moved")
    assert nm(node, "renewHIDAttributes", "owner", plain, properties(PID="b")) is False

    crypto = nm(node, "createCryptoHID", properties(PID="a", Des="old"), URL)["HID"]
    assert nm(node, "renewHIDAttributes", "owner", crypto, properties(Des="renewed"))
    assert nm(node, "renewHIDAttributes", "owner", crypto, "no XML") is False
    assert attributes(node, crypto) == {"Des": "renewed"}
    assert nm(node, "getHIDsbyDescription", "renewed") == [crypto]

    assert nm(node, "renewHIDInfo", "a", "b", "0.0.0.7") is None
    assert nm(node, "renewHIDEndpoint", "owner", "0.0.0.7", "b") is False


def test_the_node_registers_itself_for_good(start_node):
    node = start_node("--name", "first")
    [events] = nm(node, "getHIDsbyDescription", "EventManager:first")
    [network] = nm(node, "getHIDsbyDescription", "NetworkManager:first")
    assert nm(node, "getEndpointbyHID", events) == node.url + EM_PATH
    assert nm(node, "getEndpointbyHID", network) == node.url + NM_PATH
    with pytest.raises(Fault, match="the node's own"):
        nm(node, "removeHID", events)
    assert nm(node, "renewHIDEndpoint", "0", events, URL) is False
    nm(node, "createHID")
    nm(node, "removeAllHID")

    node.stop()
    node.args = ["--name", "second"]
    assert nm(node.start(), "getHIDs") == [events, network]
    assert nm(node, "getHIDsbyDescriptionAsString", "*first") == ""
    assert found(node, "((PID==EventManager:second)&&(SID==EventManagerPort))") == [events]
    assert found(node, "(Desc==NetworkManager:second)") == [network]


def test_limits_are_named_and_store_nothing(node):
    def stored():
        return nm(node, "getHIDs"), node.sql("SELECT count(*) FROM hid_certificates")

    before = stored()
    for cause, *call in [
            ("description has 1025 bytes", "createHIDwDesc", "d" * 1025, URL),
            ("endpoint has 2049 bytes", "createCryptoHID", properties(PID="a"), "e" * 2049),
            ("64 attributes", "createCryptoHID", properties(**{f"k{n}": "" for n in range(65)})),
            ("limit is 16384", "createCryptoHID", properties(PID="a" * 16384), URL),
            ("limit is 4096", "getHIDsbyDescription", "*" * 4097),
            ("64-bit integer", "createHID", "many", 1),
            ('did you mean "getHIDs"', "getHids")]:
        with pytest.raises(Fault, match=cause):
            nm(node, *call)
    assert stored() == before


def test_limbo_can_match_the_reply_as_a_string(node):
    name = "getHIDsbyDescriptionAsString"
    body = request(name, "nothing").replace(b"<n:", b"<").replace(b"</n:", b"</")
    reply = node.request("POST", NM_PATH, body, {"Content-Type": "text/xml"}).text
    assert re.fullmatch(r'<\?xml version="1.0" encoding="UTF-8"\?><(\w+):Envelope [^>]*><\1:Body>'
                        rf"<[^>]*><{name}Return></{name}Return></[^>]*></\1:Body></\1:Envelope>",
                        reply)
