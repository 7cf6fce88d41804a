// Asks for the access token.

import { isRefused, setToken } from "../daemon.js";
import { $ } from "../dom.js";
import { open } from "./forms.js";

/** Resolves when the dialog closes. If that was without a good token, the page soon asks again. */
export function askForToken() {
  open($("token-dialog"), {
    async save(fields) {
      setToken(fields.token.value.trim());
      if (await isRefused()) throw new Error("That is not this monitor’s token.");
    },
  });
  return new Promise((closed) => ($("token-dialog").onclose = closed));
}
