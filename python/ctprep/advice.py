"""What a corpus's funnel shows that its maker may not have meant."""

from collections.abc import Mapping
from typing import Any

from ctprep.options import DEFAULTS


def notes(corpus: Mapping[str, Any]) -> list[str]:
    """A sentence for each default that dropped most of the posts that it saw, and for a language
    that could not be detected."""
    options, statistics, defaults = corpus["options"], corpus["statistics"], DEFAULTS["corpus"]
    dropped = corpus["counts"]["dropped"]
    # Older manifests have neither this count nor the list below.
    detected = corpus["counts"].get("detected_language", 0)
    posts = sum(statistics["languages"].values())
    before_keywords = posts - (dropped["language"] - detected) - dropped["date"]
    before_detection = before_keywords - dropped["keyword"] - dropped["empty"]

    found = []
    is_most = 2 * dropped["language"] > posts or 2 * detected > before_detection
    if is_most and options["lang"] == defaults["lang"]:
        found.append(
            f"The default language ({', '.join(options['lang'])}) dropped "
            f"{dropped['language']:,} posts, most of those that it judged. "
            "Name yours with --lang, or pass --lang any."
        )
    if 2 * dropped["keyword"] > before_keywords and options["keywords"] == defaults["keywords"]:
        found.append(
            f"The default keywords, which are about COVID-19, dropped {dropped['keyword']:,} of "
            f"{before_keywords:,} posts. Name your topic's with --keywords, or pass --no-keywords."
        )
    unknown, unmarked = (
        statistics.get("undetectable_languages"),
        statistics["languages"].get("none"),
    )
    if unknown and unmarked:
        found.append(
            f"The language detector does not know {', '.join(unknown)}, so --lang dropped none of "
            f"the {unmarked:,} posts that have no language field."
        )
    return found
