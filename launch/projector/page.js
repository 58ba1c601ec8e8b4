"use strict";
// Draws a film, which a replay holds and a live page asks its server for. Text goes in only as text nodes.

const COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"];
const DASHES = ["none", "0.7em 0.35em", "0.2em 0.3em"];
const RATES = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const STRIP = 100, MOST_PLAYERS = 12, MOST_TEAMS = 7, HISTORY = 11;
const WORDS = { signal: "Signal", miscoordination: "Miscoordination", collision: "Collision" };

const $ = (id) => document.getElementById(id);
const count = (value) => value.toLocaleString("en-US");
const figure = (value) => count(value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));
const brief = (value) => value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const fixed = (scene, value) => value.toFixed(scene.decimals);
const armName = (scene, player, arm) => (scene.armNames ? scene.armNames[player][arm] : `arm ${arm}`);

function make(tag, classes, ...children) {
  const node = document.createElement(tag);
  node.className = classes;
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// `frames` end with the round shown. `viewer` is a player, or null for everything.
function draw(film, frames, viewer, rate) {
  const { scene } = film, frame = frames.at(-1), all = viewer === null;
  $("team").textContent = `Team “${scene.team}”`;
  $("rules").textContent = scene.rules;
  $("round").textContent = frame ? `round ${count(frame.round)}` : "";
  const state = frame && "state" in frame ? `state ${frame.state}` : "";
  const length = frame?.round === scene.rounds - 1 ? "the game is over" : `rounds 0 to ${count(scene.rounds - 1)}`;
  $("where").textContent = [state, scene.where, length].filter(Boolean).join(" · ");
  $("notes").textContent = [...film.notes, film.over].filter(Boolean).join(" ");
  for (const id of ["strip", "latest", "chart", "legend"]) $(id).toggleAttribute("hidden", !all);
  $("history").hidden = all;
  $("world").className = all ? frame?.event || "calm" : "neutral";
  drawPlayers(film, frame, viewer);
  drawBoards(film, frame, viewer, rate);
  if (!all) return drawHistory(scene, frames, viewer);
  drawEvents(scene, frames, rate);
  drawChart(film, frame);
  const taken = film.seats.filter((seat) => seat === "seated" || seat === "by hand").length;
  if (taken < film.seats.length && !film.over) setBanner("neutral", `${taken} of ${film.seats.length} seats taken`);
}

// Clusters stand side by side, unless that makes them small and play is slow enough to follow one at a time.
function drawBoards({ scene, boards }, frame, viewer, rate) {
  const all = viewer === null, small = scene.alwaysShown.reduce((sum, key) => sum + boards[key].cells.length, 0) > 40;
  const shown = all && scene.alwaysShown.length && !(small && frame && rate <= 2) ? scene.alwaysShown : frame ? [frame.board] : [];
  const cells = Math.max(0, ...shown.map((key) => boards[key].cells.length));
  $("boards").style.gridTemplateColumns = shown.length > 2 || (shown.length > 1 && cells < 20) ? "1fr 1fr" : "1fr";
  $("boards").style.setProperty("--text", shown.length > 2 && cells > 9 ? "0.55rem" : shown.length > 1 || cells > 36 ? "0.85rem" : "1.1rem");
  $("boards").replaceChildren(...shown.flatMap((key) => {
    const board = boards[key], here = frame?.board === key ? frame : null;
    if (!all && !board.whole) return [];  // which arms are listed would give the best away
    const node = drawBoard(scene, board, here, viewer);
    node.classList.toggle("idle", Boolean(frame) && !here);
    return [node];
  }));
  const chips = scene.collisions ? "the player’s pick" : "what that player meant";
  if (!$("boards").children.length) return $("key").replaceChildren(all ? "" : "The board is too large to draw whole, and its best cells are hidden.");
  $("key").replaceChildren(all ? "True means · ★ best · frame: played · " : "The means are hidden · ", make("span", "chip", String(viewer ?? 0)), ` ${chips}`);
}

function drawBoard(scene, board, frame, viewer) {
  const all = viewer === null, grid = make("div", "grid"), width = board.columns.length;
  const height = Math.ceil(board.cells.length / width);
  const headed = board.rows.length > 0, margin = headed ? "auto " : "", cells = [...board.cells];
  grid.style.gridTemplate = `${margin}repeat(${height}, 1fr) / ${headed ? "fit-content(36%) " : ""}repeat(${width}, 1fr)`;
  if (headed) grid.append(make("i", ""), ...board.columns.map((label) => make("div", "label", label)));
  if (frame && "mean" in frame && !cells.some(([cell]) => cell === frame.cells[0])) {
    const label = frame.picks.map((arm, player) => scene.armNames?.[player][arm] ?? arm).join(",");
    cells[cells.length - 1] = [frame.cells[0], frame.mean, 0, false, label];
  }
  const played = !frame ? [] : all || scene.shows.shows_actions ? frame.cells : scene.collisions ? [frame.cells[viewer]] : [];
  grid.style.setProperty("--digits", all ? Math.max(4, ...board.cells.map(([, mean]) => fixed(scene, mean).length)) + 0.5 : 4);
  cells.forEach(([cell, mean, shade, best, label], place) => {
    if (headed && place % width === 0) grid.append(make("div", "label", board.rows[place / width]));
    const players = (frame?.intended ?? []).flatMap((own, player) => (own === cell && (all || player === viewer) ? [player] : []));
    const chips = players.length > 3 ? [players.length === scene.players.length ? "all" : `×${players.length}`] : players.map(String);
    const node = make("div", "cell", make("b", "", all ? fixed(scene, mean) : "?"), make("small", "", label));
    node.style.setProperty("--letters", Math.max(label.length, 10));
    node.append(make("div", "chips", ...chips.map((chip) => make("span", "chip", chip))));
    node.classList.toggle("best", all && best);
    node.classList.toggle("about", all && Boolean(frame?.about?.includes(cell)));
    node.classList.toggle("played", played.includes(cell));
    if (all && scene.collisions && players.length) node.classList.add(players.some((one) => frame.collided.includes(one)) ? frame.event : "calm");
    node.style.setProperty("--shade", all ? shade : 0.15);
    grid.append(node);
  });
  const across = [all && board.title, board.axes[1]].filter(Boolean).join(" · ");
  return make("div", "board", make("div", "axis across", across), make("div", "axis down", board.axes[0]), grid);
}

function drawPlayers({ scene, seats }, frame, viewer) {
  const names = scene.players;
  const shown = viewer === null ? [...names.keys()].slice(0, names.length > MOST_PLAYERS ? MOST_PLAYERS - 1 : MOST_PLAYERS) : [viewer];
  const cards = shown.map((player) => {
    const seat = seats[player], remark = seat === "seated" ? "" : ` · ${seat}`;
    const doing = frame ? `${armName(scene, player, frame.picks[player])} → ${fixed(scene, frame.rewards[player])}` : seat === "waiting" ? "○" : "●";
    const card = make("div", "player", make("div", "", names[player] + remark), make("b", "", doing));
    card.style.setProperty("--letters", Math.max(doing.length, 12 + scene.decimals));
    card.classList.toggle("absent", seat === "waiting" || seat === "link down");
    card.classList.toggle("blamed", viewer === null && Boolean(frame?.who.includes(player)));
    return card;
  });
  if (viewer === null && shown.length < names.length) cards.push(make("div", "player", `and ${names.length - shown.length} more`));
  $("players").className = cards.length > 6 || scene.armNames ? "many" : "";
  $("players").style.gridTemplateColumns = `repeat(${cards.length > 6 ? 4 : cards.length === 4 ? 2 : Math.min(cards.length, 3)}, 1fr)`;
  $("players").replaceChildren(...cards);
}

function setBanner(mood, text) {
  $("banner").className = mood;
  $("banner").style.setProperty("--letters", text.length);
  $("banner").replaceChildren(make("span", "", text));
}

function describe(scene, { event, who }) {
  const names = who.length === 1 ? scene.players[who[0]] : who.length > 4 ? `${who.length} players` : `players ${who.join(", ")}`;
  return event === "miscoordination" ? WORDS[event] : `${WORDS[event]} ${event === "signal" ? "by" : "of"} ${names}`;
}

// One round passes too fast to read, so an event keeps the banner for most of a second.
function drawEvents(scene, frames, rate) {
  const frame = frames.at(-1), last = frames.findLast((one) => one.event);
  const unstated = frame && !scene.collisions && frame.intended.every((cell) => cell === null);
  if (!frame) setBanner("neutral", "About to begin");
  else if (last && frame.round - last.round <= 0.7 * rate) setBanner(last.event, describe(scene, last));
  else if (frame.gap === 0) setBanner("calm", scene.collisions ? "On the best arms" : unstated ? "On the best arm" : "In step, on the best arm");
  else setBanner(unstated ? "neutral" : "calm", `${scene.collisions ? "No collision" : unstated ? "Off the best arm" : "In step"}, losing ${figure(frame.gap)}`);
  $("strip").replaceChildren(...frames.map((one) => make("i", one.event || "calm")));
  const tally = Object.keys(WORDS).map((event) => [event, frames.filter((one) => one.event === event).length]);
  const listed = tally.filter(([, times]) => times).map(([event, times]) => `${event}${event === "miscoordination" ? "" : "s"} in ${times}`);
  $("latest").textContent = frame ? `Last ${frames.length} round${frames.length > 1 ? "s" : ""}: ${listed.join(", ") || "no surprises"}` : "";
}

function drawChart({ scene, curves }, frame) {
  const look = ({ team }) => ({ stroke: COLOURS[team % COLOURS.length], "stroke-dasharray": DASHES[Math.floor(team / COLOURS.length) % DASHES.length] });
  const drawn = curves.map((curve) => {
    if (!curve.playing || !frame) return curve;
    return { ...curve, points: [...curve.points.filter(([round]) => round <= frame.round), [frame.round + 1, frame.regret]] };
  });
  const listed = [...drawn.filter((curve) => !curve.playing).slice(1 - MOST_TEAMS), ...drawn.filter((curve) => curve.playing)].sort((a, b) => a.team - b.team);
  $("legend").replaceChildren(...listed.flatMap((curve) => {
    const weight = curve.playing ? "playing" : "", again = !curve.playing && drawn.some((other) => other.playing && other.team === curve.team);
    const which = curve.trials > 1 ? `, mean of ${count(curve.trials)}` : again ? ", first trial" : "";
    const line = shape("svg", {}, shape("line", { x1: 0, x2: "100%", y1: "50%", y2: "50%", ...look(curve) }));
    return [line, make("span", weight, `${curve.problem}: ${curve.name}${which}`), make("span", weight, figure(curve.points.at(-1)[1]))];
  }));

  const { width, height } = $("chart").getBoundingClientRect(), rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
  const ends = curves.map((curve) => curve.points.at(-1)), furthest = Math.max(1, ...ends.map(([round]) => round));
  const right = Math.min(scene.rounds, Math.max(500, 2 ** Math.ceil(Math.log2(furthest / 500)) * 500));
  const highest = Math.max(0, ...ends.map(([, regret]) => regret), frame?.regret ?? 0) || 1, unit = 10 ** Math.floor(Math.log10(highest));
  const top = unit * [1, 1.5, 2, 3, 5, 7, 10, 20].find((times) => times * unit >= highest);
  const x = (round) => 3 * rem + (round / right) * (width - 3.4 * rem), y = (regret) => height - 1.4 * rem - (regret / top) * (height - 2.1 * rem);
  const label = (at, level, anchor, text) => shape("text", { x: at, y: level, "text-anchor": anchor }, text);
  $("chart").replaceChildren(
    shape("path", { class: "axes", d: `M${x(0)} ${y(top)}V${y(0)}H${x(right)}` }),
    label(x(0) - 0.3 * rem, y(top) + 0.35 * rem, "end", brief(top)),
    label(x(0) - 0.3 * rem, y(0) + 0.35 * rem, "end", "0"),
    label(x(0) + 0.4 * rem, y(top) + 0.35 * rem, "start", "regret"),
    label(x(right), height - 0.2 * rem, "end", `round ${count(right)}`),
    ...drawn.map((curve) => {
      const d = `M${x(0)} ${y(0)}` + curve.points.map(([round, regret]) => `L${x(round)} ${y(regret)}`).join("");
      return shape("path", { class: curve.playing ? "playing" : "", d, ...look(curve) });
    }),
  );
}

function drawHistory(scene, frames, viewer) {
  const { shows } = scene, sensed = (frame) => shows.shows_collisions || frame.draws[viewer] !== 0;
  const columns = [
    ["round", true, (frame) => count(frame.round)],
    ["state", "state" in frames[0], (frame) => String(frame.state)],
    ["my pick", true, (frame) => armName(scene, viewer, frame.picks[viewer])],
    ["all picks", shows.shows_actions, (frame) => frame.picks.join(",")],
    ["draw", shows.shows_draws, (frame) => fixed(scene, frame.draws[viewer])],
    ["collided", shows.shows_collisions || shows.shows_draws, (frame) => (!sensed(frame) ? "?" : frame.collided.includes(viewer) ? "yes" : "no")],
    [shows.common_reward ? "our reward" : "my reward", true, (frame) => fixed(scene, frame.rewards[viewer])],
  ].filter(([, shown]) => shown);
  setBanner("neutral", `All that ${scene.players[viewer]} sees`);
  const rows = frames.slice(-HISTORY).reverse().map((frame) => make("tr", "", ...columns.map(([, , text]) => make("td", "", text(frame)))));
  $("history").replaceChildren(make("tr", "", ...columns.map(([name]) => make("th", "", name))), ...rows);
}

// `control` returns {rate, paused}, and `send` takes changes to those, or {step: true}.
function connectControls(control, send) {
  const clicks = {
    play: () => send({ paused: !control().paused }),
    step: () => send({ step: true }),
    slower: () => send({ rate: RATES.findLast((rate) => rate < control().rate) ?? control().rate }),
    faster: () => send({ rate: RATES.find((rate) => rate > control().rate) ?? control().rate }),
  };
  for (const [id, click] of Object.entries(clicks)) $(id).onclick = click;
  const keys = { " ": "play", ArrowRight: "step", PageDown: "step", ArrowLeft: "back", "-": "slower", "+": "faster", "=": "faster" };
  addEventListener("keydown", (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey || event.target === $("view")) return;
    event.preventDefault();
    document.activeElement.blur();  // or a focused button would take the space bar too
    $(keys[event.key]).click();
  });
}

function drawControls({ rate, paused }) {
  $("play").textContent = paused ? "Play" : "Pause";
  $("rate").textContent = `${count(rate)} round${rate === 1 ? "" : "s"} a second`;
}

function replay(film) {
  const control = { rate: 10, paused: true }, last = film.frames.length - 1;
  let place = 0, before = 0;
  function show() {
    const index = Math.floor((place = Math.max(0, Math.min(place, last))));
    control.paused ||= index === last;
    $("slider").value = index;
    const viewer = $("view").value === "" ? null : Number($("view").value);
    draw(film, film.frames.slice(Math.max(0, index + 1 - STRIP), index + 1), viewer, control.paused ? 0 : control.rate);
    drawControls(control);
  }
  function jump(to) {
    [place, control.paused] = [to, true];
    show();
  }
  $("slider").max = last;
  $("view").append(new Option("everything", ""), ...film.scene.players.map((name, player) => new Option(`${name}’s view`, player)));
  $("slider").oninput = () => jump(Number($("slider").value));
  $("back").onclick = () => jump(Math.floor(place) - 1);
  $("view").onchange = onresize = show;
  connectControls(() => control, ({ step, ...changes }) => {
    if (step) return jump(Math.floor(place) + 1);
    if (changes.paused === false && place >= last) place = 0;
    Object.assign(control, changes);
    show();
  });
  setInterval(() => {
    const now = performance.now(), seconds = Math.min(now - before, 250) / 1000;
    before = now;
    if (control.paused) return;
    place += control.rate * seconds;
    show();
  }, 40);
  show();
}

function live() {
  const base = location.pathname.replace(/\/?$/, "/");
  const unanswered = [];  // commands, which an answer to an earlier request must not undo
  let film = null, asking = Promise.resolve();
  function show() {
    Object.assign(film.control, ...unanswered);
    if (film.scene) draw(film, film.frames, null, film.control.paused || film.over ? 0 : film.control.rate);
    drawControls(film.control);
    $("stops").checked = film.control.stops;
    for (const input of document.querySelectorAll("button, input")) input.disabled = Boolean(film.over);
  }
  // One request at a time, so that an old answer cannot replace a newer one.
  const ask = (name, options) => (asking = asking.then(async () => {
    try {
      const answer = await fetch(base + name, { ...options, signal: AbortSignal.timeout(5000) });
      film = await answer.json();
    } catch {
      if (!film?.over) $("notes").textContent = "The server does not answer. If it was started again, it has printed a new address.";
      return;
    } finally {
      if (name === "control") unanswered.shift();
    }
    show();
  }));
  function send(command) {
    if (!film) return;
    unanswered.push(command);
    Object.assign(film.control, command);
    ask("control", { method: "POST", body: JSON.stringify(command) });
  }
  connectControls(() => film.control, send);
  $("stops").onchange = () => send({ stops: $("stops").checked });
  onresize = () => film && show();
  (async () => {
    while (!film?.over) await Promise.all([ask("film"), new Promise((resolve) => setTimeout(resolve, 50))]);
  })();
}

const saved = JSON.parse($("film").textContent);
for (const node of document.querySelectorAll(saved ? ".live" : ".replay")) node.hidden = true;
if (saved) replay(saved);
else live();
