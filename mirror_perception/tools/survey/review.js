// The review: what a person decides, drags and draws. Text from files only ever goes into
// textContent and value.

const SHORTEST = 0.1, LONGEST = 200, DRAWN_HEIGHTS = [0, 2.5];
const ORDER = ["doubtful", "accepted", "declared", "rejected"];
const data = JSON.parse(document.getElementById("data").textContent);
const plan = new FloorPlan(document.getElementById("plan"), data.area, data.paths);
const undone = [];
let items = data.items.toSorted((a, b) => ORDER.indexOf(a.status) - ORDER.indexOf(b.status));
let saved = items, selected = null, tool = null, firstEnd = null, gesture = null;

// Items are never changed in place, so an earlier list is an earlier state.
function change(index, fields) {
  undone.push(items);
  items = index < items.length ? items.with(index, { ...items[index], ...fields }) : [...items, fields];
  selected = index;
  render();
}

function isPossible(item) {
  const sides = [lengthOf(item), item.heights[1] - item.heights[0]];
  return sides.every((side) => side >= SHORTEST && side <= LONGEST);
}

function reshape(index, fields) {
  if (isPossible({ ...items[index], ...fields })) {
    change(index, { ...fields, outline: null, isEdited: true, decision: "accepted" });
  } else {
    render(`A surface must be ${SHORTEST} to ${LONGEST} m wide and high.`);
  }
}

function newCard(index) {
  const card = document.getElementById("card").content.firstElementChild.cloneNode(true);
  const on = (selector, type, action) => card.querySelector(selector).addEventListener(type, action);
  const heights = () => [".low", ".high"].map((selector) => card.querySelector(selector).valueAsNumber);
  for (const { url, caption } of items[index].pictures) {
    const image = Object.assign(document.createElement("img"), { src: url, alt: caption, title: caption });
    card.querySelector(".pictures").append(image);
  }
  on(".accept", "click", () => change(index, { decision: "accepted" }));
  on(".reject", "click", () => change(index, { decision: "rejected" }));
  on(".name", "change", (event) => change(index, { name: event.target.value, isEdited: true }));
  for (const selector of [".low", ".high"]) on(selector, "change", () => reshape(index, { heights: heights() }));
  card.addEventListener("click", (event) => event.target.closest("button, label") || select(index));
  return card;
}

function fillCard(card, item, index) {
  const part = (selector) => card.querySelector(selector), status = statusOf(item);
  const isKept = status === "accepted" || status === "declared";
  const [low, high] = item.heights;
  card.className = classesOf(item, index === selected);
  part(".number").textContent = index + 1;
  part(".title").textContent = item.name ? `${item.name} (${item.kind})` : item.kind;
  part(".status").textContent = status + (isKept ? "" : ", not in the map");
  part(".size").textContent = item.isUpright ? `${lengthOf(item).toFixed(2)} m wide, ${(high - low).toFixed(2)} m high.` : "Not upright.";
  part(".evidence").textContent = item.evidence;
  part(".accept").disabled = isKept;
  part(".reject").disabled = item.decision === "rejected";
  Object.assign(part(".name"), { value: item.name, disabled: !isKept });
  Object.assign(part(".low"), { value: low.toFixed(2), disabled: !isKept || !item.isUpright });
  Object.assign(part(".high"), { value: high.toFixed(2), disabled: !isKept || !item.isUpright });
}

function render(message) {
  const cards = document.getElementById("cards");
  while (cards.children.length > items.length) cards.lastChild.remove();
  items.forEach((item, index) => fillCard(cards.children[index] ?? cards.appendChild(newCard(index)), item, index));
  plan.draw(items, selected);
  plan.svg.classList.toggle("drawing", tool !== null);
  for (const button of document.querySelectorAll("[data-tool]")) button.ariaPressed = button.dataset.tool === tool;
  document.getElementById("undo").disabled = !undone.length;
  const counts = ORDER.map((status) => `${items.filter((item) => statusOf(item) === status).length} ${status}`);
  document.getElementById("counts").textContent = counts.join(", ");
  document.getElementById("hint").textContent = message ?? (tool
    ? "Drag from one end to the other, or click both. Escape cancels."
    : "Click a surface, then drag its ends. Drag the plan to move it, and scroll to zoom.");
}

function select(index) {
  selected = index;
  render();
  document.getElementById("cards").children[index].scrollIntoView({ block: "nearest" });
}

function chooseTool(kind) {
  [tool, firstEnd] = [kind, null];
  render();
}

function drawnTo(end) {
  const fields = { kind: tool, name: "", status: "declared", evidence: "Drawn here.", pictures: [] };
  return { ...fields, ends: [firstEnd, end], heights: DRAWN_HEIGHTS, isUpright: true };
}

plan.svg.addEventListener("pointerdown", (event) => {
  const index = event.target.closest("[data-index]")?.dataset.index, end = event.target.dataset.end;
  plan.svg.setPointerCapture(event.pointerId);
  if (tool) firstEnd ??= plan.at(event);
  else if (end !== undefined) gesture = { end: Number(end) };
  else if (index !== undefined) select(Number(index));
  else gesture = { anchor: plan.at(event) };
});

plan.svg.addEventListener("pointermove", (event) => {
  if (firstEnd) plan.draw([...items, drawnTo(plan.at(event))], items.length);
  else if (gesture?.anchor) plan.pan(gesture.anchor, plan.at(event));
  else if (gesture) {
    gesture.ends = items[selected].ends.with(gesture.end, plan.at(event));
    plan.draw(items.with(selected, { ...items[selected], ends: gesture.ends }), selected);
  }
});

plan.svg.addEventListener("pointerup", (event) => {
  if (firstEnd && isPossible(drawnTo(plan.at(event)))) {
    change(items.length, drawnTo(plan.at(event)));
    chooseTool(null);
    select(selected);
  } else if (gesture?.ends) reshape(selected, { ends: gesture.ends });
  gesture = null;
});

for (const button of document.querySelectorAll("[data-tool]")) {
  button.addEventListener("click", () => chooseTool(button.dataset.tool === tool ? null : button.dataset.tool));
}
addEventListener("keydown", (event) => event.key === "Escape" && chooseTool(null));
addEventListener("beforeunload", (event) => items !== saved && event.preventDefault());
addEventListener("resize", plan.onZoom = () => plan.draw(items, selected));

document.getElementById("undo").addEventListener("click", () => {
  [items, selected] = [undone.pop(), null];
  render();
});

document.getElementById("download").addEventListener("click", () => {
  const href = URL.createObjectURL(new Blob([mapFile(data.file, items)], { type: "application/yaml" }));
  Object.assign(document.createElement("a"), { href, download: "map.yaml" }).click();
  saved = items;
});

const planButtons = data.plans.map(({ title, url }) => {
  const button = document.createElement("button");
  button.append(Object.assign(document.createElement("img"), { src: url, alt: "" }), title);
  button.addEventListener("click", () => {
    document.getElementById("background").setAttribute("href", url);
    for (const other of planButtons) other.ariaPressed = other === button;
  });
  return document.getElementById("plans").appendChild(button);
});
planButtons[1].click();
render();
