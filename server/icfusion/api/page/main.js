// The two views, the key, and the model's line in the header.

import { ask, key, pause } from "./api.js";
import { byId, say } from "./dom.js";
import { watch } from "./live.js";
import { offer } from "./try.js";

function showView() {
  const wanted = location.hash === "#live" ? "live" : "try";
  for (const view of ["try", "live"]) {
    byId(view).hidden = view !== wanted || !byId("key-form").hidden;
    document.querySelector(`nav [href="#${view}"]`).ariaCurrent = view === wanted ? "page" : null;
  }
}

async function connect() {
  try {
    const [model, { cameras }] = await Promise.all([ask("model"), ask("cameras")]);
    say(byId("model"), `${model.name} · ${model.workers.join(", ")}`);
    byId("key-form").hidden = true;
    offer(model, cameras);
    showView();
  } catch (error) {
    if (error.status === 401) return;
    say(byId("model"), error.message);
    pause(1000).then(connect);
  }
}

addEventListener("hashchange", showView);
addEventListener("key-needed", () => {
  say(byId("key-error"), key.get() ? "That key is wrong." : "");
  byId("key-form").hidden = false;
  showView();
  byId("key").focus();
});
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  const typed = byId("key").value.trim();
  if (/[^ -~]/.test(typed)) return say(byId("key-error"), "A key has only ASCII characters.");
  key.set(typed);
  byId("key").value = "";
  connect();
});

showView();
await connect();
watch();
