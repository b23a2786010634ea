// The floor plan. Its units are metres, with y negated because SVG's runs down.

class FloorPlan {
  constructor(svg, [x, y, width, height], paths) {
    this.svg = svg;
    this.onZoom = () => {};
    const area = { x, y: -y - height, width, height };
    for (const [name, value] of Object.entries(area)) svg.querySelector("#background").setAttribute(name, value);
    svg.setAttribute("viewBox", Object.values(area).join(" "));
    svg.querySelector("#paths").append(...paths.map((path) => this.shape("polyline", { points: this.points(path) })));
    svg.addEventListener("wheel", (event) => this.zoom(event), { passive: false });
  }

  get metresPerPixel() {
    return 1 / this.svg.getScreenCTM().a;
  }

  at(event) {
    const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [point.x, -point.y];
  }

  pan(from, to) {
    const box = this.svg.viewBox.baseVal;
    box.x -= to[0] - from[0];
    box.y += to[1] - from[1];
  }

  zoom(event) {
    event.preventDefault();
    const box = this.svg.viewBox.baseVal, anchor = this.at(event), factor = event.deltaY > 0 ? 1.2 : 1 / 1.2;
    box.width *= factor;
    box.height *= factor;
    this.pan(anchor, this.at(event));
    this.onZoom();
  }

  draw(items, selected) {
    const pixel = this.metresPerPixel;
    const groups = items.map((item, index) => {
      const group = this.shape("g", { class: classesOf(item, index === selected), "data-index": index });
      const [[x0, y0], [x1, y1]] = item.ends, length = lengthOf(item) || 1;
      const aside = 14 * pixel / length;
      const label = this.shape("text", { x: (x0 + x1) / 2 + (y1 - y0) * aside, y: -(y0 + y1) / 2 + (x1 - x0) * aside, "font-size": 13 * pixel });
      label.textContent = index + 1;
      group.append(this.shape("polygon", { points: this.points(item.isUpright ? item.ends : item.outline) }), label);
      if (index === selected && item.isUpright) {
        group.append(...item.ends.map(([x, y], end) => this.shape("circle", { cx: x, cy: -y, r: 7 * pixel, "data-end": end })));
      }
      return group;
    });
    // The selected one comes last, so that its handles are on top.
    this.svg.querySelector("#surfaces").replaceChildren(...groups.filter((_, i) => i !== selected), ...groups.filter((_, i) => i === selected));
  }

  points(corners) {
    return corners.map(([x, y]) => `${x},${-y}`).join(" ");
  }

  shape(tag, attributes) {
    const element = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  }
}

function lengthOf({ ends: [[x0, y0], [x1, y1]] }) {
  return Math.hypot(x1 - x0, y1 - y0);
}

function classesOf(item, isSelected) {
  return `${statusOf(item)} ${item.kind}${isSelected ? " selected" : ""}`;
}
