"""Who gets in after a restore, and what the manual has the operator do about it."""
import shutil

from harness import ebbtide
from network import peers, wait_for_state


def restore(node, backup):
    node.stop()
    shutil.rmtree(node.data)
    shutil.copytree(backup, node.data)


def test_tokens_are_those_of_the_backup_and_can_be_mended_before_the_first_start(node, tmp_path):
    node.guard()
    holders = {name: node.new_token(name, "--monitor") for name in ("kept", "revoked", "renewed")}
    node.command("backup", tmp_path / "backup")
    holders["newer"] = node.new_token("newer", "--monitor")
    node.command("token", "revoke", "revoked")
    node.command("token", "renew", "renewed")

    def admitted():
        node.start()
        return {name for name, holder in holders.items()
                if holder.request("GET", "/api/v1/status").status == 200}

    restore(node, tmp_path / "backup")
    assert admitted() == {"kept", "revoked", "renewed"}
    restore(node, tmp_path / "backup")
    assert "revoked" in ebbtide("token", "list", "--data", node.data).stdout
    ebbtide("token", "revoke", "revoked", "--data", node.data)
    ebbtide("token", "renew", "renewed", "--data", node.data)
    assert admitted() == {"kept"}


def test_a_node_that_was_revoked_since_is_a_member_until_it_is_revoked_anew(network, tmp_path):
    central = network.add("central")
    network.add("gateway", parent=central).stop()
    central.command("backup", tmp_path / "backup")
    central.command("peers", "revoke", "gateway")
    restore(central, tmp_path / "backup")
    assert peers(central.start())["gateway"]["state"] == "down"
    central.command("peers", "revoke", "gateway")
    wait_for_state(central, "gateway", "revoked")
