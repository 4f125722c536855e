"""The report: one HTML file, with no script and no reference to anything outside it.

It is built as a tree, whose serialiser escapes all text, so no name can become markup.
"""

import math
import re
from collections.abc import Iterable, Sequence
from xml.etree.ElementTree import Element, tostring

from feedline._cli.doctor.examination import Findings
from feedline._cli.doctor.sections import Section, describe
from feedline._cli.doctor.verdict import Verdict

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
:root { color-scheme: light dark; --bar: #3b7dd8; --short: #d9622b; --faint: #8884 }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 52rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin: 0 }
h2 { font-size: 1.1rem; margin: 1.8rem 0 0 }
p { margin: .3rem 0 .6rem }
code { white-space: pre-wrap; overflow-wrap: anywhere; unicode-bidi: isolate }
.verdict { border-left: 5px solid var(--bar); background: #8881; padding: .6rem 1rem }
.verdict.no { border-color: var(--short) }
.verdict p { font-size: 1.1rem }
svg { width: 100%; display: block; font-size: 13px; fill: currentColor }
rect { fill: var(--bar) }
rect.short { fill: var(--short) }
line { stroke: currentColor; stroke-dasharray: 4 3 }
table { border-collapse: collapse; width: 100% }
td { border-top: 1px solid var(--faint); padding: .2rem .6rem .2rem 0; vertical-align: top }
"""
# Control characters, and those that would reorder the text around them.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")

_WIDTH = 830
_LABELS = 185  # The room left of the bars.
_BARS = 470
_ROW = 26


def as_page(findings: Findings, sections: list[Section], verdict: Verdict) -> str:
    demand = findings.job.demand
    body = [
        _tag("h1", "Feedline doctor"),
        _tag("p", [_name(findings.path)]),
        _tag("p", describe(findings)),
        _tag(
            "div",
            [_tag("p", verdict.summary), _tag("ul", [_tag("li", c) for c in verdict.changes])],
            class_="verdict no" if verdict.can_feed is False else "verdict",
        ),
        _tag("p", "Bars are in samples a second." + " The dashed line is the step." * (demand > 0)),
    ]
    for section in sections:
        body += [_tag("h2", section.title), _tag("p", section.note)]
        body += [_bar_chart(section, demand)] if section.rows else []
    body += [
        _tag("h2", "Read latency"),
        _tag("p", "How many of the random reads took how long, and the slowest of them."),
        _histogram(findings.storage.latencies_ms),
        _table((name, f"{ms:,.2f}\xa0ms") for name, ms in findings.storage.slowest),
    ]
    if findings.decoding.bad:
        body += [_tag("h2", "Bad samples"), _table(findings.decoding.bad)]
    head = [
        _tag("meta", charset="utf-8"),
        _tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        _tag("meta", name="viewport", content="width=device-width"),
        _tag("link", rel="icon", href="data:,"),  # Or a browser would ask the server for one.
        _tag("title", "Feedline doctor"),
        _tag("style", _STYLE),
    ]
    page = _tag("html", [_tag("head", head), _tag("body", body)], lang="en")
    return f"<!DOCTYPE html>\n{tostring(page, 'unicode', method='html')}\n"


def _tag(tag: str, content: str | Sequence[Element] = (), /, **attributes: object) -> Element:
    element = Element(tag)
    for key, value in attributes.items():
        text = f"{value:.1f}" if isinstance(value, float) else str(value)
        element.set(key.rstrip("_").replace("_", "-"), text)
    if isinstance(content, str):
        element.text = content
    else:
        element.extend(content)
    return element


def _name(name: str) -> Element:
    return _tag("code", _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], name))


def _table(rows: Iterable[tuple[str, str]]) -> Element:
    cells = ([_tag("td", [_name(name)]), _tag("td", remark)] for name, remark in rows)
    return _tag("table", [_tag("tr", row) for row in cells])


def _bar_chart(section: Section, demand: float) -> Element:
    scale = _BARS / max(demand, *(row.rate for row in section.rows))
    height = _ROW * len(section.rows)
    marks = []
    for place, (label, rate, remark) in enumerate(section.rows):
        top, kind = _ROW * place, "short" if rate < 0.95 * demand else "enough"
        marks += [
            _tag("text", label, x=_LABELS - 8, y=top + 17, text_anchor="end"),
            _tag("rect", x=_LABELS, y=top + 4, width=rate * scale, height=18, class_=kind),
            _tag("text", f"{rate:,.0f}", x=_LABELS + _BARS + 62, y=top + 17, text_anchor="end"),
            _tag("text", remark, x=_LABELS + _BARS + 76, y=top + 17, opacity=0.7),
        ]
    if demand:
        x = _LABELS + demand * scale
        marks.append(_tag("line", x1=x, x2=x, y1=0, y2=height))
    return _tag("svg", marks, viewBox=f"0 0 {_WIDTH} {height}")


def _histogram(latencies_ms: list[float]) -> Element:
    """Each bin is twice as wide as the one before."""
    powers = [math.ceil(math.log2(latency)) for latency in latencies_ms]
    bins = range(min(powers), max(powers) + 1)
    counts = [powers.count(power) for power in bins]
    width = min(90.0, _WIDTH / len(bins))
    marks = []
    for place, (power, count) in enumerate(zip(bins, counts, strict=True)):
        left, height = place * width, 100 * count / max(counts)
        centred = {"x": left + width / 2, "text_anchor": "middle"}
        bound = f"{2.0**power:.2g}" if power < 0 else f"{2**power:,}"
        marks += [
            _tag("rect", x=left + 2, y=118 - height, width=width - 4, height=height),
            _tag("text", str(count), y=113 - height, **centred),
            _tag("text", f"≤ {bound} ms", y=134, font_size=11, **centred),
        ]
    return _tag("svg", marks, viewBox=f"0 0 {_WIDTH} 146")
