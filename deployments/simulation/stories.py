"""The words of simulated articles. Verbs and adjectives carry the tone, and two nouns the topics."""

from collections.abc import Sequence

VERBS = {
    -1: ("plunged", "slumped", "tumbled", "collapsed", "weakened", "sank"),
    0: ("held", "steadied", "stayed", "continued", "settled", "remained"),
    1: ("surged", "soared", "climbed", "improved", "jumped", "rallied"),
}
ADJECTIVES = {
    -1: ("weak", "poor", "disappointing", "terrible", "grim", "troubling"),
    0: ("routine", "ordinary", "typical", "quiet", "normal", "average"),
    1: ("strong", "excellent", "impressive", "outstanding", "great", "encouraging"),
}
TONE_OF_WORD = {word: tone for words in (VERBS, ADJECTIVES) for tone in words for word in words[tone]}
WORDS = tuple(TONE_OF_WORD)

HEADLINES = (
    "{ticker} {product} {measure} {verb} in {adjective} {period} for {region}",
    "{ticker} posts {adjective} {period} as {product} {measure} {verb} in {region}",
    "{region}: {ticker} {product} {measure} {verb} in {adjective} {period}",
    "{ticker} says {product} {measure} {verb} on {adjective} demand in {region}",
    "Why {ticker} {product} {measure} {verb} after {adjective} {period} in {region}",
)
SUMMARIES = (
    "{observers} called the {period} {remark} after {measure} {outcome} at {count} sites.",
    "{observers} said {measure} {outcome} across {count} markets, and see {remark} results ahead.",
    "A survey of {count} customers shows that {measure} {outcome}, with {remark} prospects.",
    "{observers} expect {remark} figures, since {product} {measure} {outcome} in {count} cities.",
)
TOPIC_OF_WORD = {
    "product": {
        **dict.fromkeys(("cloud", "software", "media", "chip"), "technology"),
        **dict.fromkeys(("retail", "food"), "retail_wholesale"),
        **dict.fromkeys(("freight", "battery"), "energy_transportation"),
        **dict.fromkeys(("engine", "steel"), "manufacturing"),
    },
    "measure": {
        **dict.fromkeys(("margins", "profits", "earnings", "revenues"), "earnings"),
        **dict.fromkeys(("sales", "orders", "shipments", "bookings"), "economy_macro"),
    },
}
NEUTRAL_WORDS = {
    **{slot: tuple(words) for slot, words in TOPIC_OF_WORD.items()},
    "region": ("Europe", "Asia", "Canada", "Brazil", "India", "Japan", "Mexico", "Africa", "Texas", "Australia"),
    "period": ("quarter", "month", "week", "season", "year"),
    "observers": ("Analysts", "Investors", "Suppliers", "Managers", "Traders", "Lenders"),
    "count": tuple(str(count) for count in range(2, 100)),
}
CHOICES = {
    tone: {"headline": HEADLINES, "summary": SUMMARIES, **NEUTRAL_WORDS}
    | {"verb": VERBS[tone], "outcome": VERBS[tone], "adjective": ADJECTIVES[tone], "remark": ADJECTIVES[tone]}
    for tone in VERBS
}
SLOTS = list(CHOICES[0])
CHOICE_COUNTS = [len(options) for options in CHOICES[0].values()]


def write_story(ticker: str, tone: int, picks: Sequence[int]) -> tuple[str, str]:
    """A headline and a summary. `picks` holds one number below each of `CHOICE_COUNTS`."""
    words = {slot: options[pick] for (slot, options), pick in zip(CHOICES[tone].items(), picks, strict=True)}
    words["ticker"] = ticker
    return words["headline"].format_map(words), words["summary"].format_map(words)
