"""What `make bench` works on. Generated files are made once, when a group first needs them."""

import random
import runpy
import shutil
from dataclasses import dataclass
from pathlib import Path

import ctprep
from ctprep.hub import vocabulary_file
from ctprep.synthetic import write_archive

ROOT = Path(__file__).parents[2]
FEWEST_POSTS = 500
STUDENT_SHAPE = (3, 256, 128, 64)
STUDENT_TOKENS = {"WordPiece": "google-bert/bert-base-uncased", "BPE": "FacebookAI/roberta-base"}


@dataclass(frozen=True)
class Inputs:
    scratch: Path
    tweets: int
    archive: Path | None
    posts: tuple[Path, ...]
    student: Path | None = None

    def fresh(self, name: str = "out") -> Path:
        shutil.rmtree(self.scratch / name, ignore_errors=True)
        return self.scratch / name

    def generated(self, tweets: int, files: int, slim: bool = False) -> list[Path]:
        folder = self.scratch / f"raw-{tweets}-{files}-{slim}"
        if not folder.exists():
            write_archive(folder, tweets, files, slim=slim, vocab=vocabulary_file(None))
        return sorted(folder.iterdir())

    def large_archive(self) -> list[Path]:
        return self.generated(self.tweets, 8)

    def archives(self) -> dict[str, list[Path]]:
        real = {"real": sorted(self.archive.iterdir())} if self.archive else {}
        return {"generated": self.large_archive()} | real

    def texts(self) -> dict[str, list[str]]:
        """The posts by their kind, in a random order. Retweets, being repeats, are left out."""
        files = self.posts or self.generated(self.tweets // 3, 1, slim=True)
        texts = [t for file in files for batch in ctprep.read_posts(file) for t in batch.texts]
        random.Random(0).shuffle(texts)
        kinds = {kind: [] for kind in ("posts", "emoji-heavy", "non-Latin", "long")}
        for text in texts:
            if not text.startswith("RT @"):
                kinds[_kind(text)].append(text)
        return {kind: own for kind, own in kinds.items() if len(own) >= FEWEST_POSTS}

    def students(self) -> dict[str, Path]:
        """The one that was given, or else two with random weights, which take the same time."""
        if self.student:
            return {ctprep.Tokenizer(self.student).kind: self.student}
        write_student = runpy.run_path(str(ROOT / "tests/students.py"))["write_student"]
        for name, vocab in STUDENT_TOKENS.items():
            if not (self.scratch / name).exists():
                write_student(self.scratch / name, vocab, shape=STUDENT_SHAPE)
        return {name: self.scratch / name for name in STUDENT_TOKENS}

    def corpora(self) -> dict[str, Path]:
        sources = {"generated": self.generated(self.tweets, 2, slim=True), "real": self.posts}
        for name, files in sources.items():
            if files:
                ctprep.build_corpus(files, self.scratch / name, no_keywords=name == "real")
        return {name: self.scratch / name for name, files in sources.items() if files}


def _kind(text: str) -> str:
    if len(text) > 500:
        return "long"
    if sum("\U0001f1e6" <= c <= "\U0001faff" or "☀" <= c <= "➿" for c in text) >= 3:
        return "emoji-heavy"
    return "non-Latin" if sum(c > "ɏ" and c.isalpha() for c in text) > len(text) / 4 else "posts"
