// The reviewed map file. Entries that were not touched keep their text, and comments stay.

function statusOf(item) {
  if (item.decision === "rejected") return "rejected";
  if (item.isEdited || (item.decision === "accepted" && !item.removal)) return "declared";
  return item.status;
}

// What is added to the file for an item. A rejected find becomes an opening, so that the robot
// does not find it again.
function entryOf(item) {
  const shape = item.outline
    ? { outline: item.outline }
    : { from: item.ends[0], to: item.ends[1], heights: item.heights };
  if (item.decision === "rejected") {
    return item.status === "declared" ? null : { name: "rejected in review", kind: "opening", ...shape };
  }
  if (statusOf(item) !== "declared" || (item.removal && !item.isEdited)) return null;
  return { ...(item.name && { name: item.name }), kind: item.kind, ...shape };
}

// JSON is YAML too, except for the characters that YAML takes for line ends or refuses.
function yamlOf(value) {
  if (Array.isArray(value)) return `[${value.map(yamlOf).join(", ")}]`;
  if (typeof value === "number") return String(Number(value.toFixed(3)));
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value.toWellFormed()).replace(/[\u007f-\u009f\u2028\u2029\ufeff-\uffff]/g, escape);
}

function mapFile({ text, newline, insertion }, items) {
  const { before, after, column } = insertion;
  const added = items.map(entryOf).filter(Boolean).map((entry) => {
    const lines = Object.entries(entry).map(([key, value]) => `${key}: ${key === "kind" ? value : yamlOf(value)}`);
    return before + (column === null ? `{${lines.join(", ")}}` : lines.join("\n" + " ".repeat(column))) + after;
  });
  const edits = items.filter((item) => item.removal && (item.isEdited || item.decision === "rejected")).map((item) => item.removal);
  if (added.length) {
    edits.push(...insertion.edits.map(([start, end, part]) => [start, end, part.split("\0").join(added.join(""))]));
  }
  // Offsets count code points.
  const characters = Array.from(text);
  let result = "", position = 0;
  for (const [start, end, part] of edits.sort((a, b) => a[0] - b[0] || a[1] - b[1])) {
    result += characters.slice(position, start).join("") + part.replaceAll("\n", newline);
    position = Math.max(end, position);
  }
  return result + characters.slice(position).join("");
}
