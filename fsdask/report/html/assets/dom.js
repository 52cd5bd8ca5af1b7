// Elements are only ever built from text nodes and attributes, so users' names cannot be markup.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const tip = (text) => svg("title", {}, text);

const pen = document.createElement("canvas").getContext("2d");
pen.font = `bold 12px ${getComputedStyle(document.body).fontFamily}`;
const widest = (texts) => Math.max(0, ...texts.map((text) => pen.measureText(text).width));

// Cut in the middle, since the labels of a grid differ at their ends.
function shortened(text, room) {
  const letters = [...text];
  let shown = text;
  for (let half = letters.length >> 1; half > 1 && widest([shown]) > room; half--) {
    shown = [...letters.slice(0, half - 1), "…", ...letters.slice(-half)].join("");
  }
  return shown;
}

const MARKERS = {
  o: "M-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
  s: "M-.9-.9h1.8v1.8h-1.8z",
  "^": "M0-1.25L1.2.9H-1.2z",
  D: "M0-1.3L1.3 0 0 1.3-1.3 0z",
  v: "M0 1.25L1.2-.9H-1.2z",
};

function marker([colour, shape], x, y, radius, text) {
  const transform = `translate(${x} ${y}) scale(${radius})`;
  return svg("path", { d: MARKERS[shape], fill: colour, transform }, text && tip(text));
}

function stroke(points, [colour, , dashes], width, more = {}) {
  return svg("polyline", {
    points: points.join(" "),
    fill: "none",
    stroke: colour,
    "stroke-width": width,
    "stroke-linejoin": "round",
    "stroke-dasharray": dashes.map((length) => length * width).join(" ") || null,
    ...more,
  });
}
