"""Cards, signs and packaging. Every name and number on them is invented."""

from hldata.synthesis.surfaces.artwork import barcode, ornament, pattern, picture
from hldata.synthesis.surfaces.colours import dark, ground_colour
from hldata.synthesis.surfaces.sheet import Sheet


def _band(sheet: Sheet, top: float, bottom: float) -> None:
    sheet.draw.rectangle(sheet.box(0, top, 1, bottom), ground_colour(sheet.rng, 0.1))


def bank_card(sheet: Sheet) -> None:
    sheet.corner_radius = 0.06
    ornament(sheet, 55)
    text, metal = sheet.font("sans", "mono"), (205, 175, 95) if sheet.rng.random() < 0.6 else (190, 192, 196)
    sheet.line(f"{sheet.name()} Bank", sheet.font("bold", "serif"), 0.115, 0.08, align=int(sheet.rng.integers(2)))
    sheet.draw.rounded_rectangle(sheet.box(0.09, 0.3, 0.23, 0.47), 8, metal, (90, 75, 40), 2)
    sheet.draw.rectangle(sheet.box(0.135, 0.3, 0.185, 0.47), None, (90, 75, 40), 2)
    sheet.line(sheet.digits("0### #### #### ####"), sheet.font("mono"), 0.105, 0.53)  # No issuer starts with 0.
    sheet.line(sheet.date("VALID THRU %m/%y"), text, 0.058, 0.69, (0.3, 0.9))
    sheet.line(f"{sheet.name()} {sheet.name()}".upper(), text, 0.075, 0.82, (0.07, 0.74))
    sheet.draw.regular_polygon((*sheet.box(0.86, 0.85, 0, 0)[:2], sheet.image.height / 11), 6, fill=metal)


def transit_card(sheet: Sheet) -> None:
    sheet.corner_radius = 0.05
    picture(sheet, (0.62, 0.27, 1, 1))
    _band(sheet, 0, 0.27)
    text = sheet.font("sans", "bold")
    sheet.line(f"{sheet.name()} Transit", sheet.font("bold"), 0.14, 0.06)
    zones = f"Zones 1-{sheet.rng.integers(2, 10)}"
    lines = (sheet.phrase(2).title(), zones, f"Until {sheet.date()}", sheet.phrase(3))
    for n, line in enumerate((*lines, sheet.digits("No. ### ### ###"))):
        sheet.line(line, text, 0.075, 0.33 + 0.125 * n, (0.06, 0.6))


def membership_card(sheet: Sheet) -> None:
    sheet.corner_radius = 0.04
    ornament(sheet, 35)
    _band(sheet, 0, 0.22)
    picture(sheet, (0.05, 0.29, 0.3, 0.76), of_a_person=True)
    text = sheet.font("sans", "serif", "mono")
    sheet.line(f"{sheet.name()} {sheet.phrase(1)} Club".upper(), sheet.font("bold"), 0.1, 0.06, align=0.5)
    lines = (f"Name: {sheet.name()} {sheet.name()}", sheet.digits("Member: @@#####"), f"Branch: {sheet.name()}")
    for n, line in enumerate((*lines, sheet.date("Since: %Y"))):
        sheet.line(line, text, 0.07, 0.3 + 0.12 * n, (0.35, 0.96))
    barcode(sheet, (0.35, 0.81, 0.93, 0.94))


def poster(sheet: Sheet) -> None:
    rng = sheet.rng
    ornament(sheet, 45)
    edge = rng.uniform(0.3, 0.55)
    on_left = rng.random() < 0.5
    picture(sheet, (0, 0, edge, 1) if on_left else (1 - edge, 0, 1, 1))
    span = (edge + 0.04, 0.96) if on_left else (0.04, 0.96 - edge)
    title, text, align = sheet.font("bold", "display"), sheet.font("sans", "serif"), rng.integers(2) / 2
    sheet.line(sheet.name().upper(), title, rng.uniform(0.12, 0.2), 0.06, span, align)
    sheet.line(sheet.phrase(2).title(), title, 0.09, 0.28, span, align)
    sheet.paragraphs(text, rng.uniform(0.04, 0.06), (span[0], 0.44, span[1], 0.85))
    sheet.line(f"{sheet.date()} {sheet.time()}", title, 0.07, 0.88, span, align)


def sign(sheet: Sheet) -> None:
    rng = sheet.rng
    sheet.corner_radius = rng.uniform(0, 0.1)
    border = ground_colour(rng, 0.4)
    sheet.draw.rounded_rectangle(sheet.box(0.025, 0.04, 0.975, 0.96), 14, None, border, int(rng.integers(0, 12)))
    font, count = sheet.font("bold", "bold", "serif", "sans", "display"), int(rng.integers(3, 6))
    for n in range(count):
        text = sheet.phrase(2) if n else sheet.name()
        sheet.line(text.upper() if n % 2 else text.title(), font, 0.5 / count, 0.1 + 0.8 * n / count, align=0.5)


def label(sheet: Sheet) -> None:
    rng = sheet.rng
    _band(sheet, 0, 0.25)
    text, size = sheet.font("sans", "serif"), rng.uniform(0.042, 0.06)
    sheet.line(f"{sheet.name()} {sheet.phrase(1)}", sheet.font("bold", "display"), 0.14, 0.055, align=0.5)
    sheet.paragraphs(text, size, (0.07, 0.3, 0.93, 0.72))
    sheet.draw.line(sheet.box(0.07, 0.735, 0.93, 0.735), (90, 90, 90), 2)
    sheet.line(sheet.digits("NET 2#0 g"), sheet.font("bold"), 0.08, 0.77, (0.07, 0.5))
    sheet.line(sheet.digits("Lot @#-####"), text, 0.055, 0.88, (0.07, 0.5))
    barcode(sheet, (0.55, 0.77, 0.93, 0.95))


def packaging(sheet: Sheet) -> None:
    rng = sheet.rng
    pattern(sheet) if rng.random() < 0.5 else picture(sheet, (0, 0, 1, 1))
    left, top = rng.uniform(0.05, 0.45), rng.uniform(0.15, 0.55)
    sheet.draw.rounded_rectangle(sheet.box(left, top, left + 0.5, top + 0.3), 10, ground_colour(rng, 0.3))
    span = (left + 0.03, left + 0.47)
    sheet.line(sheet.name(), sheet.font("bold", "display"), 0.13, top + 0.03, span, 0.5)
    sheet.line(sheet.phrase(3), sheet.font("sans", "serif"), 0.065, top + 0.2, span, 0.5)


def cover(sheet: Sheet) -> None:
    """Of a disc or a book: a picture in a dark case, with its title and credits."""
    rng = sheet.rng
    picture(sheet, (0, 0, 1, 1))
    top = rng.choice([0.05, 0.55])
    sheet.draw.rectangle(sheet.box(0, top, 1, top + 0.4), (*dark(rng), int(rng.integers(170, 256))))
    sheet.draw.rectangle(sheet.box(0, 0, 1, 1), None, (25, 25, 28), round(sheet.image.width * rng.uniform(0, 0.03)))
    title = sheet.phrase(2).upper() if rng.random() < 0.6 else sheet.phrase(2).title()
    sheet.line(title, sheet.font("bold", "display", "serif"), rng.uniform(0.11, 0.16), top + 0.02, align=0.5)
    credits = sheet.font("sans", "serif")
    sheet.line(" ".join(sheet.name() for _ in range(4)).upper(), credits, 0.06, top + 0.21, align=0.5)
    sheet.line(sheet.phrase(6).capitalize(), credits, 0.048, top + 0.3, align=0.5)
