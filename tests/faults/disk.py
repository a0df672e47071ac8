"""A disk whose operations, or power, can be made to fail. disk.h says how it is kept."""
import ctypes
import mmap
import shutil
import struct
from pathlib import Path

from harness import PROGRAM
from preloads import preloading

LIBRARY = Path(PROGRAM).parent / "tests" / "faults" / "faulty-disk.so"
WRITE, SYNC = 1, 2
POWER = 0  # In place of an errno.
FOREVER = 2**62
SECTOR = 512
CHANGE = struct.Struct("qq")


class Plan(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int64) for name in ("count", "counted", "first", "last", "error")]


class Disk:
    """It holds what a program that runs under `wrapper` puts in the folder `files`."""
    library = LIBRARY

    def __init__(self, folder):
        assert LIBRARY.exists(), "run these tests with `make check-faults`"
        self.folder = Path(folder).resolve()
        self.files, self.medium = self.folder / "files", self.folder / "medium"
        self.files.mkdir(parents=True)
        self.medium.mkdir()
        with open(self.folder / "plan", "w+b") as plan:
            plan.truncate(ctypes.sizeof(Plan))
            self.plan = Plan.from_buffer(mmap.mmap(plan.fileno(), 0))
        self.environment = [f"FAULTY_DISK={self.folder}"]
        self.wrapper = preloading(self)

    def fail(self, nth, error, counting=WRITE | SYNC, times=1):
        """Counts from now."""
        plan = self.plan
        plan.counted = 0
        plan.count, plan.first, plan.last, plan.error = 0, nth, nth + times - 1, error
        plan.counted = counting

    def mend(self):
        self.plan.counted = 0

    @property
    def has_failed(self):
        return 0 < self.plan.first <= self.plan.count

    def cut_power(self, chance=None):
        """With no program running, leaves the files as a power cut might. Nothing unsynced
        survives, or with `chance` any part of it: writes are lost, torn and out of order."""
        self._replace(self._folder(self.files, chance))

    def sync(self):
        """Makes safe what the test itself has put there."""
        def read(path):
            return ({child.name: read(child) for child in path.iterdir()} if path.is_dir()
                    else path.read_bytes())

        self._replace(read(self.files))

    def _replace(self, survivors):
        for folder in self.files, self.medium:
            shutil.rmtree(folder)
        self.medium.mkdir()
        self._restore(self.files, survivors)

    def _read(self, inode, suffix=""):
        path = self.medium / f"{inode}{suffix}"
        return path.read_bytes() if path.exists() else b""

    def _folder(self, path, chance):
        """By name, the bytes of each file and a dict for each folder."""
        lines = self._read(path.stat().st_ino).decode().splitlines()
        names = {name: int(inode) for inode, name in (line.split(" ", 1) for line in lines)}
        cached = {child.stat().st_ino: child for child in sorted(path.iterdir())}
        for inode in dict.fromkeys([*names.values(), *cached]):
            if chance and chance.random() < 0.5:  # Its creation, renaming or removal got through.
                names = {name: other for name, other in names.items() if other != inode}
                if inode in cached:
                    names[cached[inode].name] = inode
        survivors = {}
        for name, inode in names.items():
            source = cached.get(inode, self.medium / f"{inode}.cached")
            if source.is_dir():
                survivors[name] = self._folder(source, chance)
            elif source.exists():
                survivors[name] = self._file(inode, source, chance)
        return survivors

    def _changes(self, inode):
        pending, at = self._read(inode, ".pending"), 0
        while at + CHANGE.size <= len(pending):
            offset, length = CHANGE.unpack_from(pending, at)
            at += CHANGE.size + max(length, 0)
            yield offset, pending[at - length:at] if length >= 0 else None

    def _file(self, inode, source, chance):
        content = bytearray(self._read(inode))
        if not chance:
            return content
        changes = list(self._changes(inode))
        if not changes and not content:  # Written outside SQLite, and never synced.
            changes = [(0, source.read_bytes())]
        loss = chance.choice([0, 0.02, 0.5])
        for offset, data in changes:
            if data is None:
                if chance.random() >= loss:
                    del content[offset:]
                continue
            for sector in range(offset - offset % SECTOR, offset + len(data), SECTOR):
                start = max(sector, offset)
                piece = data[start - offset:sector + SECTOR - offset]
                if chance.random() >= loss:
                    content.extend(bytes(max(0, start - len(content))))
                    content[start:start + len(piece)] = piece
        return content

    def _restore(self, path, content):
        if isinstance(content, dict):
            path.mkdir()
            for name, child in content.items():
                self._restore(path / name, child)
            content = "".join(f"{(path / name).stat().st_ino} {name}\n"
                              for name in content).encode()
        else:
            path.write_bytes(content)
            (self.medium / f"{path.stat().st_ino}.cached").hardlink_to(path)
        (self.medium / str(path.stat().st_ino)).write_bytes(content)
