// The form. Every answer comes from the model's code above, and users' text is only ever set as text.
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const facts = JSON.parse(byId("facts").textContent);
const fields = facts.inputs.map((input, at) => ({ ...input, control: byId(`field${at + 1}`) }));
const rules = new Map(all("[data-rule]").map((row) => [JSON.stringify(JSON.parse(row.dataset.rule)), row]));
const requirements = new Map(all("[data-requirement]").map((row) => [JSON.parse(row.dataset.requirement), row]));
const boxes = all("[data-shows]").map((box) => [box, JSON.parse(box.dataset.shows)]);
const WANTED = { number: "a plain number, such as 1250.5", date: "a date, such as 2026-03-31", timestamp: "a date and a time, such as 2026-03-31 14:05" };
const usedProblems = new Map(facts.problems);
let lit = [];

// By used model, the rules that held when it last ran.
const heldInUsed = new Map();
for (const [name, onlyList] of facts.uses) {
  const [model] = _USED[name];
  _USED[name][0] = (row) => {
    const answer = model(row);
    heldInUsed.set(name, typeof answer[2] === "string" ? [[onlyList, answer[2]]] : Object.entries(answer[2] ?? {}));
    return answer;
  };
}

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

const linkTo = (row) => Object.assign(element("a", "", row.dataset.says), { href: `#${row.id}` });
const pairs = (entries) => element("dl", "", ...entries.map(([name, text]) => element("div", "", element("dt", "", name), element("dd", "", text))));
const listOf = (tag, items) => element(tag, "", ...items.map((item) => element("li", "", item)));

function moment(value, type) {
  const text = typeof value === "string" ? value : new Date(typeof value === "number" ? value * 1000 : value).toISOString();
  return text.slice(0, type === "date" ? 10 : 19);
}

function inWords(value, about = {}) {
  const { type, isPercent, fields } = about;
  if (value === null || value === undefined) return "missing";
  if (Array.isArray(value)) return value.map((each) => inWords(each, about)).join("; ") || "none";
  if (fields) return fields.map((field) => inWords(value[field.key], field)).join(", ");
  if (type === "date" || type === "timestamp") return moment(value, type).replace("T", " ");
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return String(value);
  // A double's dust is not shown, and a fraction that goes on is marked as rounded.
  const isShort = Number.isInteger(value) || Number(value.toPrecision(11)) === Number(value.toPrecision(14));
  const digits = isShort ? 14 : isPercent ? 4 : Math.max(6, Math.trunc(value).toString().length + 2);
  const style = { style: isPercent ? "percent" : "decimal", useGrouping: Math.abs(value) >= 1e4 };
  const text = value.toLocaleString("en", Number.isInteger(value) ? style : { ...style, maximumSignificantDigits: digits });
  return isShort ? text : `\u2248\u00a0${text}`;
}

// A loaded value counts as it was written until it is edited, since a field cannot hold every text.
const cellOf = (field) => field.loaded ?? field.control.value;

function trace() {
  const row = Object.fromEntries(fields.map((field) => [field.name, cellOf(field)]));
  const [inputs, unreadable] = _readRow(row);
  let problems = [];
  try {
    decide(row);
  } catch (error) {
    if (!(error instanceof NoDecision)) throw error;
    problems = error.problems;
  }
  if (typeof _run === "function") {
    const [values, fired] = _run(inputs);
    return { row, inputs, unreadable, problems, values, fired: Object.entries(fired) };
  }
  const fired = typeof explain === "function" ? [[facts.main, explain(row)]] : [];
  return { row, inputs, unreadable, problems, values: { [facts.main]: predict(row) }, fired };
}

function problemInWords(problem) {
  const field = fields.find(({ name }) => problem === `unreadable ${name}`);
  const row = requirements.get(problem);
  if (field) return `${field.label} cannot be read. ${field.control.options ? "Choose from its list." : WANTED[field.type] ? `Write ${WANTED[field.type]}.` : ""}`;
  if (!row) return `${(usedProblems.get(problem) ?? problem).replace(/^it /, "It ")}.`;
  return element("span", "", "It does not meet ", linkTo(row), `: ${row.querySelector(".test-words").textContent.trim().replace(/\s+/g, " ")}.`);
}

function chancesOf(row) {
  if (!facts.chances.length) return [];
  const shares = predictProba(row);
  const likeliest = facts.chances.map((at) => [CLASSES[at], shares[CLASSES[at]]]).sort((a, b) => b[1] - a[1]).slice(0, 3);
  return likeliest.map(([label, share]) => [`chance of ${inWords(label)}`, share >= 0.9995 && share < 1 ? ">99.9%" : `${Number((100 * share).toPrecision(3))}%`]);
}

function light(rows) {
  for (const row of lit) row.removeAttribute("aria-current");
  for (const row of rows) row.setAttribute("aria-current", "true");
  lit = rows;
}

function update() {
  const { row, unreadable, problems, values, fired } = trace();
  const isDecided = !problems.length;
  const said = new Map(facts.values.map((each) => [each.name, inWords(values[each.name], each)]));
  const entries = (wanted) => facts.values.filter(wanted).map(({ name, label }) => [label, said.get(name)]);
  const rowsOf = ([model, lists]) => lists.flatMap(([list, names]) => [names].flat().flatMap((name) => rules.get(JSON.stringify([model, list, name])) ?? []));
  const held = [...heldInUsed, [null, fired]].flatMap(rowsOf);
  light(isDecided ? held : problems.flatMap((name) => requirements.get(name) ?? []));
  for (const { name, control } of fields) control.setAttribute("aria-invalid", unreadable.includes(`unreadable ${name}`));
  for (const [box, names] of boxes) {
    const state = isDecided ? "met" : problems.some((name) => requirements.has(name) && !usedProblems.has(name)) ? "not met" : "";
    box.textContent = names[0] === "" ? state : isDecided ? names.map((name) => said.get(name)).join(", ") : "";
  }

  const [main] = entries(({ name }) => name === facts.main);
  const others = isDecided ? [...chancesOf(row), ...entries(({ name, isOutput }) => isOutput && name !== facts.main)] : [];
  const headline = (name, text) => element("p", "headline", element("small", "", name), element("strong", "", text));
  byId("origin").textContent = fields.length && fields.every((field) => cellOf(field) === "") ? "Nothing is filled in yet" : "";
  byId("verdict").className = isDecided ? "" : "refused";
  byId("answer").replaceChildren(
    ...(isDecided ? [main ? headline(...main) : "", pairs(others.slice(0, 4))] : [headline("", "No decision"), listOf("ul", problems.map(problemInWords))]),
  );

  // The band keeps its height, so that the fields stay where they are while one types. What it cuts short is listed below.
  const isCut = others.length > 4 || all("#answer :is(dt, dd, strong)").some((each) => each.scrollWidth > each.clientWidth);
  const results = isDecided && isCut ? [...(main ? [main] : []), ...others] : [];
  const why = isDecided && typeof reasons === "function" ? reasons(row) : [];
  const onTheWay = unreadable.length ? [] : entries(({ isOutput }) => !isOutput);
  const parts = [
    ["All results", results, () => pairs(results)],
    ["Reasons for a lower score", why, () => listOf("ol", why)],
    ["Values on the way", onTheWay, () => pairs(onTheWay)],
    ["Rules that fired", isDecided ? held : [], () => listOf("ul", held.map(linkTo))],
  ];
  byId("working").replaceChildren(...parts.flatMap(([title, items, body]) => (items.length ? [element("h3", "", title), body()] : [])));
  byId("copied").hidden = true;
}

function load(cells) {
  const given = new Map(cells);
  for (const field of fields) {
    const { control, name, type } = field;
    field.loaded = given.get(name);
    const text = String(field.loaded ?? "");
    control.querySelector(".stray")?.remove();
    if (control.options && ![...control.options].some(({ value }) => value === text)) {
      control.append(Object.assign(element("option", "stray", text), { value: text }));
    }
    control.value = type === "timestamp" && !control.options ? text.replace("T", " ").replace(/(:\d\d):00$/, "$1") : text;
  }
  update();
}

function literal(value, type) {
  if (value === null || value === undefined) return "missing";
  if (Array.isArray(value)) return `(${value.map((each) => literal(each, type)).join(", ")})`;
  if (type === "date" || type === "timestamp") return moment(value, type);
  return typeof value === "string" ? JSON.stringify(value) : String(value);
}

function wrapped(keyword, items) {
  const lines = [];
  for (const item of items) {
    if (lines.length && lines.at(-1).length + item.length < 96) lines[lines.length - 1] += `, ${item}`;
    else lines.push(lines.length ? `        ${item}` : `    ${keyword} ${item}`);
  }
  return lines.length ? `${lines.join(",\n")}\n` : "";
}

// The text of a test, or else why there can be none.
function asTest() {
  const { inputs, unreadable, problems, values } = trace();
  const given = [];
  for (const field of fields) {
    const { name, label, spelled, type } = field;
    const isUnreadable = unreadable.includes(`unreadable ${name}`);
    const isText = type === "text" || type === "ordered";
    if (isUnreadable && !isText) return { refusal: `A test cannot hold this ${label}. Correct it first.` };
    if (type === "timestamp" && !isMissing(offsetOf(field))) return { refusal: `A test cannot hold the time zone of ${label}.` };
    // A model that this file uses may read a spelling or a marker in another way, so those stay as they were typed.
    const isAsTyped = isUnreadable || (isText && facts.uses.length && cellOf(field) !== "");
    if (isAsTyped || !isMissing(inputs[name])) given.push(`${spelled} = ${literal(isAsTyped ? cellOf(field) : inputs[name], type)}`);
    else if (type === "number" && !isMissing(_numberIn(cellOf(field)))) given.push(`${spelled} = ${_numberIn(cellOf(field))}`);
  }
  const outputs = facts.values.filter(({ isOutput }) => isOutput);
  const expected = outputs.flatMap((output) => {
    const value = problems.length ? null : values[output.name];
    if (output.isList && !value) return [];
    const pairs = value && output.fields ? output.fields.map((field) => [field, value.map((each) => each[field.key])]) : [[output, value]];
    return pairs.map(([{ spelled, type }, own]) => `${spelled} = ${literal(own, type)}`);
  });
  if (facts.hasProblem && (problems.length || !outputs.length)) expected.splice(0, expected.length, `problem = ${literal(problems[0])}`);
  if (!expected.length) return { refusal: "This case has no answer for a test to expect." };
  let number = 1;
  while (facts.tests.includes(`case_${number}`)) number++;
  facts.tests.push(`case_${number}`);
  return { text: `test case_${number}:\n${wrapped("given", given)}${wrapped("expect", expected)}` };
}

// Only a policy that compares timestamps reads their offsets.
const offsetOf = (field) => (typeof _offsetIn === "function" ? _offsetIn(cellOf(field)) : MISSING);

async function copy() {
  const { text, refusal } = asTest();
  const [note, area] = [byId("copy-note"), byId("test-text")];
  byId("copied").hidden = false;
  area.hidden = !text;
  area.value = text ?? "";
  note.textContent = refusal ?? "Copy this, and send it to whoever keeps the rule file.";
  byId("copied").scrollIntoView({ block: "nearest" });
  if (!text) return;
  try {
    await navigator.clipboard.writeText(text);
    note.textContent = "Copied. Send it to whoever keeps the rule file, or paste it at the end of that file.";
  } catch {
    area.focus();
    area.select();
  }
}

const tests = byId("load");
const unchoose = () => tests && (tests.selectedIndex = 0);
for (const field of fields) {
  field.control.addEventListener("input", () => {
    field.loaded = undefined;
    unchoose();
    update();
  });
}
tests?.addEventListener("change", () => tests.value && load(JSON.parse(tests.value)));
byId("try").addEventListener("submit", (event) => event.preventDefault());
byId("copy")?.addEventListener("click", copy);
byId("clear").addEventListener("click", () => {
  unchoose();
  load([]);
});
document.addEventListener("click", ({ target }) => {
  const cells = target.closest("[data-case]")?.dataset.case;
  if (!cells) return;
  unchoose();
  load(JSON.parse(cells));
  byId("try").scrollTop = 0;
  // Beside the policy the form is in view already. Below it, the reader is taken there.
  if (getComputedStyle(byId("try")).position !== "sticky") byId("try").focus();
});
for (const box of all(".box")) {
  const trail = (isOn) => all(`.line[data-to="${box.id}"]`).forEach((line) => line.classList.toggle("on", isOn));
  box.addEventListener("pointerenter", () => trail(true));
  box.addEventListener("pointerleave", () => trail(false));
}

if (tests) tests.selectedIndex = 1;
load(tests ? JSON.parse(tests.value) : facts.start);
if (!tests && facts.start.length) byId("origin").textContent = "A made-up case to start from";
