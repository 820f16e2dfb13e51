// JSON without loss. JSON.parse rounds numbers past 2^53, turns 1.50 into 1.5, drops a repeated
// member and moves those named by integers, so it never sees a payload or a number here.

/** A JSON payload, as the text that was sent. */
export class RawJSON {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }
}

/** Cuts JSON text into punctuation, strings with their quotes, and bare words. */
export class Scanner {
  at = 0;

  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  /** @returns {string} the first character of the next token, or "" at the end */
  peek() {
    while (this.text[this.at] <= " ") this.at++;
    return this.text.charAt(this.at);
  }

  /** @returns {string} */
  next() {
    const { text } = this;
    const first = this.peek();
    const start = this.at++;
    if (first === "") throw new SyntaxError("the JSON ends too soon");
    if (first === '"') {
      while (this.at < text.length && text[this.at] !== '"') this.at += text[this.at] === "\\" ? 2 : 1;
      this.at++;
    } else if (!"{}[]:,".includes(first)) {
      while (text[this.at] > " " && !"}],".includes(text[this.at])) this.at++;
    }
    return text.slice(start, this.at);
  }

  /** @returns {string} the whole of the next value */
  value() {
    const start = this.at;
    let depth = 0;
    do {
      const token = this.next();
      if (token === "{" || token === "[") depth++;
      if (token === "}" || token === "]") depth--;
    } while (depth > 0);
    return this.text.slice(start, this.at);
  }
}

/**
 * Parses an answer of the API. Integers become bigints, and a record's value, unless it is a string, a RawJSON.
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  return parseValue(new Scanner(text));
}

/** @param {Scanner} scanner @returns {unknown} */
function parseValue(scanner) {
  const token = scanner.next();
  if (token === "[") return parseList(scanner, "]", parseValue);
  if (token === "{") return Object.fromEntries(parseList(scanner, "}", parseMember));
  return /^-?\d+$/.test(token) ? BigInt(token) : JSON.parse(token);
}

/** Reads a member's name and its colon. @param {Scanner} scanner @returns {string} */
function parseName(scanner) {
  const name = JSON.parse(scanner.next());
  scanner.next();
  return name;
}

/** @param {Scanner} scanner @returns {[string, unknown]} */
function parseMember(scanner) {
  const name = parseName(scanner);
  const isPayload = name === "value" && scanner.peek() !== '"';
  return [name, isPayload ? new RawJSON(scanner.value()) : parseValue(scanner)];
}

/**
 * @template T
 * @param {Scanner} scanner
 * @param {string} closer
 * @param {(scanner: Scanner) => T} parseItem
 * @returns {T[]}
 */
function parseList(scanner, closer, parseItem) {
  const items = [];
  while (scanner.peek() !== closer) {
    items.push(parseItem(scanner));
    if (scanner.peek() === ",") scanner.next();
  }
  scanner.next();
  return items;
}

/**
 * Splits an object into the JSON text of each member. Of members with the same name, the last counts.
 * @param {string} text
 * @returns {Map<string, string> | undefined} undefined if the text is not an object
 */
export function members(text) {
  const scanner = new Scanner(text);
  if (scanner.next() !== "{") return undefined;
  return new Map(parseList(scanner, "}", () => /** @type {const} */ ([parseName(scanner), scanner.value()])));
}

/** Deeper levels are not indented further, or a deep payload would grow to many times its size. */
const DEEPEST = 24;

/**
 * Lays JSON out with a member or element a line. It adds white space and changes nothing else.
 * @param {string} text
 * @returns {string[]}
 */
export function indent(text) {
  const scanner = new Scanner(text);
  /** @type {string[]} */
  const lines = [];
  let line = "";
  let depth = 0;
  const breakLine = () => {
    lines.push(line);
    line = "  ".repeat(Math.min(depth, DEEPEST));
  };
  while (scanner.peek() !== "") {
    const token = scanner.next();
    if (token === "}" || token === "]") {
      depth--;
      breakLine();
    }
    line += token === ":" ? ": " : token;
    if (token === ",") breakLine();
    if (token !== "{" && token !== "[") continue;
    if ("}]".includes(scanner.peek())) {
      line += scanner.next();
    } else {
      depth++;
      breakLine();
    }
  }
  return [...lines, line];
}
