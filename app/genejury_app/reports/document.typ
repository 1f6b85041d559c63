// Typesets the XHTML of templates/document.html. It knows the elements and classes that the templates use.

#let ink = rgb("#17212b")
#let muted = rgb("#55616e")
#let rule = 0.4pt + rgb("#d5dbe1")
#let tones = (
  good: (rgb("#0b5d57"), rgb("#e4f4f1")),
  caution: (rgb("#7a4a00"), rgb("#fdf3dc")),
  strange: (rgb("#5b3a9b"), rgb("#f1ecfb")),
  bad: (rgb("#a12622"), rgb("#fdecea")),
  plain: (rgb("#3d4854"), rgb("#eef1f4")),
)

#let classes(node) = node.attrs.at("class", default: "").split()
#let tone(node) = tones.at(classes(node).find(name => name in tones))
#let elements(node, ..tags) = node.children.filter(child => (
  type(child) == dictionary and (tags.pos() == () or child.tag in tags.pos())
))
#let child(node, tag) = elements(node, tag).first()

#let root = xml(bytes(sys.inputs.document)).find(node => type(node) == dictionary and node.tag == "html")
#let body = child(root, "body")
#let one-page = "one-page" in classes(body)
#let figure-height = if one-page { 21em } else { auto } // In em, it shrinks with the type.

#let convert(node) = {
  if type(node) == str { return node.replace(regex("[ \t\r\n]+"), " ") }
  let has(name) = name in classes(node)
  let inner(parent) = {
    let parts = parent.children.map(convert)
    if parts != () and type(parts.first()) == str { parts.first() = parts.first().trim(at: start) }
    if parts != () and type(parts.last()) == str { parts.last() = parts.last().trim(at: end) }
    parts.filter(part => part != "").map(part => if part == " " [ ] else [#part]).sum(default: [])
  }
  let styled(parent) = {
    set text(fill: muted) if "muted" in classes(parent)
    set text(size: 0.88em) if "small" in classes(parent)
    inner(parent)
  }
  let cell(parent) = table.cell(
    align: if "number" in classes(parent) { right } else if "centred" in classes(parent) { center } else { left },
    breakable: false,
    fill: if classes(parent).any(name => name in tones) { tone(parent).last() },
    styled(parent),
  )
  let tag = node.tag

  if tag in ("h1", "h2", "h3") {
    heading(level: int(tag.last()), inner(node))
  } else if has("typed") {
    block(node.children.join())
  } else if tag == "p" {
    block(if has("headline") { text(2em, weight: "bold", inner(node)) } else { styled(node) })
  } else if tag == "strong" {
    strong(inner(node))
  } else if tag == "ul" {
    list(..elements(node).map(inner))
  } else if tag == "dl" {
    let pair(item) = [#text(0.85em, fill: muted, inner(child(item, "dt"))) \ #styled(child(item, "dd"))]
    let cells = elements(node).map(item => grid.cell(colspan: if "wide" in classes(item) { 2 } else { 1 }, pair(item)))
    grid(columns: (1fr,) * 4, gutter: 1em, ..cells)
  } else if tag == "table" {
    let head = elements(child(child(node, "thead"), "tr"))
    set text(size: calc.min(0.85, 22 / head.len()) * 1em) if has("matrix") and head.len() > 8
    table(
      columns: head.map(th => if "most" in classes(th) { 3fr } else if "grow" in classes(th) { 1fr } else { auto }),
      table.header(..head.map(cell)),
      ..elements(child(node, "tbody")).map(row => elements(row).map(cell)).flatten(),
    )
  } else if tag == "svg" {
    let share = float(child(node, "rect").attrs.width.trim("%")) * 1%
    let filled = rect(width: share, height: 100%, fill: tone(node).first(), inset: 0pt)
    box(width: 4em, height: 0.6em, fill: rgb("#e3e8ed"), align(left, filled))
  } else if tag == "img" {
    let svg = bytes(sys.inputs.at(node.attrs.src))
    align(center, image(svg, format: "svg", alt: node.attrs.alt, height: figure-height, fit: "contain"))
  } else if has("columns") {
    grid(columns: if has("lopsided") { (2fr, 3fr) } else { elements(node).map(_ => 1fr) }, gutter: 2.2em, ..elements(node).map(convert))
  } else if has("notice") or has("verdict") {
    let (line, fill) = tone(node)
    show strong: set text(fill: line)
    set block(spacing: 0.9em)
    let below = if has("verdict") { 1.9em } else { 0.9em }
    block(width: 100%, below: below, fill: fill, stroke: (left: 2.5pt + line), inset: (x: 1.1em, y: 0.85em), inner(node))
  } else if has("tag") {
    let (line, fill) = tone(node)
    box(fill: fill, inset: (x: 0.35em), outset: (y: 0.25em), radius: 2pt, text(fill: line, inner(node)))
  } else if tag == "span" {
    styled(node)
  } else {
    block(width: 100%, breakable: tag != "figure" and not has("whole"), above: if tag == "section" { 1.9em } else { 1em }, styled(node))
  }
}

#set document(title: child(child(root, "head"), "title").children.join(), author: "GeneJury")
#set text(font: json(bytes(sys.inputs.fonts)), fallback: false, size: 8.5pt, fill: ink, lang: "en", ligatures: false)
#set par(leading: 0.55em)
#set block(spacing: 0.9em)
#set page(
  paper: "a4",
  margin: (x: 16mm, top: 15mm, bottom: 22mm),
  footer: context text(6.5pt, fill: muted, grid(
    columns: (1fr, auto),
    gutter: 2em,
    convert(child(child(body, "footer"), "p")),
    counter(page).display((number, total) => [Page #number of #total], both: true),
  )),
)
#set table(stroke: (_, _) => (bottom: rule), inset: (x: 0.45em, y: 0.45em))
#show table.cell.where(y: 0): set text(size: 0.88em, fill: muted)
#show heading.where(level: 1): set text(size: 1.2em)
#show heading.where(level: 2): set text(size: 0.92em)
#show heading: set block(above: 1.5em, below: 0.7em)
// A long name with no space in it must still wrap.
#show regex("\S{26,}"): word => word.text.clusters().chunks(6).map(part => box(part.join())).join()

#let main = convert(child(body, "main"))
#if one-page {
  // The largest type that fits. Past the smallest, a second page is better than a report that nobody can read.
  layout(room => {
    let fits(size) = measure(block(width: room.width, text(size, main))).height <= room.height
    text((8.5pt, 8pt, 7.5pt, 7pt, 6.5pt).find(size => size == 6.5pt or fits(size)), main)
  })
} else { main }
