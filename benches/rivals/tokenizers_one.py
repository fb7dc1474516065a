"""Times `tokenizers` 1.x, which cannot share a process with the release that transformers needs.

`make bench` installs it in a folder of its own. This prints the CPU time and the ids.
"""

import json
import sys
from pathlib import Path

from benches.timing import call


def main(model: str, warm: str, timed: str) -> None:
    sys.path.insert(0, str(Path(sys.prefix, "tokenizers-1")))
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(model).compile()
    before, texts = (json.loads(Path(path).read_text()) for path in (warm, timed))
    tokenizer.encode_batch(before, add_special_tokens=False)
    seconds, encodings = call(lambda: tokenizer.encode_batch(texts, add_special_tokens=False))
    json.dump([seconds, [list(encoding.ids) for encoding in encodings]], sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
