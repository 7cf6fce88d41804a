// Slices through the map. Brightness is probability, and a line follows 50%.

import { $, html, show } from "../dom.js";
import { explain } from "../words.js";

const PIXELS_ACROSS = 150;
const SIDES = ["left", "top", "right"];

let painted = {};

export function drawSlices(bed) {
  const slices = bed.told.map?.slices ?? [];
  const frames = slices.map(({ percent, ...frame }) => frame);
  show($("slices"), [bed.name, frames], () => frames.map(figure));
  const live = bed.live("map");
  const why = !bed.scene.has_person && !live?.slices[0].percent ? explain(bed.reason)[0] : "";
  show($("map-title"), bed.scene.has_person ? "Bladder map" : `Map of ${bed.scene.name}${why && `: ${why}`}`);
  const canvases = $("slices").querySelectorAll("canvas");
  const now = { live, theme: document.documentElement.dataset.theme, canvas: canvases[0] };
  if (document.hidden || Object.keys(now).every((key) => now[key] === painted[key])) return;
  painted = now;
  const colours = ["--well", "--accent", "--text"].map(colour);
  canvases.forEach((canvas, index) => paint(canvas, live?.slices[index].percent, colours));
}

function figure({ title, sides, shape: [rows, columns], spacing_mm }, index, all) {
  const ruler = index === all.length - 1 && html("span", { class: "ruler" }, "5 cm");
  if (ruler) ruler.style.width = `${(100 * 50) / (columns * spacing_mm)}%`;
  const scale = Math.ceil(PIXELS_ACROSS / columns) * (rows > 25 ? 3 : 1);
  const label = `${title}. ${sides.map((side, index) => `${SIDES[index]}: ${side}`).join(", ")}`;
  return html(
    "figure",
    {},
    html(
      "div",
      {},
      html("canvas", { width: columns * scale, height: rows * scale, role: "img", "aria-label": label }),
      sides.map((side, index) => html("span", { class: SIDES[index] }, side)),
      ruler,
    ),
    html("figcaption", {}, title),
  );
}

function colour(name) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  return [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));
}

function paint(canvas, percent, [ground, ink, outline]) {
  const { width, height } = canvas;
  const context = canvas.getContext("2d");
  canvas.className = percent ? "" : "absent";
  if (!percent) return context.clearRect(0, 0, width, height);
  const scale = height / percent.length;
  const values = enlarge(percent, scale);
  const image = context.createImageData(width, height);
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++, at++) {
      const value = values[at];
      const slope = Math.hypot(values[x ? at - 1 : at] - value, values[y ? at - width : at] - value);
      const edge = slope ? Math.max(0, 1 - Math.abs(value - 50) / (1.2 * slope)) : 0;
      for (let channel = 0; channel < 3; channel++) {
        const shade = ground[channel] + ((ink[channel] - ground[channel]) * value) / 100;
        image.data[4 * at + channel] = shade + (outline[channel] - shade) * edge;
      }
      image.data[4 * at + 3] = percent[Math.floor(y / scale)][Math.floor(x / scale)] < 0 ? 0 : 255;
    }
  }
  context.putImageData(image, 0, 0);
}

/** A quadratic spline: round where the elements are square, and never outside 0 to 100. */
function enlarge(percent, scale) {
  const stretch = (row) =>
    Array.from({ length: row.length * scale }, (_, pixel) => {
      const [cell, part] = [Math.floor(pixel / scale), ((pixel % scale) + 0.5) / scale];
      const [before, after] = [(1 - part) ** 2 / 2, part ** 2 / 2];
      return before * (row[cell - 1] ?? row[cell]) + (1 - before - after) * row[cell] + after * (row[cell + 1] ?? row[cell]);
    });
  const wide = percent.map((row) => stretch(row.map((value) => Math.max(0, value))));
  const width = wide[0].length;
  const values = new Float32Array(width * percent.length * scale);
  for (let x = 0; x < width; x++) {
    stretch(wide.map((row) => row[x])).forEach((value, y) => (values[y * width + x] = value));
  }
  return values;
}
