// One photo and its caption.

import { box, el, note, setChildren } from "../core/dom.js";
import { Conflict, call, pictureOf } from "./server.js";
/** @import { Desk, Pane } from "./review.js" */
/** @import { Photo } from "./server.js" */

/**
 * Says whose a photo's caption is.
 * @param {Photo} photo
 */
export function authorOf(photo) {
  return {
    waiting: "Not drafted yet",
    draft: `Draft by ${photo.model}`,
    approved: photo.own ? "Yours, from the folder's files" : photo.caption === photo.draft ? "Yours: a draft that you approved" : "Yours",
    excluded: "Excluded",
    unreadable: `Cannot be read: ${photo.fault}`,
  }[photo.status];
}

/**
 * @param {Desk} desk
 * @returns {Pane & {show: (photo: Photo) => void}}
 */
export function editorView(desk) {
  /** @type {Photo | undefined} */
  let photo;
  /** @type {string[]} the names of those that were shown before it */
  const trail = [];
  /** @type {string[]} */
  let offers = [];
  let searched = false;
  let busy = false;
  /** @type {Map<string, HTMLImageElement>} this photo's picture and the next ones', which are fetched ahead */
  let pictures = new Map();

  const frame = box("frame");
  const name = el("h2", {});
  const prompt = el("p", { className: "prompt", id: "prompt" });
  const author = el("p", { className: "author", id: "author" });
  const text = el("textarea", { name: "caption", rows: 4, ariaLabel: "Caption", oninput: edited });
  text.setAttribute("aria-describedby", "prompt author broken");
  const broken = el("p", { className: "broken", id: "broken", role: "status" });
  const offered = el("ul", { className: "offers", ariaLabel: "Other captions" });
  const empty = el("p", { className: "empty", role: "status" });

  /** @type {[label: string, keys: string, action: () => Promise<void>][]} */
  const commands = [
    ["Approve", "Enter", () => decide("approved")],
    ["Skip", "PageDown", skip],
    ["Back", "PageUp", back],
    ["Exclude", "Alt+X", () => decide("excluded")],
    ["Undo", "Alt+Z", desk.undo],
    ["Other captions", "Alt+ArrowDown", nextOffer],
  ];
  const buttons = commands.map(([label, keys, action], i) => el("button",
    { name: label, className: i === 0 ? "primary" : "", ariaKeyShortcuts: keys, onclick: () => run(action) },
    label, el("kbd", { ariaHidden: "true" }, keys.replace("ArrowDown", "↓").replace("Page", "Page "))));
  const form = box("form", name, prompt, author, text, broken, box("commands", ...buttons), offered);
  const rules = note("");
  const element = el("section", { className: "editor", ariaLabel: "Review" }, frame, box("side", empty, form, rules));

  addEventListener("keydown", (event) => {
    const keys = event.altKey ? `Alt+${event.code.replace("Key", "")}` : event.key;
    const command = commands.find(([label, shortcut]) => shortcut === keys && label !== "Undo"); // which the frame has, for every view
    const pressesButton = keys === "Enter" && event.composedPath()[0] !== text;
    if (command && !element.hidden && !pressesButton && !event.isComposing && !event.ctrlKey) {
      event.preventDefault();
      if (!event.repeat) { // a held key would approve drafts that nobody has read
        run(command[2]);
      }
    }
  });

  /** @param {() => Promise<void>} action */
  async function run(action) {
    if (!busy) {
      busy = text.readOnly = action !== nextOffer;
      await desk.attempt(action);
      busy = text.readOnly = false;
      text.focus({ preventScroll: true });
    }
  }

  /** What is typed is kept in the browser until it is decided, so that a reload loses none of it. */
  const unsavedKey = () => `caplab unsaved ${photo?.hash}`;

  function edited() {
    text.value === photo?.caption ? localStorage.removeItem(unsavedKey()) : localStorage.setItem(unsavedKey(), text.value);
    markBroken();
  }

  async function markBroken() {
    const caption = text.value;
    const found = desk.state.rules && caption ? await call("check", caption).catch(() => null) : null;
    if (caption === text.value) {
      broken.textContent = found ? `This breaks a house rule, and may stand: ${found.join("; ")}.` : "";
    }
  }

  /** @param {Photo | undefined} next */
  function show(next) {
    photo = next;
    form.hidden = frame.hidden = !photo;
    fetchAhead();
    if (!photo) {
      return sessionStorage.removeItem("photo");
    }
    sessionStorage.setItem("photo", photo.name);
    setChildren(frame, pictures.get(pictureOf(photo, "large")));
    name.textContent = photo.name;
    prompt.textContent = photo.prompt ?? "";
    prompt.hidden = !photo.prompt;
    text.ariaLabel = `Caption of ${photo.name}`;
    author.dataset.status = photo.status;
    setChildren(author, authorOf(photo), photo.held_out && el("span", { className: "tag", title: "No round trains on it, so it can test them" }, "held out"));
    text.value = localStorage.getItem(unsavedKey()) ?? photo.caption;
    [offers, searched] = [photo.twin ? [photo.twin] : [], false];
    drawOffers();
    markBroken();
    text.focus({ preventScroll: true });
  }

  function fetchAhead() {
    const wanted = [photo, ...(desk.state.queue ?? []).slice(0, 3)].filter((one) => one !== undefined);
    pictures = new Map(wanted.map((one) => {
      const src = pictureOf(one, "large");
      return [src, pictures.get(src) ?? el("img", { src, alt: `The photo ${one.name}` })];
    }));
  }

  /** The next is one whose picture has been fetched, if the queue still has that. */
  function moveOn(/** @type {Photo[]} */ expected) {
    const queue = (desk.state.queue ?? []).filter((one) => one.hash !== photo?.hash);
    trail.push(photo?.name ?? "");
    show(queue.find((one) => one.hash === expected.find((next) => next.hash !== photo?.hash)?.hash) ?? queue[0]);
    update();
  }

  /** @param {"approved" | "excluded"} status */
  async function decide(status) {
    if (!photo) {
      return;
    }
    const expected = desk.state.queue ?? [];
    try {
      await desk.decide([{ photo, status, caption: text.value }]);
    } catch (error) {
      if (!(error instanceof Conflict)) {
        throw error;
      }
      localStorage.setItem(unsavedKey(), text.value);
      show(await call("photo", photo.name));
      offers = [photo.caption];
      drawOffers();
      throw new Error(`${photo.name} is now ${photo.status}, by another tab, as “${photo.caption}”. Decide again to replace that, or skip to keep it.`);
    }
    localStorage.removeItem(unsavedKey());
    desk.say(`${status === "approved" ? "Approved" : "Excluded"} ${photo.name}.`);
    moveOn(expected);
  }

  async function skip() {
    if (photo) {
      const expected = desk.state.queue ?? [];
      desk.take(await call("skip", photo.name));
      desk.say(`Skipped ${photo.name}.`);
      moveOn(expected);
    }
  }

  async function back() {
    const earlier = trail.pop();
    earlier ? show(await call("photo", earlier)) : desk.say("This is the first photo.");
  }

  /** @param {string} caption */
  function take(caption) {
    text.value = caption;
    edited();
    drawOffers();
    text.focus({ preventScroll: true });
  }

  /** Goes round a twin's caption, the model's others, and what was in the box. */
  async function nextOffer() {
    const [asked, typed] = [photo, text.value];
    if (asked && !searched && offers.every((offer) => offer === typed)) {
      searched = true;
      desk.say("Looking for other captions…");
      const found = await call("alternatives", asked.name);
      if (asked !== photo) {
        return;
      }
      offers = [...offers, ...(found ?? [])];
      desk.say("");
    }
    offers = [...new Set([...(offers.includes(text.value) ? [] : [text.value]), ...offers])].filter(Boolean);
    if (text.value === typed && offers.length > 0) {
      take(offers[(offers.indexOf(typed) + 1) % offers.length]);
    } else {
      drawOffers();
    }
  }

  function drawOffers() {
    setChildren(offered, ...offers.map((offer) => el("li", {},
      el("button", { ariaPressed: String(offer === text.value), onclick: () => take(offer) }, offer === photo?.twin && el("small", {}, "Yours, for a near-equal photo"), offer))));
  }

  /**
   * Takes a newer draft. Text never changes under a person's eyes, where their next key might approve it.
   * @param {Photo} now
   */
  function renew(now) {
    if (text.value === photo?.caption && (element.hidden || !text.value)) {
      show(now);
    } else if (!offers.includes(now.caption)) {
      offers.unshift(now.caption);
      drawOffers();
    }
  }

  /** @type {(shown: Photo, now: Photo) => void} */
  function catchUp(shown, now) {
    if (now.revision !== shown.revision) {
      show(now);
    } else if (now.twin && now.twin !== shown.twin) {
      shown.twin = now.twin;
      offers.unshift(now.twin);
      drawOffers();
    }
  }

  function update() {
    const { counts, queue, rules: settings } = desk.state;
    rules.textContent = settings ? `House rules: ${settings.map((rule) => rule.replace("search.", "")).join("; ")}` : "";
    if (!photo && queue && !resuming) {
      show(queue[0]);
    } else if (photo?.status === "waiting" || (photo?.status === "draft" && photo.model !== desk.state.round.model)) {
      const shown = photo;
      call("photo", photo.name).then((now) => shown === photo && now.model !== shown.model && renew(now), () => {}); // the frame reports a lost server
    }
    fetchAhead();
    empty.hidden = Boolean(photo);
    empty.textContent = counts.waiting > 0 ? "The model is writing the next drafts. The first time, it is downloaded and compiled." : "Every photo has been reviewed. Train on them, or deliver the captions.";
  }

  let resuming = true;
  const resumed = sessionStorage.getItem("photo");
  show(undefined);
  (resumed ? call("photo", resumed).then(show) : Promise.resolve()).catch(() => {}).then(() => { // it may have been renamed
    resuming = false;
    update();
  });

  return {
    element,
    show,
    update,
    enter() {
      const shown = photo;
      if (shown) { // another view may have changed it, or have had it as it was before a twin was reviewed
        call("photo", shown.name).then((now) => shown === photo && catchUp(shown, now), () => {});
      }
      update();
      text.focus({ preventScroll: true });
    },
  };
}
