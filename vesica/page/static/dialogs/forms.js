// What all dialogs share: opening, saving, and saying why something was refused.

import { send } from "../daemon.js";
import { $ } from "../dom.js";
import { sentence } from "../words.js";

const FAILURE_MS = 15000;

for (const button of document.querySelectorAll(".cancel")) button.onclick = () => button.closest("dialog").close();
for (const fields of document.querySelectorAll(".limits")) fields.append($("limit-fields").content.cloneNode(true));
$("failure").onclick = () => ($("failure").hidden = true);

export function closeAll() {
  for (const dialog of document.querySelectorAll("dialog[open]:not(#token-dialog)")) dialog.close();
}

// A dialog is about the bed that was on show.
addEventListener("hashchange", closeAll);

/** Show a dialog afresh. If `save` throws, it stays open with what was typed, and says why. */
export function open(dialog, { prepare, save } = {}) {
  closeAll();
  const form = dialog.querySelector("form");
  if (form) {
    const error = form.querySelector(".error");
    let saving = false;
    form.reset();
    error.textContent = "";
    prepare?.(form.elements);
    form.onsubmit = async (event) => {
      event.preventDefault();
      if (saving) return;
      saving = true;
      try {
        const then = await save(form.elements, event.submitter);
        dialog.close();
        if (typeof then === "function") then();
      } catch ({ message }) {
        error.textContent = sentence(message);
      }
      saving = false;
    };
  }
  dialog.showModal();
}

/** Commands from a dialog name the wear that it was opened for, so they cannot reach the next person's. */
export function sender(bed) {
  const [name, wear] = [bed.name, bed.wear?.id];
  return (command) => send(name, { wear, ...command });
}

let hiding;

export function complain({ message }) {
  closeAll();
  $("failure").textContent = sentence(message);
  $("failure").hidden = false;
  clearTimeout(hiding);
  hiding = setTimeout($("failure").onclick, FAILURE_MS);
}

export const act = (bed, command) => send(bed, command).catch(complain);
