"""Ontologies for the tests."""
from harness import ROOT

EXAMPLES = ROOT / "ontology" / "examples"
EX = "urn:example:"
CORE = "urn:ebbtide:core#"

PREFIXES = f"""@prefix ebb: <{CORE}> .
@prefix ex: <{EX}> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sosa: <http://www.w3.org/ns/sosa/> .
"""

COLD_CHAIN = """
ex:TemperatureEvent rdfs:subClassOf ebb:PermanentlyTriggeredEvent ;
    ebb:observesProperty ex:Temperature ;
    ebb:producesResult [ ebb:key "T" ; ebb:forObservedProperty ex:Temperature ;
                         ebb:unit "Cel" ; ebb:minimum -40 ; ebb:maximum 60 ] .
ex:FridgeTemperature rdfs:subClassOf ex:TemperatureEvent ; ebb:topic "fridge/+/temp" .
ex:DoorEvent rdfs:subClassOf ebb:SituationTriggeredEvent ; ebb:topic "door/+" .
ex:Alarm rdfs:subClassOf ebb:SituationTriggeredEvent .
ex:WarmAlarm rdfs:subClassOf ex:Alarm .
ex:logger-7 a ebb:Device ; ebb:generatesEvent ex:FridgeTemperature ;
    ebb:location "Kitchen" ; ebb:owner "Anna" ; ex:limit 8 .
ex:logger-8 a ebb:Device ; ebb:location "Cellar" ; ex:limit 14 .
"""

VANS = 'ex:VanTemperature rdfs:subClassOf ex:TemperatureEvent ; ebb:topic "van/+/temp" .\n'


def write(folder, *statements, name="site.ttl"):
    """Writes an ontology, by default the cold chain with its vans, and gives its path."""
    path = folder / name
    path.write_text(PREFIXES + "".join(statements or (COLD_CHAIN, VANS)))
    return path
