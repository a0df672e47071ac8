"""`make install` into a scratch folder, and each thing that it brings, used from there."""
import os
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE, PROGRAM, ROOT, ebbtide

BUILD = Path(PROGRAM).parent
SANITIZERS = re.search(r"^SANITIZERS =(.*)", (BUILD / "Makefile").read_text(), re.M)[1].split()
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic-errors", *SANITIZERS]


def run(*command, cwd=None, **environment):
    plain = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=5 * PATIENCE,
                          env=plain | {key: str(value) for key, value in environment.items()})
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def make(*words):
    run("make", "-s", "-C", BUILD, *words)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*")
            if path.is_symlink() or path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed") / "any prefix"
    make("install", f"prefix={folder}")
    return folder


def build_example(prefix, folder, name, *compiler):
    flags = run("pkg-config", "--cflags", "--libs", "ebbtide",
                PKG_CONFIG_PATH=prefix / "lib/pkgconfig").stdout
    source = prefix / f"share/doc/ebbtide/docs/examples/library/{name}.c"
    run(*compiler, *STRICT, source, *shlex.split(flags), "-o", name, cwd=folder)
    return folder / name


def commands(path=()):
    """Each command that --help leads to, as (words, subcommands, options)."""
    text = ebbtide("help", *path).stdout
    below = re.findall(r"^  ([a-z][\w-]*)", text, re.M)
    yield path, below, re.findall(r"^  (--[\w-]+)", text, re.M)
    for name in below:
        yield from commands((*path, name))


def test_a_staged_install_stays_in_its_stage_and_uninstall_leaves_only_edits(tmp_path):
    where = [f"DESTDIR={tmp_path}", "prefix=/opt/e"]
    root = tmp_path / "opt/e"
    make("install", *where)
    installed = files_under(root)
    assert len(installed) == len(files_under(tmp_path))
    assert installed >= {"bin/ebbtide", "include/ebbtide.h", "lib/libebbtide.so.0",
                         "lib/sysusers.d/ebbtide.conf", "share/ebbtide/openapi.json",
                         *(f"share/ebbtide/wsdl/{it.name}" for it in ROOT.glob("wsdl/*.wsdl"))}
    assert {Path(name).name for name in installed} >= {
        it.name for it in ROOT.glob("ontology/**/*.ttl")}
    for name in "lib/pkgconfig/ebbtide.pc", "lib/systemd/system/ebbtide.service":
        text = (root / name).read_text()
        assert "/opt/e/" in text and str(tmp_path) not in text and not re.search(r"@\w+@", text)
    make("uninstall", *where)
    assert files_under(tmp_path) == set()
    assert list(tmp_path.rglob("ebbtide")) == []

    configuration = root / "etc/ebbtide/ebbtide.conf"
    configuration.parent.mkdir()
    configuration.write_text("name = mine\n")
    make("install", *where)
    make("uninstall", *where)
    assert files_under(root) == {"etc/ebbtide/ebbtide.conf"}
    assert configuration.read_text() == "name = mine\n"


def test_the_library_exports_just_what_its_header_declares(prefix):
    header = re.sub(r"/\*.*?\*/|typedef void.*?;", "", (prefix / "include/ebbtide.h").read_text(),
                    flags=re.S)
    library = prefix / "lib/libebbtide.so"
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    assert {name.split("@@EBBTIDE_")[0] for name in exported if not name.startswith("EBBTIDE_")} \
        == set(re.findall(r"(ebb_\w+)\(", header))
    dynamic = run("readelf", "-d", library).stdout
    assert "soname: [libebbtide.so.0]" in dynamic
    assert not re.search("gsoap|zmq|sqlite|libevent|mosquitto", dynamic)
    assert "libebbtide" not in run("readelf", "-d", prefix / "bin/ebbtide").stdout

    used = run("nm", "-D", "--undefined-only", "--format=just-symbols", library).stdout.split()
    assert {name.split("@")[0] for name in used}.isdisjoint(
        "exit _exit signal sigaction raise fork stdout printf puts setlocale setenv tzset".split())


@pytest.mark.parametrize("compiler", ["cc -std=c99", "c++ -std=c++11 -x c++"])
def test_the_examples_build_against_the_installed_copy_and_run(compiler, prefix, tmp_path,
                                                               start_node):
    embed, pager = (build_example(prefix, tmp_path, name, *compiler.split())
                    for name in ("embed", "pager"))
    assert run(embed, LD_LIBRARY_PATH=prefix / "lib").stdout == \
        "alarm/warm from logger-7: up to 9.5 degrees\n"
    node = start_node(rules='rule w when r: "fridge/#" (T > 8) then emit "alarm/warm" (...r) end')
    assert run(pager, node.url, LD_LIBRARY_PATH=prefix / "lib").stdout == \
        "alarm/warm from logger-7: 9.5 degrees\n"
    assert [(it["name"], it["backlog"]) for it in node.subscriptions()] == [("pager", 0)]


def test_the_man_page_is_sound_and_has_every_command_and_option(prefix):
    page = prefix / "share/man/man1/ebbtide.1"
    run("mandoc", "-T", "lint", "-W", "warning", page)
    text = re.sub(".\b", "", run("mandoc", "-T", "ascii", "-O", "width=200", page).stdout)
    sections = re.split(r"^   (?=ebbtide )", text, flags=re.M)
    leaves = [(" ".join(("ebbtide", *path)), options) for path, below, options in commands()
              if options or not below]
    assert len(leaves) > 25
    for name, options in leaves:
        section = next(it for it in sections if re.match(rf"{name}\s(?![a-z])", it))
        assert set(options) <= set(re.findall(r"--[\w-]+", section)), name


def complete_in_bash(prefix, *words):
    script = """compopt() { echo "$2"; }; . "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _ebbtide; printf '%s\n' "${COMPREPLY[@]}" """
    return run("bash", "-c", script, prefix / "share/bash-completion/completions/ebbtide",
               prefix / "bin/ebbtide", *words).stdout.split()


def test_bash_completes_every_command_and_option(prefix):
    for path, below, options in commands():
        general = {"--help"} if path else {"--help", "--version"}
        assert set(complete_in_bash(prefix, *path, "--")) == {*options, *general}
        assert not below or complete_in_bash(prefix, *path, "") == below


@pytest.mark.parametrize("words, offers", [
    (["hist"], ["history"]),
    (["help", "rules", "che"], ["check"]),
    (["sub", "a/#", "--from", ""], ["start", "now"]),
    (["sub", "--from", "="], ["start", "now"]),
    (["sub", "--from", "=", "s"], ["start"]),
    (["run", "--config", ""], ["default"]),
    (["run", "--data", ""], ["dirnames"]),
    (["rules", "check", "fr"], ["default"]),
    (["why", ""], []),
    (["nonsense", ""], []),
])
def test_bash_completes_values(words, offers, prefix):
    assert complete_in_bash(prefix, *words) == offers


def complete_in_fish(prefix, folder, line):
    """Each of these two gives the word that Tab makes of the last one."""
    script = "source $argv[1]; complete --do-complete $argv[2]"
    offers = run("fish", "--no-config", "-c", script,
                 prefix / "share/fish/vendor_completions.d/ebbtide.fish", line, cwd=folder,
                 HOME=folder / ".home", PATH=f"{prefix}/bin:{os.defpath}").stdout
    [offer] = offers.splitlines()
    return offer.split("\t")[0]


def complete_in_zsh(prefix, folder, line):
    """zsh completes only at a terminal. Ctrl-T ends it, with the line in a file."""
    (folder / ".zshrc").write_text(
        "fpath+=($FUNCTIONS); autoload compinit; compinit -u -D; bindkey -e; PS1='ready>'\n"
        "leave() { print -r -- $BUFFER >.line; exit }; zle -N leave; bindkey '^T' leave\n")
    keyboard, terminal = os.openpty()
    with open(keyboard, "r+b", 0) as user, open(terminal), subprocess.Popen(
            ["timeout", "--foreground", "-sKILL", str(PATIENCE), "zsh", "-d", "-i"],
            stdin=terminal, stdout=terminal, stderr=terminal, cwd=folder, start_new_session=True,
            env={"HOME": folder, "TERM": "xterm", "PATH": f"{prefix}/bin:{os.defpath}",
                 "FUNCTIONS": prefix / "share/zsh/site-functions"}):
        shown = b""
        while b"ready>" not in shown:
            assert select.select([user], [], [], PATIENCE)[0], shown
            shown += user.read(4096)
        user.write(f"{line}\t\x14".encode())
    return (folder / ".line").read_text().split()[-1]


@pytest.mark.parametrize("shell, complete", [("fish", complete_in_fish), ("zsh", complete_in_zsh)])
def test_other_shells_complete_commands_options_values_and_paths(shell, complete, prefix, tmp_path):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    (tmp_path / "fridge.ebb").touch()
    (tmp_path / "plant.conf").touch()
    (tmp_path / "plant-data").mkdir()
    for line, word in {"hist": "history", "rules che": "check", "sub a --fr": "--from",
                       "sub a --from st": "start", "sub a --from=st": "--from=start",
                       "rules check fr": "fridge.ebb", "run --data pl": "plant-data",
                       "run --data=pl": "--data=plant-data"}.items():
        assert complete(prefix, tmp_path, f"ebbtide {line}").rstrip("/") == word


def test_the_unit_is_sound_and_hardened_and_its_command_runs(prefix, tmp_path):
    unit = prefix / "lib/systemd/system/ebbtide.service"
    verdict = run("systemd-analyze", "verify", "--man=no", unit)
    assert "ebbtide" not in verdict.stdout + verdict.stderr
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)
    text = unit.read_text()
    assert "\nType=notify\n" in text
    command = shlex.split(re.search(r"^ExecStart=(.*)", text, re.M)[1])
    run(*command, "--check", "--data", tmp_path / "data")


def test_the_debian_package_asks_for_what_bootstrap_installs():
    needed = re.search(r'^BUILD_PACKAGES="(.*?)"', (ROOT / "bootstrap").read_text(), re.M | re.S)[1]
    implied = {"gcc", "libc6-dev", "make", "autoconf", "automake"}
    control = (ROOT / "debian/control").read_text()
    asked = re.search(r"^Build-Depends:(.*?)^\S", control, re.M | re.S)
    assert set(needed.split()) - implied <= set(re.findall(r"[\w.+-]+", asked[1]))
