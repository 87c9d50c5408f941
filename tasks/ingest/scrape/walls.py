"""Tells an article from what sites show in its place, in English, German and Chinese.

A wall speaks to the reader ("subscribe to continue", "we use cookies"); an article speaks about such things, or quotes
them. Lengths are in UTF-8 bytes, in which a Chinese text is about as long as its translation.
"""

import re

from lxml.html import HtmlElement

from tasks.ingest.scrape.status import NoBodyError, Status

MIN_ARTICLE_BYTES = 200
MAX_TEASER_BYTES = 1500


def _any_of(*phrases: str) -> re.Pattern[str]:
    return re.compile("|".join(phrases), re.IGNORECASE)


PAYWALL = _any_of(
    r"\b(subscribe|register|(sign|log) ?(in|up)|create an? (free )?account|upgrade|become a (member|subscriber))\b"
    r"[^.]{0,40} to (continue|keep reading|unlock|(read|access|view) (this|the (full|rest|entire)|on))",
    r"\b(continue|keep) reading\b[^.]{0,60}\b(subscri|(sign|log) ?(in|up)|register|trial)",
    r"\bto (read|access|view) (this|the (full|rest))\b[^.]{0,60}\b(subscri|(sign|log) ?(in|up)|register)",
    r"\bthis (article|story|content) is [^.]{0,40}\b(subscribers|members)\b|\bunlock this (article|story)",
    r"\byou('ve|\u2019ve| have) (reached|read|used) [^.]{0,40}\b(limit|free (articles|stories))",
    r"\bum [^.]{0,40}weiter ?zu ?lesen|\b(jetzt|kostenlos|gratis) weiterlesen|\bweiterlesen mit\b",
    r"\blesen sie (diesen|den (ganzen|vollständigen)) artikel mit\b",
    r"\bdiese[rn]? (artikel|inhalt|beitrag) [^.]{0,50}abonnent|\bsie (möchten|wollen) [^.]{0,30}weiterlesen",
    r"(订阅|訂閱|登录|登入|付费|付費|开通|购买)[^。]{0,12}(继续阅读|繼續閱讀|阅读全文|閱讀全文|查看全文|解锁全文)",
    r"本文[^。]{0,12}(付费|付費|会员专享|订阅用户|訂戶)",
)
ALREADY_PAYING = _any_of(r"already (a subscriber|subscribed)\?", r"(bereits|schon) abonnent(in)?\?")
MARKED_AS_PAID = _any_of(r'"isAccessibleForFree"\s*:\s*"?false')
CONSENT = _any_of(
    r"\b(we|this (web)?site|our (web)?site|our partners)\b[^.]{0,60}\b(uses?|stores?)\b[^.]{0,40}\bcookies",
    r"\bwe (value|care about|respect) your privacy|\bwe and our [^.]{0,20}partners|\bbefore you continue to\b",
    r"\byou\b[^.]{0,60}\b(cookies|your consent|accept all|reject all|privacy (settings|choices))",
    r"\bstore and/or access information on a device|\bspeichern von oder zugriff auf informationen auf einem",
    r"\b(wir|diese (web)?seite|diese website)\b[^.]{0,60}\bcookies|\bwir und unsere [^.]{0,20}partner",
    r"\bihre (einwilligung|zustimmung) [^.]{0,40}(jederzeit|widerrufen)|\bmit werbung (und tracking|weiterlesen)",
    r"(我们|我們|本网站|本網站|本站)[^。]{0,20}cookie|您[^。]{0,20}(同意|接受)[^。]{0,20}(cookie|隐私|隱私)",
)
BOT_CHECK = _any_of(
    r"\byou('re|\u2019re| are) (not a (ro)?bot|(a )?human)|\bare you a (robot|human)|\bchecking your browser",
    r"\bunusual (traffic|activity) from your|\bsecurity of your connection|\byou (have been blocked|were a bot)",
    r"\bsie (kein roboter|ein mensch) sind|\bihr browser wird (über|ge)prüft",
    r"(请|請)[^。]{0,8}(完成[^。]{0,4}(验证|驗證)|输入验证码|拖动滑块)|您[^。]{0,6}(不是机器人|是真人|访问过于频繁)",
)
NO_PAGE = _any_of(
    r"\b(please|you need to) (enable|turn on) javascript|\bpage (you [^.]{0,30})?(not|cannot be|could not be) found",
    r"\baktivieren sie javascript|\bseite (wurde )?(leider )?nicht gefunden",
    r"(启用|开启) ?javascript|页面不存在",
)
NOTICES = (
    (PAYWALL, Status.PAYWALL, "asks the reader to subscribe or sign in"),
    (ALREADY_PAYING, Status.PAYWALL, "asks the reader to subscribe or sign in"),
    (BOT_CHECK, Status.CONSENT, "bot check"),
    (CONSENT, Status.CONSENT, "cookie wall"),
    (NO_PAGE, Status.EMPTY, "error page"),
)
QUOTATION = re.compile(r'["“„«»「][^"“”«»」\n]*["“”«»」]')
SHOWN_TEXT = (
    "//text()[not(ancestor::script or ancestor::style or ancestor::template or ancestor::nav or ancestor::footer)]"
)


def past_walls(text: str, page: HtmlElement) -> str:
    """The extracted `text` without notices at its start and end. Raises if it is no article."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    prose = [index for index, line in enumerate(lines) if not any(_says(notice[0], line) for notice in NOTICES)]
    size = sum(len(lines[index].encode()) for index in prose)
    is_article = size >= max(MIN_ARTICLE_BYTES, len(text.encode()) / 2)
    if not is_article or size <= MAX_TEASER_BYTES:
        shown = " ".join(" ".join(page.xpath(SHOWN_TEXT)).split())  # The extractors often drop the notice itself.
        if _says(PAYWALL, shown) or _is_marked_as_paid(page) or _says(ALREADY_PAYING, text):
            raise NoBodyError(Status.PAYWALL, "only a teaser is shown")
        if not is_article:
            raise _why_no_article(shown)
    return "\n\n".join(lines[prose[0] : prose[-1] + 1])


def _why_no_article(shown: str) -> NoBodyError:
    reasons = (NoBodyError(status, detail) for phrases, status, detail in NOTICES if _says(phrases, shown))
    return next(reasons, NoBodyError(Status.EMPTY, "too little text"))


def _says(phrases: re.Pattern[str], text: str) -> bool:
    return bool(phrases.search(QUOTATION.sub("", text)))


def _is_marked_as_paid(page: HtmlElement) -> bool:
    """By schema.org's markup, with which publishers declare a paywall to search engines."""
    return any(map(MARKED_AS_PAID.search, page.xpath("//script[@type='application/ld+json']/text()")))
