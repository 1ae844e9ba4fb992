// The page of caplab review: its frame, and what its views share.

import { box, el, setChildren, warning } from "../core/dom.js";
import { formatCount } from "../core/format.js";
import { createRoot } from "../core/mount.js";
import { deliverView } from "./deliver.js";
import { editorView } from "./editor.js";
import { gridView } from "./grid.js";
import { progressView } from "./progress.js";
import { call } from "./server.js";
/** @import { Decision, Photo, State } from "./server.js" */

/**
 * @typedef {object} Desk what the frame gives each view
 * @property {State} state
 * @property {(state: State) => void} take shows a newer state
 * @property {(decisions: Decision[]) => Promise<void>} decide keeps decisions, as one step to undo
 * @property {() => Promise<void>} undo
 * @property {(photo: Photo) => void} edit
 * @property {(text: string) => void} say tells what has just happened, to a screen reader too
 * @property {(action: () => Promise<unknown> | undefined) => Promise<void>} attempt shows why an action fails
 */
/** @typedef {{element: HTMLElement, enter?: () => void, update?: () => void}} Pane */

/** @param {HTMLElement} element */
export async function openPage(element) {
  const root = createRoot(element, () => panes[open].enter?.());
  const faults = box("faults");
  const said = el("span", { role: "status" });
  const fault = { action: "", connection: "" };
  /** @type {Decision[][]} what would undo each step */
  const undoing = [];
  let taken = 0;

  /** @type {Desk} */
  const desk = {
    state: await call("state", null),
    take(state) {
      taken++;
      desk.state = state;
      draw();
    },
    async decide(decisions) {
      const { photos, state } = await call("decide", decisions);
      undoing.push(decisions.map(({ photo }, i) => ({
        photo: { ...photo, revision: photos[i].revision }, caption: photo.caption,
        status: photo.own || !["approved", "excluded"].includes(photo.status) ? "draft" : photo.status,
      })));
      desk.take(state);
    },
    async undo() {
      const decisions = undoing.pop();
      if (!decisions) {
        return desk.say("There is nothing to undo.");
      }
      const { photos, state } = await call("decide", decisions);
      const revisions = new Map(photos.map((photo) => [photo.hash, photo.revision]));
      for (const { photo } of undoing.flat()) {
        photo.revision = revisions.get(photo.hash) ?? photo.revision;
      }
      desk.take(state);
      desk.say(`Undid ${photos.length === 1 ? photos[0].name : `${formatCount(photos.length)} captions`}.`);
      if (open === "Review" && photos.length === 1) {
        editor.show(photos[0]);
      } else {
        panes[open].enter?.();
      }
    },
    edit(photo) {
      editor.show(photo);
      select("Review"); // which fetches it as it is now
    },
    say(text) {
      said.textContent = text;
    },
    async attempt(action) {
      try {
        await action();
        fault.action = "";
      } catch (error) {
        fault.action = /** @type {Error} */ (error).message;
      }
      drawFaults();
    },
  };

  const editor = editorView(desk);
  /** @type {Record<string, Pane>} */
  const panes = { Review: editor, Photos: gridView(desk), Progress: progressView(desk), Deliver: deliverView(desk) };
  const names = Object.keys(panes);
  let open = names.find((name) => `#${name.toLowerCase()}` === location.hash) ?? names[0];
  const tabs = names.map((name, i) => el("button", { name, title: `Alt+${i + 1}`, ariaKeyShortcuts: `Alt+${i + 1}`, onclick: () => select(name) }, name));
  const counts = el("span", { className: "counts" });
  const bar = el("progress", { ariaLabel: "Photos reviewed" });
  const activity = el("span", { className: "activity" });
  const train = el("button", { name: "train", className: "primary", onclick: () => desk.attempt(startOrStop) });

  async function startOrStop() {
    await call(desk.state.training ? "stop" : "train", null);
    desk.take(await call("state", null));
  }

  /** @param {string} name */
  function select(name) {
    open = name;
    history.replaceState(null, "", `#${name.toLowerCase()}`);
    for (const tab of tabs) {
      tab.ariaCurrent = tab.name === name ? "page" : null;
      panes[tab.name].element.hidden = tab.name !== name;
    }
    tabs[names.indexOf(name)].focus();
    panes[name].enter?.();
  }

  function drawFaults() {
    const { draftFault, roundFault } = desk.state;
    const texts = [...new Set([fault.connection, fault.action, draftFault && `Drafting has stopped: ${draftFault}. Reload the page to try again.`, roundFault])].filter(Boolean);
    if (texts.join("") !== faults.textContent) {
      setChildren(faults, ...texts.map(warning));
    }
  }

  function draw() {
    const { counts: c, scanning, training, comparing, round } = desk.state;
    const left = c.drafts + c.waiting;
    counts.textContent = `${formatCount(c.approved)} approved, ${formatCount(c.excluded)} excluded, ${formatCount(left)} left${c.unreadable ? `, ${formatCount(c.unreadable)} unreadable` : ""}`;
    Object.assign(bar, { max: c.photos - c.unreadable, value: c.approved + c.excluded });
    train.textContent = training ? "Stop training" : "Train";
    train.disabled = comparing;
    const undrafted = c.waiting + c.outdated;
    const doing = training ? `Training round ${round.number + 1}` : comparing ? "Comparing the rounds" : scanning ? "Reading the folder" : undrafted > 0 ? `${formatCount(undrafted)} to draft` : "";
    activity.textContent = [doing, !desk.state.activity.startsWith("captioning") && desk.state.activity].filter(Boolean).join(" · ");
    drawFaults();
    for (const pane of new Set([editor, panes[open]])) {
      pane.update?.();
    }
  }

  root.append(box("desk",
    el("header", {}, el("h1", {}, desk.state.folder), el("nav", { ariaLabel: "Views" }, ...tabs), box("tally", counts, bar), train),
    faults, el("main", {}, ...Object.values(panes).map((pane) => pane.element)), el("footer", {}, said, activity)));
  addEventListener("keydown", (event) => {
    const name = names[Number(event.code.replace("Digit", "")) - 1];
    if (event.altKey && !event.ctrlKey && (name || event.code === "KeyZ")) {
      event.preventDefault();
      name ? select(name) : desk.attempt(desk.undo);
    }
  });
  select(open);
  draw();

  for (;;) {
    await new Promise((wake) => setTimeout(wake, desk.state.queue ? 1000 : 250));
    const before = taken;
    try {
      const state = await call("state", null);
      fault.connection = "";
      if (taken === before) { // or a decision has brought a newer one
        desk.take(state);
      }
    } catch (error) {
      fault.connection = /** @type {Error} */ (error).message;
      drawFaults();
    }
  }
}
