// The belt as someone facing the wearer sees it, alone and on the body in the fitting guide.

import { open } from "../dialogs/forms.js";
import { $, show, svg } from "../dom.js";
import { explain, rounded } from "../words.js";

const RADIUS_MM = 11.5;
const POOR_OHM = 3000; // a contact includes the tissue under it, so 300 to 2,000 is usual

export function drawBelt(bed) {
  const places = bed.scene.electrodes_mm;
  const reading = bed.live("reading");
  const states = places.map((_, index) => stateOf(reading, index));
  const summary = summarise(states);
  show($("contact"), summary);
  show($("belt"), [places, states], () => picture(places, states));
  $("open-guide").onclick = () => open($("guide-dialog"));
  if (!$("guide-dialog").open) return;
  const ohms = reading?.contact_ohm.map((ohm) => ohm && (ohm / 1000).toFixed(1));
  const [x, z] = places[0];
  const row = places.some((place) => place[1] > z) ? "lower " : "";
  show($("guide-height"), `${Math.min(...places.map((place) => place[1])) / 10} cm`);
  show($("guide-side"), `electrode 0 is on their ${row}${x < 0 ? "right" : "left"}`);
  show($("guide-belt"), [places, states, ohms], () => pictureOnBody(places, states, ohms));
  const outcome = bed.volume ? `✓ Reading ${rounded(bed.volume.volume_ml)} mL` : explain(bed.reason)[0];
  show($("guide-state"), `${summary}. ${outcome}.`);
}

function stateOf(reading, index) {
  const ohm = reading?.contact_ohm[index];
  if (ohm === undefined) return "unknown";
  if (ohm === null || reading.electrodes_off.includes(index) || reading.reason === "belt_off") return "off";
  return ohm > POOR_OHM ? "poor" : "good";
}

function summarise(states) {
  const numbers = (state) => states.flatMap((each, index) => (each === state ? [index] : []));
  const [off, poor] = [numbers("off"), numbers("poor")];
  if (states.includes("unknown")) return "Contact unknown";
  if (off.length > 3) return `${off.length} of ${states.length} off`;
  const faults = [off.length && `Off: ${off.join(", ")}`, poor.length && `Poor: ${poor.length > 3 ? "several" : poor.join(", ")}`];
  return faults.filter(Boolean).join(". ") || `All ${states.length} in contact`;
}

function bounds(places) {
  const [xs, zs] = [places.map((place) => place[0]), places.map((place) => place[1])];
  const [left, top] = [Math.min(...xs) - 19, -Math.max(...zs) - 17];
  return { x: left, y: top, width: Math.max(...xs) + 19 - left, height: 17 - Math.min(...zs) - top };
}

/** Shape tells the states apart: a disc is good, a broken ring poor, and a struck square off. */
const electrodes = (places, states) =>
  places.map(([x, z], index) =>
    svg(
      "g",
      { class: `electrode ${states[index]}`, transform: `translate(${x} ${-z})`, role: "img", "aria-label": `Electrode ${index}: ${states[index]}` },
      states[index] === "off"
        ? [svg("path", { d: "M-14-14L14 14M14-14L-14 14" }), svg("rect", { x: -10, y: -10, width: 20, height: 20, rx: 2 })]
        : svg("circle", { r: RADIUS_MM }),
      svg("text", { y: 4 }, index),
    ),
  );

function picture(places, states) {
  const band = bounds(places);
  const middle = band.y + band.height / 2 + 4;
  return svg(
    "svg",
    { class: "belt", viewBox: `${band.x - 42} ${band.y} ${band.width + 84} ${band.height}` },
    svg("rect", { class: "strap", ...band, rx: 14 }),
    svg("text", { x: band.x - 21, y: middle }, "Right"),
    svg("text", { x: band.x + band.width + 21, y: middle }, "Left"),
    electrodes(places, states),
  );
}

function pictureOnBody(places, states, ohms) {
  const band = bounds(places);
  return svg(
    "svg",
    { class: "belt", viewBox: "-180 -200 360 290" },
    svg("path", { class: "body", d: "M-138-200C-128-150-166-90-168-10Q-169 40-162 90H-14Q0 52 14 90H162Q169 40 168-10C166-90 128-150 138-200Z" }),
    svg("path", { class: "midline", d: "M0-138V0" }),
    svg("ellipse", { class: "landmark", cy: -150, rx: 4, ry: 6 }),
    svg("path", { class: "landmark", d: "M-64 9Q0 1 64 9Q58 24 40 27Q0 19-40 27Q-58 24-64 9Z" }),
    svg("rect", { class: "strap", x: -166, width: 332, y: band.y, height: band.height + 5, rx: 5 }),
    svg("text", { y: -164 }, "Navel"),
    svg("text", { y: 42 }, "Pubic bone"),
    svg("text", { x: -108, y: band.y - 10 }, "Their right"),
    svg("text", { x: 108, y: band.y - 10 }, "Their left"),
    electrodes(places, states),
    places.map(([x, z], index) => states[index] !== "off" && ohms?.[index] && svg("text", { class: "ohm", x, y: 20 - z }, ohms[index])),
    ohms && svg("text", { class: "ohm", x: band.x - 8, y: band.y + band.height + 3 }, "kΩ"),
  );
}
