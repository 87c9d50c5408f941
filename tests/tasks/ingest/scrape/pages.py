"""Invented articles, and a news site's page around them."""

ENGLISH = (
    "Harbour Mills said on Tuesday that its profit for the quarter rose by a fifth, as the price of wheat fell.",
    "The company has been closing its older plants, and it now expects that the savings will be larger than planned.",
    "Analysts had feared that the loss of a large customer would weigh on the results for the rest of the year.",
    "Its shares were up by four percent at the close, which is the most that they have gained in a day since March.",
)
GERMAN = (
    "Die Müller Werke haben im dritten Quartal mehr verdient als erwartet, weil die Preise für Stahl gefallen sind.",
    "Der Vorstand will nun ein weiteres Werk in Köln bauen und dafür rund 300 Millionen € aus der Kasse nehmen.",
    "Die Aktie stieg am Dienstag um vier Prozent und war damit der größte Gewinner unter den Werten des Index.",
)
CHINESE = (
    "海港面粉公司周二表示。由于小麦的价格在今年不断下跌。公司第三季度的利润比上一年同期增长了两成。",
    "该公司一直在关闭老旧的工厂。董事长朱镕德在会上说。由此节省的成本将会高于此前的计划和市场的预期。",
    "分析人士此前担心。失去一家大客户会拖累公司在下半年的业绩。但是公司的股价在收盘时上涨了百分之四。",
)
LONG = tuple(f"In region {number}: {line}" for number in range(5) for line in ENGLISH)


def page(paragraphs=ENGLISH, language="en", head="", after=""):
    text = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f'<!DOCTYPE html><html lang="{language}"><head><title>News</title>{head}</head><body>'
        '<nav><a href="/">Home</a> <a href="/markets">Markets</a> <a href="/join">Subscribe</a></nav>'
        f"<article>{text}</article>{after}<footer>Imprint</footer></body></html>"
    )


def body(paragraphs=ENGLISH):
    return "\n\n".join(paragraphs)
