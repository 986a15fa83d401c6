// Decides between the sign-in page and the console, and draws whatever the address names.

import { takeLink } from "./core/address.js";
import { credentials } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { whenReplaced } from "./core/half.js";
import * as session from "./core/session.js";
import { frame } from "./shell/frame.js";
import { signInPage } from "./shell/sign-in.js";
import { applyTheme } from "./shell/theme.js";
import { toast } from "./widgets/actions.js";
import { closeDialogs } from "./widgets/dialogs.js";
import { explain, failed, loading } from "./widgets/states.js";

const app = /** @type {HTMLElement} */ (document.getElementById("app"));
/** @type {ReturnType<typeof frame> | undefined} */
let shown;

/** Nothing of a session stays on the screen after it. @param {Child} content */
function replace(content) {
  shown?.leave();
  shown = undefined;
  closeDialogs();
  document.getElementById("toasts")?.replaceChildren();
  fill(app, content);
}

function showSignIn(reason = "") {
  session.forget();
  replace(signInPage(reason, start));
  app.querySelector("input")?.focus();
}

async function signOut() {
  await session.signOut();
  history.replaceState(null, "", location.pathname);
  showSignIn();
}

async function start() {
  const link = takeLink();
  if (shown) replace(loading()); // Its buttons would act for the session that a link is about to begin.
  session.forget();
  const refusal = link ? await session.signIn({ link }).then(() => "", explain) : "";
  try {
    if (!(await session.resume())) return showSignIn(refusal);
  } catch (error) {
    return replace(h("main", "door", h("h1", "wordmark", "Quoth"), failed(error, start)));
  }
  const opened = frame(signOut);
  replace(opened.element);
  shown = opened;
  if (refusal) toast(`You are still signed in as before. ${refusal}`);
  await opened.show();
}

credentials.addEventListener("ended", () => {
  if (session.signedIn()) showSignIn("Your session has ended, or its key was revoked. Sign in again.");
});
// The address goes too, since its scope and its question were the earlier session's.
whenReplaced(() => {
  replace(loading());
  location.replace(location.pathname);
});
addEventListener("hashchange", () => (location.hash.startsWith("#link=") ? start() : shown?.show()));
applyTheme();
start();
