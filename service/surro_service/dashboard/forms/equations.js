// Finds the outputs and the names in what a user typed. The grammar itself is the server's to check.

const HEAD = /(?:^|[;\n])[ \t]*([^=<>!;\n]+?)[ \t]*=(?!=)/g;
const ARGUMENTS = /^([\p{L}_][\p{L}\p{N}_]*)\([\p{L}\p{N}_, ]*\)$/u;
// Characters that are no part of a name, as in tokens.py: superscripts and fractions; and the spellings of π.
const TYPESET = /[⁰¹²³⁴-⁹⁺⁻ⁱⁿᵃᵇᶜᵈᵉᶠᵍʰʲᵏˡᵐᵒᵖʳˢᵗᵘᵛʷˣʸᶻ]+|[¼-¾⅐-⅞]/gu;
const PI = /(?<![\p{L}_][\p{L}\p{N}_]*)[π𝜋𝛑𝝅](?![\d_₀-₉])/gu;
// A number is matched first, so that the e of 1e-5 is not taken for a name.
const TOKEN = /(?:\d+\.?\d*|\.\d+)(?:[eE][+−–-]?\d+)?|(?:(?:np|numpy|math)\.)?([\p{L}_][\p{L}\p{N}_]*)(\s*\()?/gu;
const OPERATORS = ["and", "or"];

/** Each `name = formula` begins a line or follows a ";". `start` is where the formula stands in the text. */
export function outputsIn(text) {
  const heads = [...text.matchAll(HEAD)].map((match) => ({
    name: match[1].replace(ARGUMENTS, "$1"),
    from: match.index,
    start: match.index + match[0].length,
  }));
  if (text.slice(0, heads[0]?.from).trim()) heads.unshift({ start: 0 });
  return heads.map(({ name, start }, at) => {
    const written = text.slice(start, heads[at + 1]?.from);
    const formula = written.replace(/[;\s]+$/, "").trimStart();
    const unnamed = ["y", "f", "result"].find((each) => !namesIn([formula]).includes(each));
    return { name: name ?? unnamed, formula, start: start + written.length - written.trimStart().length };
  });
}

/** The names that are not called as functions, in order of appearance. `v²` is `v`, unless it is among `declared`. */
export function namesIn(formulas, declared = []) {
  const parts = (word) => wordsIn(word.replace(TYPESET, (found) => ` ${found.normalize("NFKC")} `).replace(PI, "π "));
  const names = formulas.flatMap(wordsIn).flatMap((word) => (declared.includes(word) ? word : parts(word)));
  return [...new Set(names.filter((name) => !OPERATORS.includes(name)))];
}

const wordsIn = (text) => [...text.matchAll(TOKEN)].filter(([, word, call]) => word && !call).map(([, word]) => word);
