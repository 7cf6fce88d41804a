// The alarm bars. Priority shows as one to three marks, and a bar is solid until it is acknowledged.

import { act } from "../dialogs/forms.js";
import { $, html, show } from "../dom.js";
import { MARKS, clock, countdown } from "../words.js";

const LOST = { priority: "medium", message: "No connection to the monitor" };

export function drawAlarms(bed) {
  if (!bed) return show($("alarms"), null);
  const { active, paused_until_s } = bed.alarms;
  const paused = paused_until_s !== null && !bed.lost;
  show($("alarms"), [bed.name, bed.wear?.id, active, paused, bed.lost], () => {
    if (bed.lost) return active.map((alarm) => bar(alarm, `last known, since ${clock(alarm.since_s)}`, false));
    if (!active.length) return html("div", { class: "bar calm" }, words("No alarms"), pauseControls(bed, paused));
    return active.map((alarm, index) =>
      bar(alarm, state(alarm), alarm.acknowledged_s === null, [!index && pauseControls(bed, paused), answers(bed, alarm)]),
    );
  });
  if (paused) show($("pause-left"), `Sound paused ${countdown(paused_until_s - bed.now_s)}`);
}

const reminder = html("p", {});

/** A dialog covers the page, so it repeats whose bed this is and what is wrong there. */
export function drawOnDialog(bed) {
  const dialog = document.querySelector("dialog[open]");
  if (!dialog || !bed) return reminder.remove();
  if (reminder.parentNode !== dialog) dialog.prepend(reminder);
  const alarm = bed.lost ? LOST : bed.alarms.active.find((each) => each.acknowledged_s === null);
  reminder.className = `reminder ${alarm ? `ringing ${alarm.priority}` : ""}`;
  show(reminder, [bed.name, bed.wear?.person, alarm && `${MARKS[alarm.priority]} ${alarm.message}`].filter(Boolean).join(" · "));
}

const words = (title, detail) => html("span", { class: "words" }, html("strong", {}, title), " ", html("span", {}, detail));

function bar(alarm, state, ringing, controls) {
  const [title, ...detail] = alarm.message.split(": ");
  return html(
    "div",
    { class: `bar ${alarm.priority} ${ringing ? "ringing" : ""}`, "data-alarm": alarm.kind },
    html("span", { class: "marks", role: "img", "aria-label": `${alarm.priority} priority` }, MARKS[alarm.priority]),
    words(title, [detail.join(": "), state].filter(Boolean).join(" · ")),
    controls,
  );
}

function state({ kind, since_s, latched, acknowledged_s }) {
  if (acknowledged_s !== null) return `✓ acknowledged at ${clock(acknowledged_s)}`;
  if (!latched) return `since ${clock(since_s)}`;
  return `at ${clock(since_s)}${kind === "high_residual" ? "" : ", not any more"}`; // a residual is still there
}

/** The command names the wear that the button was drawn for, so it cannot reach the next person's. */
function button(bed, label, command, kind) {
  const wear = bed.wear?.id;
  return html("button", { class: kind, click: () => act(bed.name, { wear, ...command }) }, label);
}

function answers(bed, alarm) {
  if (alarm.kind === "confirm_person") {
    return [
      button(bed, "Same person", { command: "confirm_person", same: true }, "main"),
      button(bed, "Someone else", { command: "confirm_person", same: false }, "main"),
    ];
  }
  return alarm.acknowledged_s === null && button(bed, "Acknowledge", { command: "acknowledge", alarm: alarm.kind }, "main");
}

function pauseControls(bed, paused) {
  const pause = (label, minutes) => button(bed, label, { command: "pause", minutes });
  if (!paused) return pause("Pause sound", 2);
  return [html("strong", { id: "pause-left", "aria-live": "off" }), pause("15 min", 15), pause("Resume", 0)];
}
