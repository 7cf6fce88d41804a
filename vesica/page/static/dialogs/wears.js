// Starts, ends, prints and deletes wears.

import { get, getDiary } from "../daemon.js";
import { $, html } from "../dom.js";
import { fromField, moment } from "../words.js";
import { complain, open, sender } from "./forms.js";
import { readLimits } from "./limits.js";

const nameOf = (wear) => wear.person || "Not named";

export async function openWears(bed) {
  const { wear } = bed;
  const remarks = [wear?.child && "a child", wear?.indwelling_catheter && "indwelling catheter"];
  const present = wear && [nameOf(wear), ...remarks, `since ${moment(wear.started_s)}`].filter(Boolean).join(", ");
  $("present-wear").textContent = present ?? "Nobody is being monitored.";
  $("open-start").onclick = () => openStart(bed);
  $("open-end").hidden = !wear;
  $("open-end").onclick = () =>
    confirm(bed, "End this wear?", `Monitoring and alarms stop for: ${present}. The diary is kept.`, "End wear", {
      command: "end_wear",
      wear: wear.id,
    });
  $("earlier-wears").replaceChildren();
  open($("wears-dialog"));
  try {
    const earlier = (await (await get(bed.name, "wears")).json()).filter((each) => each.ended_s !== null).reverse();
    const rows = earlier.map((each) => row(bed, each));
    $("earlier-wears").replaceChildren(...(rows.length ? rows : [html("li", { class: "hint" }, "There are none.")]));
  } catch (error) {
    complain(error);
  }
}

function row(bed, wear) {
  const span = `${moment(wear.started_s)} to ${moment(wear.ended_s)}`;
  const warning = `${nameOf(wear)}, ${span}. Its diary, readings and frames are erased. This cannot be undone.`;
  const erase = () => confirm(bed, "Delete this wear?", warning, "Delete for good", { command: "delete_wear", delete: wear.id });
  return html(
    "li",
    {},
    html("span", {}, html("strong", {}, nameOf(wear)), html("span", { class: "hint" }, span)),
    html("button", { click: () => openDiary(bed.name, wear.id) }, "Diary"),
    html("button", { click: erase }, "Delete"),
  );
}

function confirm(bed, title, text, action, command) {
  const send = sender(bed);
  $("confirm-title").textContent = title;
  $("confirm-text").textContent = text;
  $("confirm").textContent = action;
  open($("confirm-dialog"), { save: () => send(command) });
}

function openStart(bed) {
  const send = sender(bed);
  const forChild = bed.scene.covers_children
    ? "Set the limits for their age: a child holds about 30 × (years + 1) mL."
    : "This monitor’s model is for adults. It will keep a child’s diary, but give no volume and no volume alarms.";
  open($("start-dialog"), {
    prepare(fields) {
      $("start-hint").hidden = !bed.wear;
      $("child-remark").textContent = "";
      fields.child.onchange = () => ($("child-remark").textContent = fields.child.checked ? forChild : "");
    },
    save(fields) {
      const last_void_s = fields.last_void.value ? fromField(fields.last_void.value, bed.now_s) : null;
      if (last_void_s !== null && (last_void_s > bed.now_s + 60 || last_void_s < bed.now_s - 7 * 86400)) {
        throw new Error("The last void must lie in the last seven days. Check its date.");
      }
      return send({
        command: "start_wear",
        person: fields.person.value.trim() || null,
        child: fields.child.checked,
        indwelling_catheter: fields.indwelling_catheter.checked,
        limits: readLimits(fields),
        last_void_s,
      });
    },
  });
}

/** The tab opens at once, while the click still counts. Printing from this one would halt its alarms. */
export async function openDiary(bed, wear) {
  const tab = window.open();
  if (!tab) return complain(new Error("The browser blocked the diary’s tab. Allow pop-ups for this page."));
  try {
    const address = URL.createObjectURL(await getDiary(bed, wear));
    tab.location = address;
  } catch (error) {
    tab.close();
    complain(error);
  }
}
