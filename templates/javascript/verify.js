// Runs a generated module for `--verify`. The first line in says what to ask of which module. Each later one is a
// row's cells, and gets a line out with what the public functions gave for it. The first line out is the version.
import { createInterface } from "node:readline";
import { isDeepStrictEqual } from "node:util";

const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const { url, names, main, hasProblem, columns, paths, lists } = JSON.parse((await lines.next()).value);

function outputsOf(model, row) {
  try {
    const outputs = model.decide(row);
    return new Map(paths.map(([name, path]) => [name, path.reduce((parent, key) => parent[key], outputs)]));
  } catch (error) {
    if (!(error instanceof model.NoDecision)) throw error;
    return new Map(hasProblem ? [["problem", error.problems[0]]] : []);
  }
}

function answer(model, row) {
  const outputs = outputsOf(model, row);
  if (main !== null && !isDeepStrictEqual(model.predict(row), outputs.get(main) ?? null)) {
    throw new Error("predict and decide differ.");
  }
  let probabilities, reasons;
  return columns.map(([, kind, of, place]) => {
    if (kind === "rule") return model.explain(row);
    if (kind === "probability") return (probabilities ??= model.predictProba(row))[model.CLASSES[place]];
    if (kind === "factor") return (reasons ??= model.reasons(row))[place];
    const value = outputs.get(of);
    return !Array.isArray(value) ? value : lists.includes(of) ? JSON.stringify(value, exact) : value.join("; ");
  });
}

// JSON has no BigInt, and would write NaN as the null that a missing output should be.
function exact(_, value) {
  if (typeof value === "bigint") return { int: String(value) };
  return typeof value === "number" && !Number.isFinite(value) ? { float: String(value) } : value;
}

function revived(cell) {
  return cell?.int ? BigInt(cell.int) : cell?.float ? Number(cell.float) : cell;
}

try {
  console.log(JSON.stringify(process.versions.node));
  const model = await import(url);
  for await (const line of lines) {
    const row = Object.fromEntries(JSON.parse(line).map((cell, at) => [names[at], revived(cell)]));
    console.log(JSON.stringify(answer(model, row), exact));
  }
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
