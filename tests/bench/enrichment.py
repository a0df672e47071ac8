"""What an ontology costs a node that is publishing as fast as it can."""
import time
from functools import partial

from node import fresh_node
from publishing import readings
from report import figure, rate, under
from running import expect, interleave, scratch

RANGES = {"temperature": ("Cel", 11, 29), "humidity": ("%", 0, 100), "battery": ("V", 1, 5)}


def ontology():
    """Gives each of publishing's readings one of 20 classes, one of 1,000 devices and three limits
    to be checked. Another 200 classes have topics that never come."""
    results = ", ".join(f'[ ebb:key "{key}" ; ebb:unit "{unit}" ; ebb:minimum {least} ; '
                        f"ebb:maximum {most} ]" for key, (unit, least, most) in RANGES.items())
    return "\n".join([
        "@prefix ebb: <urn:ebbtide:core#> . @prefix ex: <urn:example:> .",
        "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .",
        f'ex:Climate ebb:topic "plant/+/climate" ; ebb:producesResult {results} .',
        *(f'ex:Climate{n:02} rdfs:subClassOf ex:Climate ; ebb:topic "plant/{n:02}/climate" .'
          for n in range(20)),
        *(f'ex:Other{n} ebb:topic "plant/+/other{n}" .' for n in range(200)),
        *(f'ex:sensor-{n:04} a ebb:Device ; ebb:location "Hall {n % 20}" .' for n in range(1000))])


def publish_seconds(bodies, count, connections, *args):
    with fresh_node(*args) as node:
        started = time.perf_counter()
        accepted = node.post_all(bodies, connections)
        seconds = time.perf_counter() - started
        expect("events acknowledged", accepted, count)
        expect("events enriched", node.sql("SELECT count(class || device) FROM events")[0][0],
               count if args else 0)
    return seconds


def measure(options):
    count = options.events  # A shorter run varies by more than the target.
    bodies = readings(count)
    for connections, name in (1, "1 connection"), (4, "4 connections"):
        publish = partial(publish_seconds, bodies, count, connections)
        with scratch() as folder:
            (folder / "plant.ttl").write_text(ontology())
            plain, enriched = interleave(options.repeats, {
                "plain": publish, "enriched": partial(publish, "--ontology", folder)}).values()
        yield rate(f"{name}, no ontology", count, plain)
        yield rate(f"{name}, each event with a class, a device and three limits", count, enriched)
        yield figure(f"{name}, rate lost to enrichment",
                     [100 * (1 - a / b) for a, b in zip(plain, enriched)], "%", under(10))
