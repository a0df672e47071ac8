"""Pushing rules, and seeing which of them run."""
from itertools import count

PROBES = count()


def rule(name, limit):
    return f'rule {name} when r: "temp" (T > {limit}) then emit "alarm/{name}" (n = r.n) end\n'


def write(node, name, text):
    path = node.folder / "edited" / name
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode())
    return path


def push(node, *options, status=0, **texts):
    """Pushes NAME.ebb for each NAME=TEXT."""
    paths = [write(node, f"{name}.ebb", text) for name, text in texts.items()]
    return node.command("rules", "push", *paths, *options, status=status)


def fires(node, temperature):
    """The rules that a reading sets off."""
    number = next(PROBES)
    node.publish({"topic": "temp", "T": temperature, "n": number})
    return sorted(alarm["rule"] for alarm in node.history("alarm/%23")
                  if alarm["parts"].get("n") == number)


def running(node):
    """Each rule's document and version."""
    return {row["name"]: (row["document"], row["version"])
            for row in node.get("/api/v1/rules").lines() if row["kind"] != "channel"}


def documents(node):
    return {document["name"]: (document["version"], document["state"], document["origin"])
            for document in node.get("/api/v1/documents").json()}


def audit(node):
    """The action, author and subject of what befell the rules."""
    entries = [event["parts"] for event in node.history("$node/audit")]
    return [(entry["action"], entry["who"], entry.get("subject")) for entry in entries
            if entry["action"].startswith("rules.") or entry.get("subject") == "rules"]
