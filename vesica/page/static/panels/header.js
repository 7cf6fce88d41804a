// The top line and the tab's title: whose bed this is, the link, the battery and the time.

import { URGENCY, beds } from "../beds.js";
import { openWears } from "../dialogs/wears.js";
import { $, html, show, svg } from "../dom.js";
import { MARKS, age, clock, rounded } from "../words.js";

export function drawHeader(bed) {
  const covered = bed ? [bed] : [...beds.values()];
  const title = bed?.name ?? (beds.size ? "Ward" : "Vesica");
  const simulated = covered.some((each) => each.told.status.simulated);
  show($("title"), title);
  $("simulated").hidden = !simulated;
  $("person").hidden = !bed?.scene.has_person;
  $("to-ward").hidden = !bed || beds.size < 2;
  const tab = [alarmOf([...beds.values()]), bed?.volume && `${rounded(bed.volume.volume_ml)} mL`, title];
  const tabTitle = [...tab, simulated && "simulated"].filter(Boolean).join(" · ");
  if (document.title !== tabTitle) document.title = tabTitle;
  if (!bed) return show($("health"), beds.size ? summary(covered) : "");
  show($("person"), personOf(bed));
  $("person").onclick = () => openWears(bed);
  drawHealth(bed);
  drawWardLink(bed);
}

export function personOf({ wear }) {
  if (!wear) return "Start a wear";
  const name = wear.person || "Not named";
  return wear.unconfirmed_since_s ? `${name} (not confirmed)` : name;
}

const loudest = (some) => some.map((bed) => bed.alarms.sounding).filter(Boolean).sort((a, b) => URGENCY[b] - URGENCY[a]);

const alarmOf = (some) => (some.some((bed) => bed.lost) ? "NO CONNECTION" : MARKS[loudest(some)[0]]);

function summary(all) {
  if (all.every((bed) => bed.lost)) return `${all.length} beds`;
  return `${all.length} beds, ${all.filter((bed) => bed.lost || bed.alarms.active.length).length} with an alarm`;
}

function drawWardLink(bed) {
  const calling = loudest([...beds.values()].filter((other) => other !== bed));
  $("to-ward").className = calling.length ? `button ringing ${calling[0]}` : "button";
  show($("to-ward"), calling.length ? `‹ Ward: ${calling.length} calling ${MARKS[calling[0]]}` : "‹ Ward");
}

function drawHealth(bed) {
  const { connected, last_frame_s, battery_percent } = bed.scanner;
  const since = last_frame_s ? `, last frame ${age(bed.now_s - last_frame_s)} ago` : "";
  const scanner = bed.lost ? "○ Scanner unknown" : connected ? "● Scanner live" : `○ No scanner${since}`;
  const percent = bed.lost ? null : battery_percent;
  const time = bed.lost ? "––:––" : clock(bed.now_s);
  show($("health"), [scanner, percent, time], () => [
    html("span", {}, scanner),
    percent !== null && html("span", {}, battery(percent), `${Math.round(percent)}%`),
    html("time", {}, time),
  ]);
}

const battery = (percent) =>
  svg(
    "svg",
    { class: "battery", viewBox: "0 0 24 12", role: "img", "aria-label": "Battery" },
    svg("path", { d: "M2.5 .5h17a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2h-17a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2zM23.5 4v4" }),
    svg("rect", { x: 2.5, y: 2.5, width: 0.17 * percent, height: 7 }),
  );
